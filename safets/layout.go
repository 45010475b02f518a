package safets

import (
	"iter"
	"sync"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/safets/history"
)

// Layout says where a table's rows are. It does not change once published.
type Layout struct {
	Slices     []Slice
	Chunks     []*deltastore.Chunk
	Partitions int
	Index      *Index // nil for a table in key order
	Generation columnstore.GenerationID
	Series     history.SeriesID
	// Purged is the newest epoch whose deleted versions may be gone.
	Purged catalog.Epoch

	distinct sync.Map // ordinal to estimate
}

// Container is a container of a table, whose columns are in the table's order, with a
// delete vector for each row group.
type Container struct {
	*columnstore.Container
	Sorted  *columnstore.Sorted
	Deletes []columnstore.DeleteVector

	// A container may be written while a transaction is open, and hold rows of it. Then
	// Unborn has a mask of them for each row group with any, and Born is their epoch.
	Unborn map[int][]uint64
	Born   catalog.Epoch
	// Newest is the last epoch in which any of its rows came.
	Newest catalog.Epoch
}

// NewContainer returns c with nothing deleted.
func NewContainer(c *columnstore.Container) *Container {
	return &Container{Container: c, Deletes: make([]columnstore.DeleteVector, c.Groups())}
}

// Slice is the positions From..To-1 of a container. A partition splits by slicing its
// containers, and its halves later rewrite their slices at their own pace.
type Slice struct {
	Container *Container
	From, To  int64
}

// Extent is the rows From..To-1 of a row group.
type Extent struct{ Group, From, To int }

// Extents yields the slice's share of each row group.
func (s Slice) Extents() iter.Seq[Extent] {
	return func(yield func(Extent) bool) {
		c := s.Container
		for group, _ := c.Locate(s.From); group < c.Groups() && c.GroupStart(group) < s.To; group++ {
			start := c.GroupStart(group)
			if !yield(Extent{group, int(max(s.From-start, 0)), min(int(s.To-start), c.GroupRows(group))}) {
				return
			}
		}
	}
}

// Visible sets mask to the rows of the extent that a snapshot at epoch sees.
func (c *Container) Visible(mask []uint64, e Extent, epoch catalog.Epoch) {
	c.Undeleted(mask, e, epoch)
	if epoch < c.Born {
		for i, unborn := range c.Unborn[e.Group] {
			mask[i] &^= unborn
		}
	}
}

// CountVisible returns the number of rows that Visible would give.
func (c *Container) CountVisible(e Extent, epoch catalog.Epoch) int {
	if epoch >= c.Born {
		return c.CountUndeleted(e, epoch)
	}
	var mask [columnstore.BlockRows / 64]uint64
	c.Visible(mask[:], e, epoch)
	return kernel.CountMask(mask[:])
}

// Undeleted sets mask to the rows of the extent that are not deleted as of epoch.
func (c *Container) Undeleted(mask []uint64, e Extent, epoch catalog.Epoch) {
	c.Deletes[e.Group].Visible(mask, e.To, epoch)
	clear(mask[:e.From/64])
	mask[e.From/64] &^= 1<<(e.From%64) - 1
}

// CountUndeleted returns the number of rows that Undeleted would give.
func (c *Container) CountUndeleted(e Extent, epoch catalog.Epoch) int {
	deleted := c.Deletes[e.Group].LenAt(epoch)
	if rows := e.To - e.From; deleted == 0 || rows == c.GroupRows(e.Group) {
		return rows - deleted
	}
	var mask [columnstore.BlockRows / 64]uint64
	c.Undeleted(mask[:], e, epoch)
	return kernel.CountMask(mask[:])
}
