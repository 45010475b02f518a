package encoding

import (
	"encoding/binary"
	"math/bits"

	"pilaster/internal/kernel"
)

// The schemes of an integer sequence.
const (
	intsConstant byte = iota
	intsPacked
	intsDelta
	intsRuns
	intsDictionary
	// The rest never nest, and only containers have them.
	intsBitmaps
	intsCommonDelta
	intsFloatDelta
)

// maxNesting bounds how deep schemes nest, and so the work of encoding and decoding.
const maxNesting = 3

// AppendInts appends values in the scheme that promises to be smallest.
func AppendInts(dst []byte, values []int64) []byte { return appendInts(dst, values, 0) }

func appendInts(dst []byte, values []int64, depth int) []byte {
	lo, hi := kernel.MinMax(values)
	if lo == hi {
		return binary.AppendVarint(append(dst, intsConstant), lo)
	}
	if depth == maxNesting {
		return appendFrames(append(dst, intsPacked), values)
	}
	scratch, selection := NewScratch(), selections.Get().(*[MaxValues]int32)
	defer scratch.Release()
	defer selections.Put(selection)

	n := len(values)
	deltas := scratch[:n-1]
	kernel.Sub(deltas, values[1:], values)
	runEnds := append(kernel.SelectNonZero(selection[:], deltas), int32(n-1))

	scheme, size := intsPacked, packedBits(values)
	consider := func(candidate byte, estimate int) {
		// A nested scheme decodes more slowly, so it must win clearly.
		if estimate += estimate/16 + 64; estimate < size {
			scheme, size = candidate, estimate
		}
	}
	runBits := size/n + bits.Len(uint(n/len(runEnds))) + 2
	consider(intsDelta, packedBits(deltas))
	consider(intsRuns, len(runEnds)*runBits)
	if depth == 0 && size > 8*n {
		if encoded, ok := appendIntDictionary(dst, values, size); ok {
			return encoded
		}
	}

	switch dst = append(dst, scheme); scheme {
	case intsDelta:
		return appendInts(binary.AppendVarint(dst, values[0]), deltas, depth+1)
	case intsRuns:
		return appendRuns(dst, values, runEnds, scratch[:len(runEnds)], depth+1)
	default:
		return appendFrames(dst, values)
	}
}

// appendRuns takes the last row of each run, and working space of the same length.
func appendRuns(dst []byte, values []int64, runEnds []int32, runs []int64, depth int) []byte {
	kernel.Gather(runs, values, runEnds)
	dst = appendInts(AppendCount(dst, len(runs)), runs, depth)
	previous := int32(-1)
	for i, end := range runEnds {
		runs[i], previous = int64(end-previous), end
	}
	return appendInts(dst, runs, depth)
}

// Ints fills dst with what AppendInts wrote.
func (r *Reader) Ints(dst []int64) { r.ints(dst, 0) }

func (r *Reader) ints(dst []int64, depth int) {
	switch scheme := r.Byte(); {
	case scheme == intsConstant:
		kernel.Fill(dst, r.Varint())
	case scheme == intsPacked:
		r.frames(dst)
	case depth == maxNesting || len(dst) == 0:
		r.Fail("integer scheme %d is out of place", scheme)
	case scheme == intsDelta:
		dst[0] = r.Varint()
		r.ints(dst[1:], depth+1)
		var sum int64
		for i, delta := range dst {
			sum += delta
			dst[i] = sum
		}
	case scheme == intsRuns:
		r.runs(dst, depth+1)
	case scheme == intsDictionary:
		r.intDictionary(dst, depth+1)
	default:
		r.Fail("integer scheme %d is unknown", scheme)
	}
}

func (r *Reader) runs(dst []int64, depth int) {
	values, lengths := NewScratch(), NewScratch()
	defer values.Release()
	defer lengths.Release()
	n := r.Count(len(dst))
	r.ints(values[:n], depth)
	r.ints(lengths[:n], depth)
	for i, length := range lengths[:n] {
		if uint64(length) > uint64(len(dst)) {
			r.Fail("a run is too long")
			return
		}
		if x := values[i]; length <= 8 && len(dst) >= 8 {
			// Overshooting a short run spares a branch that cannot be predicted.
			dst[0], dst[1], dst[2], dst[3], dst[4], dst[5], dst[6], dst[7] = x, x, x, x, x, x, x, x
		} else {
			kernel.Fill(dst[:length], x)
		}
		dst = dst[length:]
	}
	if len(dst) > 0 {
		r.Fail("the runs are too short")
	}
}

// Codes is Ints for values that must lie in 0..limit-1. If any does not, all read as 0.
func (r *Reader) Codes(dst []int64, limit int) { r.codes(dst, limit, 0) }

func (r *Reader) codes(dst []int64, limit, depth int) {
	r.ints(dst, depth)
	r.CheckCodes(dst, limit)
}

// CheckCodes does to values that have been read what Codes would.
func (r *Reader) CheckCodes(dst []int64, limit int) {
	if lo, hi := kernel.MinMax(dst); len(dst) > 0 && (lo < 0 || hi >= int64(limit)) {
		r.Fail("a code lies outside 0..%d", limit-1)
		clear(dst)
	}
}
