package encoding

import (
	"encoding/binary"
	"math"
)

const (
	// rareDelta is the code of a difference that is not among the common ones.
	rareDelta = math.MaxUint8
	// maxSampledDeltas is the most distinct differences in a sample that still say that some are common.
	maxSampledDeltas = sampleValues / 4
)

// appendCommonDeltas writes a dictionary of the differences between neighbours, and a Huffman code for each.
// It suits a series that advances by a few kinds of step, however far apart those are.
func appendCommonDeltas(dst []byte, values []int64, budget int) ([]byte, bool) {
	n := len(values) - 1
	if 8*budget < n { // no code is shorter than a bit
		return dst, false
	}
	var table intTable // the sample goes in first, so that rare differences cannot crowd the common ones out
	if bits, ok := sampleDeltas(&table, values); !ok || bits*float64(n) > float64(8*budget) {
		return dst, false
	}
	codes, scratch := newSymbols(), NewScratch()
	defer codes.release()
	defer scratch.Release()
	rare := scratch[:0]
	for i, x := range values[1:] {
		code := table.code(x - values[i])
		if uint(code) >= rareDelta {
			code, rare = rareDelta, append(rare, x-values[i])
		}
		codes.bytes[i] = byte(code)
	}
	common := table.values[:min(table.len, rareDelta)]
	dst = binary.AppendVarint(append(dst, intsCommonDelta), values[0])
	dst = appendInts(AppendCount(dst, len(common)), common, 1)
	return codes.append(appendInts(AppendCount(dst, len(rare)), rare, 1), n)
}

// sampleDeltas enters some differences in table, and returns their entropy in bits if they repeat much.
func sampleDeltas(table *intTable, values []int64) (bits float64, ok bool) {
	var counts [maxSampledDeltas]float64
	for i := range sampleValues {
		row := sampleRow(i, len(values))
		code := table.code(values[row] - values[row-1])
		if uint(code) >= maxSampledDeltas {
			return 0, false
		}
		counts[code]++
	}
	for _, count := range counts[:table.len] {
		bits -= count / sampleValues * math.Log2(count/sampleValues)
	}
	return bits, true
}

func (r *Reader) commonDeltas(dst []int64) {
	codes, scratch := newSymbols(), NewScratch()
	defer codes.release()
	defer scratch.Release()
	var common [rareDelta + 1]int64
	sum := r.Varint()
	r.ints(common[:r.Count(rareDelta)], 1)
	rare := scratch[:r.Count(len(dst))]
	r.ints(rare, 1)
	dst[0] = sum
	for i, code := range codes.read(r, len(dst)-1) {
		if sum += common[code]; code == rareDelta {
			if len(rare) == 0 {
				r.Fail("the rare differences run out")
				return
			}
			sum, rare = sum+rare[0], rare[1:]
		}
		dst[i+1] = sum
	}
}
