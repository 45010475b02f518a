package hashtable

import (
	"slices"

	"pilaster/internal/vector"
)

// Finder looks keys up in a Table that has stopped growing. Several may work at once, one to a goroutine.
type Finder struct {
	table                 *Table
	inserts               bool
	coders                []coder
	coded                 []*vector.Vector
	hashes, homes, spare  []int64
	groups, found, missed []int32
}

// NewFinder returns a Finder for t.
func (t *Table) NewFinder() *Finder {
	f := &Finder{table: t, coders: make([]coder, len(t.domains)), coded: make([]*vector.Vector, len(t.domains))}
	for i, d := range t.domains {
		f.coders[i] = d.newCoder()
	}
	return f
}

func (f *Finder) code(keys []*vector.Vector, rows int) ([]*vector.Vector, error) {
	f.groups = vector.Resize(f.groups, rows)
	for i := range f.coders {
		var err error
		if f.coded[i], err = f.coders[i].code(keys[i], f.inserts); err != nil {
			return nil, err
		}
	}
	return f.coded, nil
}

// Find returns the group of each row, or -1, valid until the next call.
func (f *Finder) Find(keys []*vector.Vector, rows int) ([]int32, error) {
	coded, err := f.code(keys, rows)
	if err != nil {
		return nil, err
	}
	t, groups := f.table, f.groups
	switch t.mode {
	case ascending:
		search(groups, t.keys[0].Words, coded[0])
		return groups, nil
	case counting:
		for i, code := range coded[0].Words[:len(groups)] {
			groups[i] = int32(code) | -int32(boolBit(coded[0].IsNull(i) || code >= int64(t.groups)))
		}
		return groups, nil
	default:
		clear(groups)
	}
	if t.mode != general {
		for i := range t.fields {
			t.fields[i].exclude(coded[i], groups)
		}
	}
	f.hashes = t.combine(f.hashes, &f.spare, coded, rows)
	if t.mode == direct {
		last := int64(len(t.slots) - 1)
		for i, key := range f.hashes[:len(groups)] {
			groups[i] |= t.slots[key&last] - 1
		}
		return groups, nil
	}
	f.found = vector.Resize(f.found, rows)
	for _, row := range f.findAtHome(coded, f.found) {
		f.found[row], _ = f.probe(coded, row)
	}
	for i, group := range f.found {
		groups[i] |= group
	}
	return groups, nil
}

// search finds keys among ascending ones, fastest if they ascend too.
func search(groups []int32, sorted []int64, keys *vector.Vector) {
	at := 0
	for i, key := range keys.Words[:len(groups)] {
		if at > 0 && sorted[at-1] >= key {
			at = 0
		}
		const near = 8
		if at+near <= len(sorted) { // counted, since a branch on each would mostly be mispredicted
			below := 0
			for _, other := range (*[near]int64)(sorted[at:]) {
				below += int(boolBit(other < key))
			}
			at += below
		}
		for reach := near; at < len(sorted) && sorted[at] < key; reach *= 2 {
			skipped, _ := slices.BinarySearch(sorted[at:min(at+reach, len(sorted))], key)
			at += skipped
		}
		if groups[i] = -1; at < len(sorted) && sorted[at] == key && !keys.IsNull(i) {
			groups[i] = int32(at)
		}
	}
}

// exclude sets to -1 the groups of the rows whose value the field cannot hold.
func (f *field) exclude(v *vector.Vector, groups []int32) {
	base, limit := f.base, f.limit()
	if v.Nulls == nil && v.Bounded && v.Min >= base && uint64(v.Max-base) <= limit {
		return
	}
	for i, word := range v.Words[:len(groups)] {
		outside := uint64(word-base) > limit
		if v.Nulls != nil && v.Nulls[i] {
			outside = !f.nullable
		}
		if outside {
			groups[i] = -1
		}
	}
}
