package safets

import (
	"cmp"
	"iter"
	"slices"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
)

// Index finds the stored rows of a table that is in the order of arrival.
type Index struct {
	Identity []int        // ordinals
	Runs     []*Container // from the codes of identities to storage keys
	// From is the first epoch whose rows are sure to be listed. Runs forget what an open transaction deletes.
	From catalog.Epoch
}

// RunCursor searches one run, fastest for codes that ascend.
type RunCursor struct {
	columnstore.Cursor
	run         *Container
	storageKeys *columnstore.Block // of group
	group       int
	err         error
}

// NewRunCursor returns a cursor for run.
func NewRunCursor(run *Container) *RunCursor {
	c := &RunCursor{run: run, group: -1}
	c.Reset(run.Sorted)
	return c
}

// Failure returns the first error in reading a block.
func (c *RunCursor) Failure() error { return cmp.Or(c.err, c.Err()) }

// Of yields the storage keys that the run has for a code.
func (c *RunCursor) Of(code []int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for found := c.Seek(code); found && c.load(); found = c.Next(code) {
			if !yield(c.storageKeys.Int(c.Row)) {
				return
			}
		}
	}
}

func (c *RunCursor) load() bool {
	if c.group != c.Group && c.err == nil {
		c.group = c.Group
		c.storageKeys, c.err = c.run.Block(c.Group, 1)
	}
	return c.err == nil
}

// IndexedBy returns the ordinals of the columns by which Holding finds rows, or nil if it cannot.
func (t *Table) IndexedBy() []int {
	if index := t.layout.Index; index != nil && t.origin == nil && t.epoch >= index.From {
		return index.Identity
	}
	return nil
}

// Holding is Groups, with most of the stored rows hidden that have none of the identities, unless many have one.
func (t *Table) Holding(ids deltastore.Identities) (groups []RowGroup, err error) {
	codes := ids.Codes(nil, 0, ids[0].Len())
	slices.Sort(codes)
	codes = slices.Compact(codes)
	var storageKeys []int64
	for _, run := range t.layout.Index.Runs {
		entries := NewRunCursor(run)
		for i := range codes {
			for key := range entries.Of(codes[i : i+1]) {
				if storageKeys = append(storageKeys, key); t.repeatsMuch(len(storageKeys) - len(codes)) {
					return t.Groups(), nil
				}
			}
		}
		err = cmp.Or(err, entries.Failure())
	}
	slices.Sort(storageKeys)
	storageKeys = slices.Compact(storageKeys)
	var cursor columnstore.Cursor
	for _, s := range t.layout.Slices {
		cursor.Reset(s.Container.Sorted)
		var last *foundRows
		for i := range s.Container.Sorted.Within(storageKeys) {
			if !cursor.Seek(storageKeys[i:i+1]) || cursor.Position() < s.From || cursor.Position() >= s.To {
				continue
			}
			if last == nil || last.Group != cursor.Group {
				last = &foundRows{storedGroup: storedGroup{s.Container, Extent{Group: cursor.Group, From: cursor.Row}, t.epoch}}
				groups = append(groups, last)
			}
			last.rows, last.To = append(last.rows, cursor.Row), cursor.Row+1
		}
		err = cmp.Or(err, cursor.Err())
	}
	return t.appendDeltas(groups), err
}

// repeatsMuch reports whether a scan costs less than finding so many further rows. Without a key, any number may be alike.
func (t *Table) repeatsMuch(repeats int) bool {
	const few, rowsPerRepeat = 1024, 256
	return repeats > few && int64(repeats)*rowsPerRepeat > t.Rows()
}

// foundRows is a row group with all but some rows hidden.
type foundRows struct {
	storedGroup
	rows []int
}

func (g *foundRows) Visible(mask []uint64) {
	var found [columnstore.BlockRows / 64]uint64
	for _, row := range g.rows {
		found[row/64] |= 1 << (row % 64)
	}
	g.storedGroup.Visible(mask)
	for i := range mask {
		mask[i] &= found[i]
	}
}
