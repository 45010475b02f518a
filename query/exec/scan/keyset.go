package scan

import (
	"math/bits"
	"slices"

	"pilaster/columnstore"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// KeySet is a superset of some integers or strings, in the form that is cheapest to test.
type KeySet struct {
	values  *vector.Vector         // nil for a range
	strings *columnstore.StringSet // the rest is for integers

	lo, hi int64
	exact  *kernel.Bitset // nil if the keys fill their range, or are too far apart
	bloom  []uint64       // set in the second case, unless they are too many to be worth it
	shift  uint
	sorted []int64 // the keys, if they are few and far apart
	// density is the share of the range that the keys take.
	density float64
}

// A Bloom filter sets two bits of one word for each key, and must fit the cache.
const (
	bloomBitsPerKey = 16
	maxBloomKeys    = 1 << 20
)

// maxSortedKeys is about the most that leave whole row groups without a key.
const maxSortedKeys = 1024

// MaxStringKeys is the most for which a set of their 16-bit hashes drops enough rows.
const MaxStringKeys = 1 << 15

// NewKeySet describes a column of strings, or of integers, whose exact set may be known.
func NewKeySet(keys *vector.Vector, exact *kernel.Bitset) *KeySet {
	if keys.Class == types.BytesClass {
		return &KeySet{values: keys, strings: columnstore.NewStringSet(keys), density: 1}
	}
	s := &KeySet{values: keys, exact: exact}
	s.lo, s.hi = keys.Bounds()
	distinct := keys.Len()
	if exact != nil {
		distinct = kernel.CountMask(exact.Bits)
	}
	s.density = float64(distinct) / (float64(uint64(s.hi-s.lo)) + 1)
	if exact == nil && distinct <= maxSortedKeys {
		s.sorted = slices.Sorted(slices.Values(keys.Words))
	}
	switch {
	case exact != nil && s.density == 1:
		s.exact = nil
	case exact == nil && distinct <= maxBloomKeys:
		size := uint(bits.Len(uint(distinct*bloomBitsPerKey/64 + 1)))
		s.bloom, s.shift = make([]uint64, 1<<size), 64-size
		for _, key := range keys.Words {
			word, pattern := s.locate(key)
			s.bloom[word] |= pattern
		}
	}
	return s
}

// NewKeyRange describes the integers lo through hi.
func NewKeyRange(lo, hi int64) *KeySet { return &KeySet{lo: lo, hi: hi} }

func (s *KeySet) locate(key int64) (word, pattern uint64) {
	hi, lo := bits.Mul64(uint64(key), 0x9E3779B97F4A7C15)
	hash := hi ^ lo
	return hash >> (s.shift & 63), 1<<(hash%64) | 1<<(hash/64%64)
}

// passing keeps, in place, the rows whose parallel key the Bloom filter passes.
func (s *KeySet) passing(rows []int32, keys []int64) []int32 {
	kept := 0
	for i, key := range keys[:len(rows)] {
		word, pattern := s.locate(key)
		rows[kept] = rows[i]
		if s.bloom[word]&pattern == pattern {
			kept++
		}
	}
	return rows[:kept]
}

// searchedWords bounds the look for a key within a block's range.
const searchedWords = 2048

// misses reports whether no key lies in lo..hi.
func (s *KeySet) misses(lo, hi int64) bool {
	if lo, hi = max(lo, s.lo), min(hi, s.hi); lo > hi {
		return true
	}
	if s.exact == nil {
		at, _ := slices.BinarySearch(s.sorted, lo)
		return s.sorted != nil && (at == len(s.sorted) || s.sorted[at] > hi)
	}
	words := s.exact.Bits[uint64(lo-s.exact.Min)/64 : uint64(hi-s.exact.Min)/64+1]
	return len(words) <= searchedWords && !slices.ContainsFunc(words, func(word uint64) bool { return word != 0 })
}
