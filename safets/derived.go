package safets

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// The tables made here are only for reading. They have no index and no history.

func (t *Table) derived(groups []RowGroup, rows int64) *Table {
	d := &Table{layout: t.layout, epoch: t.epoch, groups: groups, usage: Usage{Rows: rows}, origin: cmp.Or(t.origin, t)}
	d.once.Do(func() {})
	return d
}

// subset takes maskedGroups.
func (t *Table) subset(groups []RowGroup) *Table {
	var rows int64
	for _, group := range groups {
		rows += int64(group.(*maskedGroup).rows)
	}
	return t.derived(groups, rows)
}

// TableOf returns a copy of some rows as a table.
func TableOf(columns []*vector.Vector) *Table {
	layout, rows := new(Layout), columns[0].Len()
	epochs := new(vector.Vector)
	clear(epochs.Alloc(types.IntClass, rows))
	columns = append(slices.Clip(columns), epochs)
	for sel := range slices.Chunk(vector.Sequence(rows), columnstore.BlockRows) {
		chunk := deltastore.NewChunk(columns)
		chunk.Append(columns, sel)
		layout.Chunks = append(layout.Chunks, chunk)
	}
	return &Table{layout: layout}
}

// Plus returns the rows of both tables, which have the same columns.
func (t *Table) Plus(other *Table) *Table {
	return t.derived(slices.Concat(t.Groups(), other.Groups()), t.Rows()+other.Rows())
}

// Without returns the table less a part of it, as Find and Since give one.
func (t *Table) Without(part *Table) *Table {
	groups, hidden := make([]RowGroup, 0, len(t.Groups())), part.groups
	for _, group := range t.Groups() {
		if len(hidden) == 0 || hidden[0].(*maskedGroup).RowGroup != group {
			groups = append(groups, group)
			continue
		}
		var seen, gone groupMask
		group.Visible(seen[:])
		hidden[0].Visible(gone[:])
		groups, hidden = appendMasked(groups, group, seen.without(&gone)), hidden[1:]
	}
	return t.derived(groups, t.Rows()-part.Rows())
}

// Sample returns about one row in so many, the same ones each time.
func (t *Table) Sample(every int) *Table {
	var groups []RowGroup
	random := rand.New(rand.NewPCG(1, uint64(every)))
	for _, group := range t.Groups() {
		var seen, drawn groupMask
		group.Visible(seen[:])
		for from := 0; from < group.Len(); from += every {
			if row := from + random.IntN(every); row < group.Len() {
				drawn[row/64] |= seen[row/64] & (1 << (row % 64))
			}
		}
		groups = appendMasked(groups, group, drawn)
	}
	return t.subset(groups)
}

// Find returns the rows that have one of some keys, in a table that is in the order of the key's columns.
// The last of those should be the one that tells most rows apart.
func (t *Table) Find(ordinals []int, keys columnstore.Keys) (*Table, error) {
	sorted := make([][]int64, 0, len(keys[0]))
	for _, row := range keys.Order() {
		sorted = append(sorted, keys.Row(nil, row))
	}
	stored, err := t.findStored(sorted)
	if err != nil {
		return nil, err
	}
	var groups []RowGroup
	search := newChunkSearch(ordinals, sorted)
	for _, group := range t.Groups() {
		var found *groupMask
		switch group := group.(type) {
		case *storedGroup:
			found = stored[storedAt{group.container, group.Group}]
		case *deltaGroup:
			found = search.in(group)
		}
		if found != nil {
			var seen groupMask
			group.Visible(seen[:])
			others := seen.without(found)
			groups = appendMasked(groups, group, seen.without(&others))
		}
	}
	return t.subset(groups), nil
}

type storedAt struct {
	container *Container
	group     int
}

func (t *Table) findStored(keys [][]int64) (map[storedAt]*groupMask, error) {
	found := map[storedAt]*groupMask{}
	var cursor columnstore.Cursor
	for _, s := range t.layout.Slices {
		cursor.Reset(s.Container.Sorted)
		cursor.MoveTo(s.To - 1)
		last := cursor.Key()
		cursor.MoveTo(s.From)
		for _, key := range keysWithin(keys, cursor.Key(), last) {
			for equal := cursor.Seek(key); equal; equal = cursor.Next(key) {
				at := storedAt{s.Container, cursor.Group}
				if found[at] == nil {
					found[at] = new(groupMask)
				}
				found[at][cursor.Row/64] |= 1 << (cursor.Row % 64)
			}
		}
		if err := cursor.Err(); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// keysWithin returns those of the ascending keys whose first words lie from first to last.
func keysWithin(keys [][]int64, first, last []int64) [][]int64 {
	keys = keys[sort.Search(len(keys), func(i int) bool { return slices.Compare(keys[i], first) >= 0 }):]
	return keys[:sort.Search(len(keys), func(i int) bool { return slices.Compare(keys[i][:len(last)], last) > 0 })]
}

// chunkSearch reads the last column of the key in full, since only the writer may search a delta tree.
type chunkSearch struct {
	ordinals []int
	keys     [][]int64
	lowBits  *kernel.Bitset // of the keys' last words
}

func newChunkSearch(ordinals []int, keys [][]int64) *chunkSearch {
	s := &chunkSearch{ordinals, keys, kernel.NewBitset(0, 1<<16-1)}
	for _, key := range keys {
		s.lowBits.Add(key[len(key)-1] & s.lowBits.Max)
	}
	return s
}

func (s *chunkSearch) in(group *deltaGroup) *groupMask {
	leading := group.Stats(s.ordinals[0])
	keys := keysWithin(s.keys, []int64{leading.Min.Word}, []int64{leading.Max.Word})
	if len(keys) == 0 {
		return nil
	}
	var columns columnstore.Keys
	for _, ordinal := range s.ordinals {
		columns = append(columns, group.chunk.View(ordinal, group.rows).Words)
	}
	var key []int64
	found := new(groupMask)
	for row, word := range columns[len(columns)-1] {
		if !s.lowBits.Has(word & s.lowBits.Max) {
			continue
		}
		key = columns.Row(key, int32(row))
		if _, ok := slices.BinarySearchFunc(keys, key, slices.Compare); ok {
			found[row/64] |= 1 << (row % 64)
		}
	}
	return found
}
