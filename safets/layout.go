package safets

import (
	"iter"
	"sync"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
)

// Layout says where a table's rows are. It does not change once published.
type Layout struct {
	Slices     []Slice
	Chunks     []*deltastore.Chunk
	Partitions int

	distinct sync.Map // ordinal to estimate
}

// Container is a container of a table, whose columns are in the table's order, with a
// delete vector for each row group.
type Container struct {
	*columnstore.Container
	Deletes []columnstore.DeleteVector
}

// NewContainer returns c with nothing deleted.
func NewContainer(c *columnstore.Container) *Container {
	return &Container{c, make([]columnstore.DeleteVector, c.Groups())}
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

// Visible sets mask to the rows of the extent that are not deleted as of epoch.
func (c *Container) Visible(mask []uint64, e Extent, epoch catalog.Epoch) {
	c.Deletes[e.Group].Visible(mask, e.To, epoch)
	clear(mask[:e.From/64])
	mask[e.From/64] &^= 1<<(e.From%64) - 1
}

// CountVisible returns the number of rows that Visible would give.
func (c *Container) CountVisible(e Extent, epoch catalog.Epoch) int {
	deleted := c.Deletes[e.Group].LenAt(epoch)
	if rows := e.To - e.From; deleted == 0 || rows == c.GroupRows(e.Group) {
		return rows - deleted
	}
	var mask [columnstore.BlockRows / 64]uint64
	c.Visible(mask[:], e, epoch)
	return kernel.CountMask(mask[:])
}
