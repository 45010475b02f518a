package safets

import (
	"errors"
	"slices"

	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
)

// ErrPurged is the error of asking about an epoch whose versions the mover has not kept.
var ErrPurged = errors.New("the table's old versions have been purged")

// datedGroup is a row group of either store, which knows when its rows came and went.
type datedGroup interface {
	RowGroup
	// changedSince may also be true in vain.
	changedSince(epoch catalog.Epoch) bool
	visibleAt(mask []uint64, epoch catalog.Epoch) error
}

func (g *storedGroup) changedSince(epoch catalog.Epoch) bool {
	c := g.container
	return c.Deletes[g.Group].Newest() > epoch || c.Newest > epoch && g.Stats(c.epochColumn()).Max.Word > int64(epoch)
}

func (g *storedGroup) visibleAt(mask []uint64, epoch catalog.Epoch) error {
	c := g.container
	if c.Undeleted(mask, g.Extent, epoch); g.Stats(c.epochColumn()).Max.Word <= int64(epoch) {
		return nil
	}
	epochs, err := g.Column(c.epochColumn())
	if err == nil {
		epochs.KeepRange(mask, 0, int64(epoch))
	}
	return err
}

func (c *Container) epochColumn() int { return len(c.Columns()) - 1 }

func (g *deltaGroup) changedSince(epoch catalog.Epoch) bool {
	return g.chunk.Deletes.Newest() > epoch || g.chunk.LenAt(epoch) < g.rows
}

func (g *deltaGroup) visibleAt(mask []uint64, epoch catalog.Epoch) error {
	g.chunk.Deletes.Visible(mask, g.chunk.LenAt(epoch), epoch)
	return nil
}

// History is how a table has changed since an earlier epoch. An update removes one row and adds another.
type History struct {
	Added, Removed *Table

	now *Table
}

// Generation identifies the table's rows from one copy or TRUNCATE to the next. It is 0 if there are none.
func (t *Table) Generation() columnstore.GenerationID { return t.layout.Generation }

// Since compares the table with what its generation was at an epoch that is no later.
func (t *Table) Since(epoch catalog.Epoch) (*History, error) {
	if epoch < t.layout.Purged {
		return nil, ErrPurged
	}
	var added, removed []RowGroup
	for _, groups := range [...][]RowGroup{t.Groups(), t.unseen} {
		for _, group := range groups {
			dated := group.(datedGroup)
			if epoch == t.epoch || !dated.changedSince(epoch) {
				continue
			}
			var then, now groupMask
			if err := dated.visibleAt(then[:], epoch); err != nil {
				return nil, err
			}
			dated.Visible(now[:])
			added, removed = appendMasked(added, group, now.without(&then)), appendMasked(removed, group, then.without(&now))
		}
	}
	return &History{Added: t.subset(added), Removed: t.subset(removed), now: t}, nil
}

// Kept returns the rows that the table had at both epochs.
func (h *History) Kept() *Table { return h.now.Without(h.Added) }

// Before returns the table as it was at the earlier one.
func (h *History) Before() *Table { return h.Kept().Plus(h.Removed) }

type groupMask [columnstore.BlockRows / 64]uint64

func (m *groupMask) without(other *groupMask) (rest groupMask) {
	for i, word := range m {
		rest[i] = word &^ other[i]
	}
	return rest
}

// maskedGroup is a row group of which only some rows are seen.
type maskedGroup struct {
	RowGroup
	mask []uint64
	rows int
}

func (g *maskedGroup) Visible(mask []uint64) { clear(mask[copy(mask, g.mask):]) }

func appendMasked(groups []RowGroup, group RowGroup, mask groupMask) []RowGroup {
	own := mask[:kernel.MaskWords(group.Len())]
	if rows := kernel.CountMask(own); rows > 0 {
		return append(groups, &maskedGroup{group, slices.Clone(own), rows})
	}
	return groups
}
