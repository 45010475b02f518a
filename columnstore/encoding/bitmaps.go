package encoding

import (
	"slices"

	"pilaster/internal/kernel"
)

// maxBitmaps is the most distinct values that get a bitmap each.
const maxBitmaps = 8

// appendBitmaps writes, for each value but the commonest, the runs of rows that have it. That beats
// plain run lengths where other values break into a common one, whose runs then cost nothing.
func appendBitmaps(dst []byte, values []int64, _ int) ([]byte, bool) {
	common, ok := dominant(values)
	if !ok {
		return dst, false
	}
	gaps, lengths, selection := NewScratch(), NewScratch(), selections.Get().(*[MaxValues]int32)
	defer gaps.Release()
	defer lengths.Release()
	defer selections.Put(selection)

	kernel.MulAdd(gaps[:], values, 1, -common)
	others := kernel.SelectNonZero(selection[:], gaps[:len(values)])
	distinct := append(make([]int64, 0, maxBitmaps), common)
	for _, row := range others {
		if !slices.Contains(distinct, values[row]) {
			if len(distinct) == maxBitmaps {
				return dst, false
			}
			distinct = append(distinct, values[row])
		}
	}
	dst = appendInts(AppendCount(append(dst, intsBitmaps), len(distinct)), distinct, 1)
	for _, value := range distinct[1:] {
		runs, end := 0, int32(0)
		for _, row := range others {
			if values[row] != value {
				continue
			}
			if runs == 0 || row > end {
				gaps[runs], lengths[runs] = int64(row-end), 0
				runs++
			}
			lengths[runs-1]++
			end = row + 1
		}
		dst = appendInts(appendInts(AppendCount(dst, runs), gaps[:runs], 1), lengths[:runs], 1)
	}
	return dst, true
}

// dominant returns the value that three quarters of a sample have, if there is one.
func dominant(values []int64) (common int64, ok bool) {
	var sample [sampleValues]int64
	lead := 0
	for i := range sample {
		if sample[i] = values[sampleRow(i, len(values))]; lead == 0 {
			common = sample[i]
		}
		if lead--; sample[i] == common {
			lead += 2
		}
	}
	votes := 0
	for _, x := range sample {
		if x == common {
			votes++
		}
	}
	return common, 4*votes >= 3*sampleValues
}

func (r *Reader) bitmaps(dst []int64) (distinct []int64) {
	if distinct = make([]int64, r.Count(maxBitmaps)); len(distinct) == 0 {
		r.Fail("the bitmaps have no value")
		return nil
	}
	gaps, lengths := NewScratch(), NewScratch()
	defer gaps.Release()
	defer lengths.Release()
	r.ints(distinct, 1)
	kernel.Fill(dst, distinct[0])
	for _, value := range distinct[1:] {
		runs, rest := r.Count(len(dst)), dst
		r.ints(gaps[:runs], 1)
		r.ints(lengths[:runs], 1)
		for i, gap := range gaps[:runs] {
			if uint64(gap) > uint64(len(rest)) || uint64(lengths[i]) > uint64(len(rest))-uint64(gap) {
				r.Fail("a bitmap is too long")
				return nil
			}
			run := rest[gap:][:lengths[i]]
			for row := range run {
				run[row] = value
			}
			rest = rest[gap+lengths[i]:]
		}
	}
	return distinct
}
