// Package order sorts rows by SQL sort keys.
//
// Each key becomes integers or byte strings in plain order. Rows are sorted on one 64-bit
// word at a time, and only the runs that tie go on to the next word or key, so there is
// no comparison function and no row-wise key to build.
package order

import (
	"bytes"
	"encoding/binary"
	"math"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// Sorter orders rows by some keys. It is for one goroutine.
type Sorter struct {
	// Parallel, if set, runs the tasks into which a large sort divides.
	Parallel func(n int, task func(index int) error) error

	keys         []key
	items, spare []item
	check        func() error
	work         int
}

type key struct {
	plan.SortKey
	normalize    function.KeyFunc
	compare      function.Comparer // may be nil
	values       *vector.Vector
	flat, normal vector.Vector
}

// New returns a Sorter. check is called now and then, and may stop a sort.
func New(keys []plan.SortKey, check func() error) (*Sorter, error) {
	s := &Sorter{keys: make([]key, len(keys)), check: check}
	for i, k := range keys {
		normalize, err := function.OrderKey(k.Expr.Type())
		if err != nil {
			return nil, err
		}
		s.keys[i] = key{SortKey: k, normalize: normalize}
		if s.keys[i].compare, err = function.NewComparer(k.Expr.Type()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// BytesPerRow is about what Sort needs beside its input.
const BytesPerRow = 36

// Sort returns the row numbers of the key columns in order. Rows that tie keep theirs.
func (s *Sorter) Sort(columns []*vector.Vector, rows int) ([]int32, error) {
	for i := range s.keys {
		if err := s.keys[i].load(columns[i]); err != nil {
			return nil, err
		}
	}
	s.items, s.spare = vector.Resize(s.items, rows), vector.Resize(s.spare, rows)
	for i := range s.items {
		s.items[i].row = int32(i)
	}
	if err := s.byKey(s.items, 0); err != nil {
		return nil, err
	}
	sorted := make([]int32, rows)
	for i, item := range s.items {
		sorted[i] = item.row
	}
	return sorted, nil
}

// Runs returns where, in the rows that Sort last gave, the values of the first count keys
// change. The list starts with 0 and ends with the number of rows.
func (s *Sorter) Runs(sorted []int32, count int) []int32 {
	changes := make([]bool, len(sorted)+1)
	changes[0], changes[len(sorted)] = true, true
	for k := range s.keys[:count] {
		values := s.keys[k].values
		for i := 1; i < len(sorted); i++ {
			a, b := int(sorted[i-1]), int(sorted[i])
			switch {
			case changes[i]:
			case values.IsNull(a) || values.IsNull(b):
				changes[i] = values.Nulls[a] != values.Nulls[b]
			case values.Layout == vector.Plain:
				changes[i] = values.Words[a] != values.Words[b]
			default:
				changes[i] = !bytes.Equal(values.Bytes(a), values.Bytes(b))
			}
		}
	}
	total := 0
	for _, change := range changes {
		total += int(function.Truth(change))
	}
	runs := make([]int32, 0, total)
	for i, change := range changes {
		if change {
			runs = append(runs, int32(i))
		}
	}
	return runs
}

func (k *key) load(column *vector.Vector) error {
	k.values = column.Flat(&k.flat)
	if k.normalize == nil || k.values.Len() == 0 || k.values.Class == types.DecimalClass && k.values.Layout == vector.Plain {
		return nil
	}
	err := k.normalize(k.values, &k.normal)
	k.values = &k.normal
	return err
}

// byKey sorts items that tie in all keys before the given one.
func (s *Sorter) byKey(items []item, index int) error {
	if len(items) < 2 || index == len(s.keys) {
		return nil
	}
	k := &s.keys[index]
	if k.values.Nulls != nil {
		var nulls []item
		items, nulls = s.splitNulls(items, k)
		if err := s.byKey(nulls, index+1); err != nil {
			return err
		}
	}
	return s.byWord(items, index, 0)
}

// splitNulls moves the key's NULLs to their end of items, keeping the order.
func (s *Sorter) splitNulls(items []item, k *key) (values, nulls []item) {
	first, second := items[:0], s.spare[:0]
	for _, it := range items {
		if k.values.Nulls[it.row] == k.NullsFirst {
			first = append(first, it)
		} else {
			second = append(second, it)
		}
	}
	rest := items[len(first):]
	copy(rest, second)
	if k.NullsFirst {
		return rest, first
	}
	return first, rest
}

// stringStep is the number of a string's bytes in one word. The last byte counts them.
const stringStep = 7

// byWord sorts items whose values of the key are not NULL, and tie in depth bytes.
func (s *Sorter) byWord(items []item, index, depth int) error {
	k := &s.keys[index]
	for len(items) > 1 {
		if s.work += len(items); s.work > 1<<16 {
			s.work = 0
			if err := s.check(); err != nil {
				return err
			}
		}
		k.fill(items, depth)
		if s.Parallel != nil && len(items) >= parallelRows {
			var ends [256]int32
			if moved, _ := distribute(items, s.spare, &ends); moved {
				return s.byBucket(items, ends[:], index, depth)
			}
		}
		sortItems(items, s.spare)
		depth += stringStep
		// Looping on the longest run, and not recursing, keeps the stack shallow.
		var longest []item
		for rest := items; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].word == rest[0].word {
				n++
			}
			run := rest[:n]
			if rest = rest[n:]; n == 1 {
				continue
			}
			var err error
			if k.exhausted(run[0].word) {
				err = s.byKey(run, index+1)
			} else {
				if len(run) > len(longest) {
					run, longest = longest, run
				}
				err = s.byWord(run, index, depth)
			}
			if err != nil {
				return err
			}
		}
		items = longest
	}
	return nil
}

const parallelRows = 1 << 16

// byBucket finishes byWord for items that have been distributed. The largest buckets are
// divided further, and the rest sorted side by side.
func (s *Sorter) byBucket(items []item, ends []int32, index, depth int) error {
	var small [][2]int32
	for i, start := 0, int32(0); i < len(ends); i, start = i+1, ends[i] {
		if size := int(ends[i] - start); size > len(items)/4 {
			if err := s.byWord(items[start:ends[i]], index, depth); err != nil {
				return err
			}
		} else if size > 1 {
			small = append(small, [2]int32{start, ends[i]})
		}
	}
	return s.Parallel(len(small), func(i int) error {
		from, to := small[i][0], small[i][1]
		part := Sorter{keys: s.keys, spare: s.spare[from:to], check: s.check}
		return part.byWord(items[from:to], index, depth)
	})
}

func (k *key) flip() uint64 {
	if k.Descending {
		return math.MaxUint64
	}
	return 0
}

// exhausted reports whether values with this word have nothing more to compare.
func (k *key) exhausted(word uint64) bool {
	return k.values.Layout == vector.Plain || byte(word^k.flip()) <= stringStep
}

func (k *key) fill(items []item, depth int) {
	flip := k.flip()
	if k.values.Layout == vector.Plain {
		for i := range items {
			items[i].word = uint64(k.values.Words[items[i].row]) ^ 1<<63 ^ flip
		}
		return
	}
	for i := range items {
		rest := k.values.Bytes(int(items[i].row))[depth:]
		if len(rest) > stringStep {
			items[i].word = (binary.BigEndian.Uint64(rest) | 0xff) ^ flip
			continue
		}
		var padded [8]byte
		copy(padded[:], rest)
		padded[stringStep] = byte(len(rest))
		items[i].word = binary.BigEndian.Uint64(padded[:]) ^ flip
	}
}
