package hashtable

import (
	"math/bits"

	"pilaster/internal/kernel"
	"pilaster/internal/vector"
)

// An entry of a hashed table is one word: a tag, over 1 + the group in as many bits as a
// position has. A packed key is its own tag. Any other tag is only part of a hash.

const golden = 0x9E3779B97F4A7C15

// scramble spreads a key over the high bits.
func scramble(key int64) uint64 {
	hi, lo := bits.Mul64(uint64(key), golden)
	return (hi ^ lo) * golden
}

// Reads of a table with more than cachedSlots are started some steps of stepRows ahead.
const (
	cachedSlots = 1 << 13
	stepRows    = 64
)

// homes sets the first position of each key.
func (t *Table) homes(dst, keys []int64) []int64 {
	dst = vector.Resize(dst, len(keys))
	shift := (64 - t.size) & 63
	for i, key := range keys {
		dst[i] = int64(scramble(key) >> shift)
	}
	return dst
}

// readAhead is called before the step that begins at a row.
func (t *Table) readAhead(homes []int64, row int) {
	const lead = 2 * stepRows
	if len(t.entries) <= cachedSlots {
		return
	}
	if row == 0 {
		kernel.Prefetch(t.entries, homes[:min(lead, len(homes))])
	}
	kernel.Prefetch(t.entries, homes[min(row+lead, len(homes)):min(row+lead+stepRows, len(homes))])
}

// findAtHome gives each row the group in its first two positions, if one has its key, or else
// -1, and lists the rows with -1. Its loops do not branch.
func (f *Finder) findAtHome(coded []*vector.Vector, groups []int32) []int32 {
	t := f.table
	entries, size, last := t.entries, t.size&63, uint64(len(t.entries)-1)
	f.homes, groups = t.homes(f.homes, f.hashes), groups[:len(f.hashes)]
	for from := 0; from < len(groups); from += stepRows {
		t.readAhead(f.homes, from)
		step := groups[from:min(from+stepRows, len(groups))]
		keys, homes := f.hashes[from:][:len(step)], f.homes[from:][:len(step)]
		for i, at := range homes {
			tag := uint64(keys[i]) << size
			group := min((entries[at]^tag)-1, (entries[uint64(at+1)&last]^tag)-1)
			step[i] = int32(group) | int32(-int64(boolBit(group >= last)))
		}
	}
	if t.mode == general && t.groups > 0 {
		for c, stored := range t.keys {
			dropUnequal(groups, stored, coded[c])
		}
	}
	rows, n := vector.Resize(f.missed, len(groups)), 0
	for i, group := range groups {
		rows[n] = int32(i)
		n -= int(group >> 31)
	}
	f.missed = rows
	return rows[:n]
}

func boolBit(b bool) (bit uint8) {
	if b {
		bit = 1
	}
	return bit
}

// dropUnequal sets to -1 the groups whose stored value may not be their row's.
func dropUnequal(groups []int32, stored, column *vector.Vector) {
	for i, word := range column.Words[:len(groups)] {
		group := groups[i]
		groups[i] = group | -int32(boolBit(stored.Words[group&^(group>>31)] != word))
	}
	if stored.Nulls != nil || column.Nulls != nil {
		for i, group := range groups {
			if group >= 0 && stored.IsNull(int(group)) != column.IsNull(i) {
				groups[i] = -1
			}
		}
	}
}

// probe returns the group of a row, or else -1 and the free position for its key.
func (f *Finder) probe(coded []*vector.Vector, row int32) (group int32, free uint64) {
	t := f.table
	entries := t.entries
	last, tag := uint64(len(entries)-1), uint64(f.hashes[row])<<(t.size&63)
	for at := uint64(f.homes[row]); ; at = (at + 1) & last {
		e := entries[at]
		if e == 0 {
			return -1, at
		}
		if e ^= tag; e <= last && (t.mode == packed || t.holds(int(e-1), coded, int(row))) {
			return int32(e - 1), 0
		}
	}
}

func (t *Table) assignHashed(coded []*vector.Vector, groups []int32) (added int) {
	keys := t.writer.hashes
	for _, row := range t.writer.findAtHome(coded, groups) {
		group, free := t.writer.probe(coded, row)
		if group < 0 {
			t.fresh[added], group = row, int32(t.groups+added)
			added++
			t.entries[free] = uint64(keys[row])<<(t.size&63) | uint64(group+1)
		}
		groups[row] = group
	}
	return added
}

// enterHashed adds distinct keys as the groups from first on.
func (t *Table) enterHashed(keys []int64, first int32) {
	entries, size, last := t.entries, t.size&63, int64(len(t.entries)-1)
	t.writer.homes = t.homes(t.writer.homes, keys)
	for i, at := range t.writer.homes {
		if i%stepRows == 0 {
			t.readAhead(t.writer.homes, i)
		}
		for entries[at] != 0 {
			at = (at + 1) & last
		}
		entries[at] = uint64(keys[i])<<size | uint64(int(first)+i+1)
	}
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
