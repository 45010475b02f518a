package encoding

import (
	"math/bits"
	"slices"
)

const (
	intTableBits     = 11
	maxIntDictionary = 1 << (intTableBits - 1)
	// maxProbes gives up on a dictionary whose values collide in its hash table.
	maxProbes = 64
)

// intTable numbers distinct integers in order of appearance.
type intTable struct {
	slots  [1 << intTableBits]uint16 // code+1, or 0 if free
	values [maxIntDictionary]int64
	len    int
}

// code returns the number of x, or -1 if the table has no room for it.
func (t *intTable) code(x int64) int {
	at := uint64(x^x>>32) * 0x9e3779b97f4a7c15 >> (64 - intTableBits)
	for range maxProbes {
		slot := &t.slots[at%(1<<intTableBits)]
		if *slot == 0 {
			if t.len == maxIntDictionary {
				break
			}
			t.values[t.len] = x
			t.len++
			*slot = uint16(t.len)
		}
		if t.values[*slot-1] == x {
			return int(*slot - 1)
		}
		at++
	}
	return -1
}

// appendIntDictionary encodes values as their sorted distinct values and codes, if that
// takes clearly fewer bits than rival.
func appendIntDictionary(dst []byte, values []int64, rival int) ([]byte, bool) {
	scratch := NewScratch()
	defer scratch.Release()
	codes := scratch[:len(values)]
	var table intTable
	for i, x := range values {
		code := table.code(x)
		if code < 0 {
			return dst, false
		}
		codes[i] = int64(code)
	}
	size := len(values)*bits.Len(uint(table.len-1)) + table.len*(rival/len(values))
	if size+size/8 >= rival {
		return dst, false
	}
	sorted := slices.Clone(table.values[:table.len])
	slices.Sort(sorted)
	var ranks [maxIntDictionary]int64
	for rank, x := range sorted {
		ranks[table.code(x)] = int64(rank)
	}
	for i, code := range codes {
		codes[i] = ranks[code]
	}
	dst = AppendCount(append(dst, intsDictionary), len(sorted))
	return appendInts(appendInts(dst, sorted, 1), codes, 1), true
}

func (r *Reader) intDictionary(dst []int64, depth int) {
	var values [maxIntDictionary]int64
	n := r.Count(maxIntDictionary)
	r.ints(values[:n], depth)
	r.codes(dst, n, depth)
	for i, code := range dst {
		dst[i] = values[code]
	}
}
