package columnstore

import (
	"iter"
	"sort"
	"sync/atomic"

	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
)

// DeleteVector records which rows of one row group are deleted, and at which epochs. One
// goroutine may add to it while any number read it, without locks, each at its own epoch.
// The zero DeleteVector is empty and takes a few words.
//
// It keeps a bit for each row and a log of deletions. A reader copies the bits and then
// undoes the end of the log, which is short unless its epoch is old.
type DeleteVector struct {
	dead       atomic.Pointer[[BlockRows / 64]atomic.Uint64]
	log        atomic.Pointer[[]deletion] // the first length entries are set
	newest     atomic.Uint64              // the greatest epoch in the log, which spares most readers a look at it
	length     atomic.Int32
	disordered atomic.Bool // the log's epochs do not ascend
}

// deletion is epoch*BlockRows + row, which leaves 50 bits for the epoch.
type deletion uint64

func (d deletion) row() int             { return int(d % BlockRows) }
func (d deletion) epoch() catalog.Epoch { return catalog.Epoch(d / BlockRows) }

// Delete hides a row from readers at epoch and later. It returns false, and does nothing,
// if the row was deleted before. Readers are fastest if epochs come in order.
func (d *DeleteVector) Delete(row int, epoch catalog.Epoch) bool {
	if d.Has(row) {
		return false
	}
	log := d.entries()
	if len(log) > 0 && epoch < log[len(log)-1].epoch() {
		d.disordered.Store(true)
	}
	d.newest.Store(max(d.newest.Load(), uint64(epoch)))
	grows := len(log) == cap(log)
	log = append(log, deletion(epoch)*BlockRows+deletion(row))
	if grows {
		whole := log[:cap(log)]
		d.log.Store(&whole)
	}
	// The entry must be there for any reader that sees the bit.
	d.length.Store(int32(len(log)))
	if len(log) == 1 {
		d.dead.Store(new([BlockRows / 64]atomic.Uint64))
	}
	d.dead.Load()[row/64].Or(1 << (row % 64))
	return true
}

func (d *DeleteVector) entries() []deletion {
	if n := d.length.Load(); n > 0 {
		return (*d.log.Load())[:n]
	}
	return nil
}

// Len returns the number of rows deleted at any epoch.
func (d *DeleteVector) Len() int { return int(d.length.Load()) }

// Newest returns the last epoch in which a row was deleted, or 0.
func (d *DeleteVector) Newest() catalog.Epoch { return catalog.Epoch(d.newest.Load()) }

// LenAt returns the number of rows deleted as of epoch.
func (d *DeleteVector) LenAt(epoch catalog.Epoch) int {
	if n := d.Len(); d.Newest() <= epoch {
		return n
	}
	log := d.entries()
	n := len(log)
	if d.disordered.Load() {
		for _, entry := range log {
			if entry.epoch() > epoch {
				n--
			}
		}
	} else if n > 0 && log[n-1].epoch() > epoch {
		n = sort.Search(n, func(i int) bool { return log[i].epoch() > epoch })
	}
	return n
}

// Has reports whether a row is deleted at any epoch.
func (d *DeleteVector) Has(row int) bool {
	dead := d.dead.Load()
	return dead != nil && dead[row/64].Load()>>(row%64)&1 != 0
}

// Visible sets mask to those of the first rows rows that are not deleted as of epoch.
func (d *DeleteVector) Visible(mask []uint64, rows int, epoch catalog.Epoch) {
	dead, whole := d.dead.Load(), rows/64
	if dead == nil {
		kernel.FillMask(mask, rows)
		return
	}
	kernel.Complement(mask[:whole], dead[:])
	if kernel.FillMask(mask[whole:], rows%64); rows%64 != 0 {
		mask[whole] &^= dead[whole].Load()
	}
	if d.Newest() <= epoch {
		return
	}
	log := d.entries()
	disordered := d.disordered.Load()
	for i := len(log) - 1; i >= 0 && (disordered || log[i].epoch() > epoch); i-- {
		if row := log[i].row(); log[i].epoch() > epoch && row < rows {
			mask[row/64] |= 1 << (row % 64)
		}
	}
}

// Since yields the row and epoch of each deletion but the first n, in the order made.
func (d *DeleteVector) Since(n int) iter.Seq2[int, catalog.Epoch] {
	return func(yield func(int, catalog.Epoch) bool) {
		for _, entry := range d.entries()[n:] {
			if !yield(entry.row(), entry.epoch()) {
				return
			}
		}
	}
}
