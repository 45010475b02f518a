package state

import (
	"iter"
	"slices"

	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/safets"
)

// Slice is the positions From..To-1 of a container.
type Slice struct {
	Container *Container
	From, To  int64
}

// Whole returns all of a container as a slice.
func Whole(c *Container) Slice { return Slice{c, 0, c.Rows()} }

func (s Slice) published() safets.Slice {
	return safets.Slice{Container: s.Container.Container, From: s.From, To: s.To}
}

// Extents yields the slice's share of each row group.
func (s Slice) Extents() iter.Seq[safets.Extent] { return s.published().Extents() }

// Len returns the number of row versions.
func (s Slice) Len() int64 { return s.To - s.From }

// Live returns the number of versions that are not deleted as of epoch.
func (s Slice) Live(epoch catalog.Epoch) (n int64) {
	for extent := range s.Extents() {
		n += int64(s.Container.CountUndeleted(extent, epoch))
	}
	return n
}

// Range is the stored rows whose sort keys lie from Low up to the next range's. The
// elements of Slices never change, so a copy of a Range can be read at any time.
type Range struct {
	Low    []int64 // nil for the first
	Slices []Slice // each is sorted, and they may overlap
}

// Ranges covers a generation's sort order.
type Ranges []Range

// Find returns the range that holds a key. It tries the guess first.
func (rs Ranges) Find(key []int64, guess int) int {
	if slices.Compare(rs[guess].Low, key) <= 0 && (guess+1 == len(rs) || slices.Compare(key, rs[guess+1].Low) < 0) {
		return guess
	}
	i, found := slices.BinarySearchFunc(rs, key, func(r Range, key []int64) int { return slices.Compare(r.Low, key) })
	if !found {
		i--
	}
	return i
}

// Partition is a Range with the rows that have yet to be moved out to it.
type Partition struct {
	Range
	// Active takes new rows, while the mover writes out Frozen. Either may be nil.
	Active, Frozen *Delta

	// Busy says that the mover is merging or splitting the slices.
	Busy bool
	// Indivisible says that the present slices offer no key to split at.
	Indivisible bool

	moved int64 // the storage key below which the partition's rows need no log
}

// Delta is a delta tree and what it needs of the log.
type Delta struct {
	*deltastore.Tree
	Since deltastore.LogPosition // of the record that has its first row
	// Idle counts the mover's rounds since the last row came.
	Idle int

	nextKey int64 // of its generation, when it was frozen
}

// Deltas yields Active and then Frozen, where they exist.
func (p *Partition) Deltas() iter.Seq[*Delta] {
	return func(yield func(*Delta) bool) {
		_ = (p.Active == nil || yield(p.Active)) && (p.Frozen == nil || yield(p.Frozen))
	}
}
