// Package hashtable numbers distinct keys, for grouping, joins and IN.
//
// Each key column is first coded as one integer a row: strings by interning, numerics at
// a common scale. The ranges of those integers then pick the table's mode: none while the
// keys ascend or count up, a direct array while they are dense, a hash table on the packed
// key while that fits an entry, and otherwise one on a hash of the columns.
package hashtable

import (
	"math"

	"pilaster/internal/kernel"
	"pilaster/internal/memory"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

type mode uint8

const (
	ascending mode = iota
	counting
	direct
	packed
	general
)

// Table gives each distinct key a group, numbered from 0 in order of arrival.
// NULL is a key like any other.
type Table struct {
	domains []*domain
	keys    []*vector.Vector // the coded key of each group
	fields  []field
	groups  int

	mode    mode
	slots   []int32  // direct: 1 + the group of each packed key
	entries []uint64 // packed and general: open addressing, at most half full
	size    uint     // the bits of a position in entries

	writer *Finder
	fresh  []int32
}

// New returns an empty table for keys of the given types.
func New(keys []types.Type) (*Table, error) {
	t := &Table{fields: make([]field, len(keys)), mode: direct, slots: make([]int32, 1)}
	if len(keys) == 1 && keys[0].Class() == types.IntClass {
		t.mode = ascending
	} else if len(keys) == 1 && keys[0].Class() == types.BytesClass {
		t.mode = counting
	}
	for _, key := range keys {
		d, err := newDomain(key)
		if err != nil {
			return nil, err
		}
		t.domains, t.keys = append(t.domains, d), append(t.keys, vector.New(types.IntClass))
	}
	t.writer = t.NewFinder()
	t.writer.inserts = true
	return t, nil
}

// Len returns the number of groups.
func (t *Table) Len() int { return t.groups }

// Keeps reports whether the table can give back the values of a key column.
func (t *Table) Keeps(column int) bool {
	class := t.domains[column].keyType.Class()
	return class == types.IntClass || class == types.BytesClass && t.writer.coders[column].canonical == nil
}

// Column returns each group's value in a key column that the table Keeps, valid until the next Assign.
func (t *Table) Column(column int) *vector.Vector {
	codes, d := t.keys[column], t.domains[column]
	if d.keyType.Class() == types.IntClass {
		return codes
	}
	dict := &vector.Vector{Class: types.BytesClass, Words: d.strings.spans}
	if dict.BorrowHeap(d.strings.heap); dict.Len() == 0 { // so every key is NULL
		dict.Words, dict.Nulls = codes.Words, codes.Nulls
		return dict
	}
	coded := &vector.Vector{Class: types.BytesClass, Layout: vector.Codes, Words: codes.Words, Nulls: codes.Nulls, Dict: dict}
	if 4*dict.Len() > t.groups && dict.Len() > vector.BatchRows { // too few rows share an entry
		return coded.Flat(new(vector.Vector))
	}
	return coded
}

// Size returns the bytes held.
func (t *Table) Size() int64 {
	size := int64(4*len(t.slots) + 8*len(t.entries))
	for i, d := range t.domains {
		size += t.keys[i].Size() + d.strings.size()
	}
	return size
}

// Recycle gives up the memory of a table that will not be read again.
func (t *Table) Recycle() {
	for _, key := range t.keys {
		memory.Recycle(key.Words)
		key.Words = nil
	}
}

// Assign returns the group of each row, and the rows that began new groups, in order.
// Both are valid until the next call.
func (t *Table) Assign(keys []*vector.Vector, rows int) (groups, fresh []int32, err error) {
	if t.groups+rows > math.MaxInt32/2 {
		return nil, nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a hash table cannot hold more than %d keys", math.MaxInt32/2)
	}
	w := t.writer
	coded, err := w.code(keys, rows)
	if err != nil || rows == 0 {
		return nil, nil, err
	}
	all := w.groups
	if t.mode > direct && allAlike(coded) { // as time buckets are
		rows, w.groups = 1, all[:1]
	}
	t.fresh = vector.Resize(t.fresh, rows)
	added, done := 0, false
	switch t.mode {
	case ascending:
		added, done = t.assignAscending(coded[0], w.groups)
	case counting:
		added, done = t.assignCounting(coded[0], w.groups)
	default:
	}
	if !done {
		t.prepare(coded, rows)
		w.hashes = t.combine(w.hashes, &w.spare, coded, rows)
		if t.mode == direct {
			added = t.assignDirect(w.hashes, w.groups)
		} else {
			added = t.assignHashed(coded, w.groups)
		}
	}
	fresh = t.fresh[:added]
	if added > 0 {
		t.groups += added
		for i, key := range t.keys {
			key.Words = memory.GrowWords(key.Words, added)
			key.AppendRows(coded[i], fresh)
		}
	}
	if rows == 1 {
		for i := range all {
			all[i] = all[0]
		}
	}
	return all, fresh, nil
}

func allAlike(coded []*vector.Vector) bool {
	for _, key := range coded {
		if key.Nulls != nil || key.Words[0] != key.Words[key.Len()-1] {
			return false
		}
		if lo, hi := kernel.MinMax(key.Words); lo != hi {
			return false
		}
	}
	return true
}

// orderedGroups is the fewest for which keeping the ascending mode repays a second table.
const orderedGroups = 2 * vector.BatchRows

// WouldFall reports whether keys lie below those of a large table whose own have only ascended.
func (t *Table) WouldFall(keys []*vector.Vector) bool {
	if t.mode != ascending || t.groups < orderedGroups {
		return false
	}
	least, _ := kernel.MinMax(keys[0].Words)
	return least < t.keys[0].Words[t.groups-1]
}

// Seal ends Assign, and readies the table for keys in any order. Until then, one whose keys
// have only ascended finds them by searching.
func (t *Table) Seal() {
	if t.mode == ascending {
		t.prepare(t.keys, 0)
	}
}

// assignAscending handles keys that never fall, as a scan in key order gives them.
func (t *Table) assignAscending(key *vector.Vector, groups []int32) (added int, ok bool) {
	words := key.Words
	last := words[0] - 1
	if t.groups > 0 {
		last = t.keys[0].Words[t.groups-1]
	}
	if key.Nulls != nil {
		return 0, false
	}
	fresh, before := t.fresh, int32(t.groups-1)
	groups = groups[:len(words)]
	for i, word := range words {
		if word < last {
			return 0, false
		}
		fresh[added] = int32(i)
		if word != last {
			added++
		}
		groups[i], last = before+int32(added), word
	}
	return added, true
}

// assignCounting handles codes that are first met in the order 0, 1, 2, as interning gives them.
func (t *Table) assignCounting(key *vector.Vector, groups []int32) (added int, ok bool) {
	if key.Nulls != nil {
		return 0, false
	}
	if key.Bounded && key.Min >= 0 && key.Max < int64(t.groups) {
		for i, word := range key.Words[:len(groups)] {
			groups[i] = int32(word)
		}
		return 0, true
	}
	fresh, next := t.fresh, uint64(t.groups)
	for i, word := range key.Words[:len(groups)] {
		if uint64(word) > next {
			return 0, false
		}
		isNew := boolBit(uint64(word) == next)
		fresh[added], groups[i] = int32(i), int32(word)
		added, next = added+int(isNew), next+uint64(isNew)
	}
	return added, true
}

func (t *Table) assignDirect(keys []int64, groups []int32) (added int) {
	slots := t.slots
	groups = groups[:len(keys)]
	for i := kernel.FindSlots(groups, keys, slots); i < len(keys); i++ {
		key := keys[i]
		slot := slots[key]
		if slot == 0 {
			t.fresh[added] = int32(i)
			added++
			slot = int32(t.groups + added)
			slots[key] = slot
		}
		groups[i] = slot - 1
	}
	return added
}
