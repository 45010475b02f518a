package hashtable

import (
	"math/bits"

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

// findAtHome gives each row the group in its first two positions, if one has its key, or else
// -1, and lists the rows with -1. Its loops do not branch, so their cache misses overlap.
func (t *Table) findAtHome(keys []int64, coded []*vector.Vector, groups []int32, missed *[]int32) []int32 {
	entries, size := t.entries, t.size&63
	shift, last := (64-size)&63, uint64(len(entries)-1)
	groups = groups[:len(keys)]
	for i, key := range keys {
		at, tag := scramble(key)>>shift, uint64(key)<<size
		group := min((entries[at]^tag)-1, (entries[(at+1)&last]^tag)-1)
		groups[i] = int32(group) | int32(-int64(boolBit(group >= last)))
	}
	if t.mode == general && t.groups > 0 {
		for c, stored := range t.keys {
			dropUnequal(groups, stored, coded[c])
		}
	}
	rows, n := vector.Resize(*missed, len(groups)), 0
	for i, group := range groups {
		rows[n] = int32(i)
		n -= int(group >> 31)
	}
	*missed = rows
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
func (t *Table) probe(key int64, coded []*vector.Vector, row int32) (group int32, free uint64) {
	entries, size := t.entries, t.size&63
	last, tag := uint64(len(entries)-1), uint64(key)<<size
	for at := scramble(key) >> ((64 - size) & 63); ; at = (at + 1) & last {
		e := entries[at]
		if e == 0 {
			return -1, at
		}
		if e ^= tag; e <= last && (t.mode == packed || t.holds(int(e-1), coded, int(row))) {
			return int32(e - 1), 0
		}
	}
}

func (t *Table) assignHashed(keys []int64, coded []*vector.Vector, groups []int32) (added int) {
	for _, row := range t.findAtHome(keys, coded, groups, &t.writer.missed) {
		group, free := t.probe(keys[row], coded, row)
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
	entries, size := t.entries, t.size&63
	shift, last := (64-size)&63, uint64(len(entries)-1)
	for from := 0; from < len(keys); from += prefetchRows {
		some := keys[from:min(from+prefetchRows, len(keys))]
		var sum uint64
		for _, key := range some {
			sum += entries[scramble(key)>>shift]
		}
		keep(sum)
		for i, key := range some {
			at := scramble(key) >> shift
			for entries[at] != 0 {
				at = (at + 1) & last
			}
			entries[at] = uint64(key)<<size | uint64(int(first)+from+i+1)
		}
	}
}

// prefetchRows is how many reads are started together, ahead of the work that needs them.
const prefetchRows = 256

// keep stops the compiler from dropping reads that are made only to fill the cache.
//
//go:noinline
func keep(uint64) {}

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
