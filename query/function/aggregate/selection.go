package aggregate

import (
	"math"
	"math/bits"
	"slices"

	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// selection finds percentiles of integers and floats without sorting them.
type selection struct {
	call   *function.Call
	pick   percentile
	flip   int64 // -1 if the order descends
	groups []wordBag
	words  []int64
	grown  int64
}

// wordBag is a group's values, as words in the order of integers. They never move once added.
type wordBag struct {
	last      []int64
	full      [][]int64
	fractions types.Value
}

const maxBagChunk = 1 << 15

// unsorted returns a selection, or nil for values that need a sort.
func (pick percentile) unsorted(call *function.Call, descending bool) function.Accumulator {
	t := call.Args[1]
	if normalize, err := function.OrderKey(t); t.Class() != types.FloatClass && (t.Class() != types.IntClass || normalize != nil || err != nil) {
		return nil
	}
	return &selection{call: call, pick: pick, flip: -types.BoolValue(descending).Word}
}

func (s *selection) Resize(n int) { s.groups = vector.Extend(s.groups, n) }

func (s *selection) Size() int64 { return sizeOf(s.groups) + s.grown }

func (s *selection) Update(groups []int32, args []*vector.Vector) error {
	words := orderedWords(&s.words, args[1])
	for row := 0; row < len(groups); row++ {
		bag := &s.groups[groups[row]]
		if len(bag.last) == cap(bag.last) {
			if bag.last != nil {
				bag.full = append(bag.full, bag.last)
			} else {
				bag.fractions = ownValue(args[0], row)
			}
			bag.last = make([]int64, 0, min(2*cap(bag.last)+4, maxBagChunk))
			s.grown += sizeOf(bag.last) + 24
		}
		n := len(bag.last)
		if len(s.groups) == 1 { // with a flip of -1, this is ^word
			taken := min(cap(bag.last)-n, len(groups)-row)
			bag.last = bag.last[:n+taken]
			kernel.MulAdd(bag.last[n:], words[row:row+taken], 1+2*s.flip, s.flip)
			row += taken - 1
			continue
		}
		bag.last = bag.last[:n+1]
		bag.last[n] = words[row] ^ s.flip
	}
	return nil
}

// Merge shares the other's words: what it adds later lies beyond them.
func (s *selection) Merge(other function.Accumulator, from, to []int32) error {
	source := other.(*selection)
	for i, group := range from {
		if added := source.groups[group]; added.last != nil {
			bag := &s.groups[to[i]]
			if bag.full = append(bag.full, added.full...); bag.last == nil {
				bag.last, bag.fractions = slices.Clip(added.last), added.fractions
			} else {
				bag.full = append(bag.full, added.last)
			}
		}
	}
	return nil
}

func (s *selection) Result(from, to int, out *vector.Vector) error {
	values := &wordRanking{flip: s.flip, floats: s.call.Args[1].Class() == types.FloatClass}
	for _, bag := range s.groups[from:to] {
		if bag.last == nil {
			out.AppendNull()
			continue
		}
		values.reset(&bag)
		if err := s.pick.appendTo(out, s.call, bag.fractions, values); err != nil {
			return err
		}
	}
	return nil
}

// wordRanking finds a rank by counting: a histogram names the narrow range that holds it.
type wordRanking struct {
	flip   int64
	floats bool
	chunks [][]int64
	count  int
	// sorted holds the words from rank first on that were last looked at. Neighbours are often asked for.
	sorted []int64
	first  int
	counts []int32
}

const (
	maxSortedWords   = 256
	maxHistogramBits = 16
)

func (r *wordRanking) reset(bag *wordBag) {
	r.chunks, r.count, r.sorted = append(append(r.chunks[:0], bag.full...), bag.last), 0, r.sorted[:0]
	for _, chunk := range r.chunks {
		r.count += len(chunk)
	}
}

func (r *wordRanking) len() int { return r.count }

func (r *wordRanking) at(rank int) types.Value {
	word := r.find(rank) ^ r.flip
	if r.floats {
		word = orderedBits(word)
	}
	return types.Value{Word: word}
}

func (r *wordRanking) find(rank int) int64 {
	if at := rank - r.first; at >= 0 && at < len(r.sorted) {
		return r.sorted[at]
	}
	chunks, count, first := r.chunks, r.count, 0
	for count > maxSortedWords {
		lo, hi := int64(math.MaxInt64), int64(math.MinInt64)
		for _, chunk := range chunks {
			least, greatest := kernel.MinMax(chunk)
			lo, hi = min(lo, least), max(hi, greatest)
		}
		shift := uint(max(bits.Len64(uint64(hi-lo))-min(bits.Len(uint(count))-3, maxHistogramBits), 0)) & 63
		counts := vector.Resize(r.counts, int(uint64(hi-lo)>>shift)+1)
		r.counts = counts
		clear(counts)
		for _, chunk := range chunks {
			for _, word := range chunk {
				counts[uint64(word-lo)>>shift]++
			}
		}
		bucket := 0
		for ; first+int(counts[bucket]) <= rank; bucket++ {
			first += int(counts[bucket])
		}
		if shift == 0 {
			return lo + int64(bucket)
		}
		count = int(counts[bucket])
		within := make([]int64, 0, count)
		for _, chunk := range chunks {
			for _, word := range chunk {
				if uint64(word-lo)>>shift == uint64(bucket) {
					within = append(within, word)
				}
			}
		}
		chunks = [][]int64{within}
	}
	r.sorted, r.first = r.sorted[:0], first
	for _, chunk := range chunks {
		r.sorted = append(r.sorted, chunk...)
	}
	slices.Sort(r.sorted)
	return r.sorted[rank-first]
}
