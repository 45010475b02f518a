// Package hashtable numbers distinct keys, for grouping, joins and IN.
//
// Each key column is first coded as one integer a row: strings by interning, numerics at
// a common scale. The ranges of those integers then pick the table's mode: none while the
// keys ascend, a direct array while they are dense, a hash table on the packed key while
// it fits 64 bits, and otherwise one on a hash of the columns.
package hashtable

import (
	"math"
	"math/bits"
	"runtime"

	"pilaster/internal/kernel"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

type mode uint8

const (
	ascending mode = iota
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
	slots   []int32 // direct: 1 + the group of each packed key
	entries []entry // packed and general: open addressing, at most half full
	shift   uint

	writer *Finder
	fresh  []int32
}

type entry struct {
	key   int64
	group int32 // 1 + the group, or 0 if the entry is free
}

// New returns an empty table for keys of the given types.
func New(keys []types.Type) (*Table, error) {
	t := &Table{fields: make([]field, len(keys)), mode: direct, slots: make([]int32, 1)}
	if len(keys) == 1 && keys[0].Class() == types.IntClass {
		t.mode = ascending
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

// Integers returns each group's value in a key column of IntClass.
func (t *Table) Integers(column int) *vector.Vector { return t.keys[column] }

// Size returns the bytes held.
func (t *Table) Size() int64 {
	size := int64(4*len(t.slots) + 16*len(t.entries))
	for i, d := range t.domains {
		size += t.keys[i].Size() + d.strings.size()
	}
	return size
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
	t.fresh = vector.Resize(t.fresh, rows)
	added, done := 0, false
	if t.mode == ascending {
		added, done = t.assignAscending(coded[0], w.groups)
	}
	if !done {
		t.prepare(coded, rows)
		w.hashes = t.combine(w.hashes, &w.spare, coded, rows)
		if t.mode == direct {
			added = t.assignDirect(w.hashes, w.groups)
		} else {
			added = t.assignHashed(w.hashes, coded, w.groups)
		}
	}
	fresh = t.fresh[:added]
	if added > 0 {
		t.groups += added
		for i, key := range t.keys {
			key.AppendRows(coded[i], fresh)
		}
	}
	return w.groups, fresh, nil
}

// Seal ends Assign, and readies the table for Finders.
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

const golden = 0x9E3779B97F4A7C15

// scramble spreads a key over the high bits.
func scramble(key int64) uint64 {
	hi, lo := bits.Mul64(uint64(key), golden)
	return (hi ^ lo) * golden
}

// A table of more than cachedEntries is read ahead, so that many misses wait at once.
const (
	cachedEntries = 1 << 15
	prefetchRows  = 128
)

// prefetch brings the entries of the next keys into the cache.
func (t *Table) prefetch(keys []int64) {
	if len(t.entries) > cachedEntries {
		var sum int32
		for _, key := range keys[:min(len(keys), prefetchRows)] {
			sum += t.entries[scramble(key)>>(t.shift&63)].group
		}
		runtime.KeepAlive(sum)
	}
}

func (t *Table) assignHashed(keys []int64, coded []*vector.Vector, groups []int32) (added int) {
	entries, shift, exact := t.entries, t.shift&63, t.mode == packed
	last := uint64(len(entries) - 1)
	for i, key := range keys {
		if i%prefetchRows == 0 {
			t.prefetch(keys[i:])
		}
		for at := scramble(key) >> shift; ; at = (at + 1) & last {
			e := &entries[at]
			if e.group == 0 {
				t.fresh[added] = int32(i)
				added++
				*e = entry{key, int32(t.groups + added)}
			} else if e.key != key || !exact && !t.holds(int(e.group-1), coded, i) {
				continue
			}
			groups[i] = e.group - 1
			break
		}
	}
	return added
}

// holds reports whether the group's key is that of the given row.
func (t *Table) holds(group int, coded []*vector.Vector, row int) bool {
	keys := t.keys
	if group >= t.groups { // it began in this batch
		keys, group = coded, int(t.fresh[group-t.groups])
	}
	for i, key := range keys {
		null := key.IsNull(group)
		if null != coded[i].IsNull(row) || !null && key.Words[group] != coded[i].Words[row] {
			return false
		}
	}
	return true
}
