package history

import (
	"slices"
	"sort"
	"time"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Timeline is the series that has a row for each epoch, once that has left the journal. The row counts as
// deleted in its own epoch, and so expires as any version does.
const Timeline SeriesID = 0

// TimelineColumns are an epoch's commit time and, for the last of a batch, the batch's passing versions.
var TimelineColumns = []columnstore.Column{{ID: 1, Class: types.IntClass}, {ID: 2, Class: types.BytesClass}}

// timeline reads the commits after the floor, from parts and then from the journal.
type timeline struct {
	*Ledger
	reading *deltastore.Reading
}

// run is the commit times of some epochs in a row.
type run struct {
	first catalog.Epoch
	times []int64
}

func errNoCommit(epoch catalog.Epoch) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the commit time of epoch %d is missing", epoch)
}

// withRow calls use with the place of an epoch that has been packed.
func (t timeline) withRow(epoch catalog.Epoch, use func(c *columnstore.Container, group, row int) error) error {
	series := t.Series(Timeline)
	i := slices.IndexFunc(series.Parts, func(p *Part) bool { return p.First <= epoch && epoch <= p.Last })
	if i < 0 {
		return errNoCommit(epoch)
	}
	part := series.Parts[i]
	volume, err := t.Open(part)
	if err != nil {
		return err
	}
	defer volume.Release()
	c, err := volume.View(series, part, TimelineColumns)
	if err != nil {
		return err
	}
	if int64(epoch-part.First) >= c.Rows() {
		return errNoCommit(epoch)
	}
	group, row := c.Locate(int64(epoch - part.First))
	return use(c, group, row)
}

func (t timeline) runOf(epoch catalog.Epoch) (r run, err error) {
	if epoch <= t.Packed {
		err = t.withRow(epoch, func(c *columnstore.Container, group, row int) error {
			block, err := c.Block(group, 0)
			if err == nil {
				var times vector.Vector
				block.ReadRange(0, block.Len(), &times)
				r = run{epoch - catalog.Epoch(row), times.Words}
			}
			return err
		})
		return r, err
	}
	err = t.reading.CommitTimes(epoch, func(last catalog.Epoch, times []int64) error {
		r = run{last + 1 - catalog.Epoch(len(times)), times}
		return deltastore.ErrEnough
	})
	if err == nil && (r.times == nil || r.first > epoch) {
		err = errNoCommit(epoch)
	}
	return r, err
}

// epochAt returns the last epoch up to head that was committed by a time, or the floor's.
func (t timeline) epochAt(at time.Time, head catalog.Epoch) (catalog.Epoch, error) {
	low, high := t.Floor.Epoch, head
	for low < high {
		r, err := t.runOf(high - (high-low-1)/2)
		if err != nil {
			return 0, err
		}
		by := sort.Search(len(r.times), func(i int) bool { return r.times[i] > at.UnixMicro() })
		last := min(max(r.first+catalog.Epoch(by)-1, low), high)
		if by > 0 {
			low = last
		}
		if by < len(r.times) {
			high = last
		}
	}
	return low, nil
}

// passingAt returns a record that has all the passing versions that an epoch before the head sees.
func (t timeline) passingAt(epoch catalog.Epoch) (record deltastore.PassingRecord, err error) {
	if epoch >= t.Packed {
		r, err := t.runOf(epoch + 1)
		if err != nil || r.first > epoch {
			return nil, err
		}
		return t.reading.Passing(r.first + catalog.Epoch(len(r.times)) - 1)
	}
	// A part holds whole batches. The next record in it is this batch's, or else has nothing that the epoch sees.
	err = t.withRow(epoch+1, func(c *columnstore.Container, group, row int) error {
		for ; group < c.Groups(); group, row = group+1, 0 {
			if stats := c.Stats(group, 1); stats.Nulls == stats.Rows {
				continue
			}
			block, err := c.Block(group, 1)
			if err != nil {
				return err
			}
			var records vector.Vector
			block.ReadRange(row, block.Len(), &records)
			for i := range records.Len() {
				if !records.IsNull(i) {
					record = slices.Clone(records.Bytes(i))
					return nil
				}
			}
		}
		return nil
	})
	return record, err
}

// Unpacked passes the timeline's rows up to an epoch that ends a batch, and that are still in the journal, to write.
func (l *Ledger) Unpacked(through catalog.Epoch, write func(rows []*vector.Vector) error) error {
	r := l.journal.Read()
	defer r.Close()
	rows := []*vector.Vector{vector.New(types.IntClass), vector.New(types.BytesClass), vector.New(types.IntClass), vector.New(types.IntClass)}
	flush := func() error {
		err := write(rows)
		for _, v := range rows {
			v.Reset(v.Class)
		}
		return err
	}
	next := max(l.Packed, l.Floor.Epoch) + 1
	err := r.CommitTimes(next, func(last catalog.Epoch, times []int64) (err error) {
		if last > through {
			return deltastore.ErrEnough
		}
		if last-next >= catalog.Epoch(len(times)) {
			return errNoCommit(next)
		}
		var passing deltastore.PassingRecord
		if len(times) > 1 {
			passing, err = r.Passing(last)
		}
		for ; next <= last && err == nil; next++ {
			rows[0].AppendWord(times[len(times)-1-int(last-next)])
			rows[1].AppendValue(types.Value{Null: next < last || passing == nil, Bytes: passing})
			rows[2].AppendWord(int64(next))
			if rows[3].AppendWord(0); rows[0].Len() == columnstore.BlockRows {
				err = flush()
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return flush()
}
