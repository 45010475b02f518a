package hashtable

import (
	"math/bits"

	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Index lists, for each distinct key of some rows, the rows that have it.
type Index struct {
	// Group g is Rows[Starts[g]:Starts[g+1]]. Starts is nil if each group is one row.
	Starts, Rows []int32
	// Sets holds, for each key column of integers that are dense enough, its values.
	Sets []*kernel.Bitset

	table *Table
	// A single key with a set needs no table: its group is its rank in the set. That takes
	// a bit and a half for each possible key, and so stays in cache. ranks counts the
	// keys before each word of the set.
	ranks []int32
}

// A set may have this many bits for each row, and some to start with.
const (
	bitsPerRow = 256
	freeBits   = 1 << 23
)

// NewIndex indexes the rows of the key columns. check is called between batches with the
// bytes held, and may stop the work.
func NewIndex(keyTypes []types.Type, keys []*vector.Vector, rows int, check func(size int64) error) (*Index, error) {
	x := &Index{Sets: make([]*kernel.Bitset, len(keys))}
	for i, key := range keys {
		x.Sets[i] = setOf(key)
	}
	groups := make([]int32, rows)
	if len(keys) == 1 && x.Sets[0] != nil && keys[0].Nulls == nil {
		distinct := x.rank()
		x.findRanks(groups, keys[0].Words)
		x.list(groups, distinct)
		return x, check(x.size())
	}
	var err error
	if x.table, err = New(keyTypes); err != nil {
		return nil, err
	}
	x.table.reserve(keys, rows)
	var window vector.Scratch
	for from := 0; from < rows; from += vector.BatchRows {
		batch := window.View(keys, from, min(from+vector.BatchRows, rows))
		assigned, _, err := x.table.Assign(batch.Columns, batch.Rows)
		if err == nil {
			err = check(x.size())
		}
		if err != nil {
			return nil, err
		}
		copy(groups[from:], assigned)
	}
	x.table.Seal()
	x.list(groups, x.table.Len())
	return x, check(x.size())
}

// reserve sizes an empty table at once for whole columns of integers.
func (t *Table) reserve(keys []*vector.Vector, rows int) {
	for _, key := range keys {
		if key.Class != types.IntClass {
			return
		}
	}
	if len(keys) > 0 {
		t.prepare(keys, rows)
	}
}

func (x *Index) size() int64 {
	size := int64(4 * (len(x.Starts) + len(x.Rows) + len(x.ranks)))
	for _, set := range x.Sets {
		if set != nil {
			size += int64(8 * len(set.Bits))
		}
	}
	if x.table != nil {
		size += x.table.Size()
	}
	return size
}

// setOf returns the values of an integer column, or nil if they are too far apart.
func setOf(key *vector.Vector) *kernel.Bitset {
	if key.Class != types.IntClass || key.Len() == 0 {
		return nil
	}
	lo, hi := key.Bounds()
	if uint64(hi-lo) > uint64(bitsPerRow*key.Len()+freeBits) {
		return nil
	}
	set := kernel.NewBitset(lo, hi)
	for i, word := range key.Words {
		if key.Nulls == nil || !key.Nulls[i] {
			set.Add(word)
		}
	}
	return set
}

func (x *Index) rank() (distinct int) {
	words := x.Sets[0].Bits
	x.ranks = make([]int32, len(words))
	for i, word := range words {
		x.ranks[i] = int32(distinct)
		distinct += bits.OnesCount64(word)
	}
	return distinct
}

func (x *Index) findRanks(groups []int32, keys []int64) {
	set := x.Sets[0]
	base, span, words, ranks := set.Min, uint64(set.Max-set.Min), set.Bits, x.ranks[:len(set.Bits)]
	for i, key := range keys[:len(groups)] {
		at := uint64(key - base)
		if at > span {
			groups[i] = -1
			continue
		}
		upTo := words[at/64] << (63 - at%64) // the key's bit is now the sign
		groups[i] = (ranks[at/64] + int32(bits.OnesCount64(upTo)) - 1) | int32(^int64(upTo)>>63)
	}
}

// list sorts the rows by group, by counting.
func (x *Index) list(groups []int32, distinct int) {
	x.Rows = make([]int32, len(groups))
	if distinct == len(groups) {
		for row, group := range groups {
			x.Rows[group] = int32(row)
		}
		return
	}
	next := make([]int32, distinct+2)
	for _, group := range groups {
		next[group+2]++
	}
	for i := 2; i < len(next); i++ {
		next[i] += next[i-1]
	}
	for row, group := range groups {
		x.Rows[next[group+1]] = int32(row)
		next[group+1]++
	}
	x.Starts = next[:distinct+1]
}

// Groups returns the number of distinct keys.
func (x *Index) Groups() int {
	if x.Starts == nil {
		return len(x.Rows)
	}
	return len(x.Starts) - 1
}

// Members returns the rows of a group.
func (x *Index) Members(group int32) []int32 {
	if x.Starts == nil {
		return x.Rows[group : group+1]
	}
	return x.Rows[x.Starts[group]:x.Starts[group+1]]
}

// Prober looks keys up in an Index. Several may work at once, one to a goroutine.
type Prober struct {
	index      *Index
	nullsEqual []bool
	finder     *Finder
	groups     []int32
}

// NewProber returns a Prober for which NULL matches NULL only in the flagged columns.
func (x *Index) NewProber(nullsEqual []bool) *Prober {
	p := &Prober{index: x, nullsEqual: nullsEqual}
	if x.table != nil {
		p.finder = x.table.NewFinder()
	}
	return p
}

// Find returns the group of each row, or -1, valid until the next call.
func (p *Prober) Find(keys []*vector.Vector, rows int) (groups []int32, err error) {
	if p.finder == nil {
		p.groups = vector.Resize(p.groups, rows)
		groups = p.groups
		p.index.findRanks(groups, keys[0].Words)
	} else if groups, err = p.finder.Find(keys, rows); err != nil {
		return nil, err
	}
	for c, key := range keys {
		if p.finder != nil && p.nullsEqual[c] {
			continue
		}
		for i, null := range key.Nulls {
			if null {
				groups[i] = -1
			}
		}
	}
	return groups, nil
}
