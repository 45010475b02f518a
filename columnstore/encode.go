package columnstore

import (
	"encoding/binary"

	"pilaster/columnstore/encoding"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// The forms in which a block stores the values that are not NULL.
const (
	formIntegers byte = iota
	formFloats
	formStrings
	formDictionary
	formMixedScales
)

// appendBlock encodes v and notes its values in sketch, which may be nil. It overwrites v, which is not
// Codes, and whose strings lie end to end in its heap.
func appendBlock(dst []byte, v *vector.Vector, sketch *Sketch) ([]byte, Stats, Encoding) {
	if v.Class == types.DecimalClass {
		dropNullBytes(v)
	}
	rows := v.Len()
	dst = appendNulls(dst, v)
	described, start := v, len(dst)
	switch {
	case v.Len() == 0:
	case v.Class == types.FloatClass:
		dst = encoding.AppendFloats(append(dst, formFloats), v.Words)
	case v.Layout == vector.Plain:
		dst = appendIntegers(dst, v)
	case v.Class == types.DecimalClass:
		dst = appendDecimals(dst, v)
	default:
		dst, described = appendStrings(dst, v)
	}
	if sketch != nil {
		sketch.Add(described)
	}
	stats := StatsOf(described)
	stats.Rows, stats.Nulls = rows, rows-v.Len()
	return dst, stats, encodingOf(dst[start:])
}

// dropNullBytes removes the bytes that NULL numerics get when their vector turns to Spans.
func dropNullBytes(v *vector.Vector) {
	if v.Layout == vector.Spans && v.Nulls != nil {
		end := 0
		for i := range v.Words {
			if !v.Nulls[i] {
				length := copy(v.Heap[end:], v.Bytes(i))
				v.Words[i] = vector.Span(end, length)
				end += length
			}
		}
		v.Heap = v.Heap[:end]
	}
}

// appendNulls writes which rows are NULL, if only some are, and removes them from v.
func appendNulls(dst []byte, v *vector.Vector) []byte {
	if v.Nulls == nil {
		return dst
	}
	rows, values := v.Len(), 0
	for i, null := range v.Nulls {
		v.Words[values] = v.Words[i]
		values += int(types.BoolValue(!null).Word)
	}
	if 0 < values && values < rows {
		scratch := encoding.NewScratch()
		defer scratch.Release()
		flags := kernel.PackedFlags(v.Nulls)
		flags.Widen(scratch[:rows], 0)
		dst = encoding.AppendInts(dst, scratch[:rows])
	}
	v.Words, v.Nulls = v.Words[:values], nil
	return dst
}

func appendIntegers(dst []byte, v *vector.Vector) []byte {
	scratch := encoding.NewScratch()
	defer scratch.Release()
	offsets := scratch[:v.Len()]
	base, _ := kernel.MinMax(v.Words)
	kernel.MulAdd(offsets, v.Words, 1, -base)
	step := encoding.Factor(offsets)
	dst = encoding.AppendCount(append(dst, formIntegers), int(v.Scale))
	dst = binary.AppendVarint(binary.AppendVarint(dst, base), step)
	return encoding.AppendColumn(dst, offsets)
}

// appendDecimals writes numerics that differ in scale, are huge, or are not finite.
func appendDecimals(dst []byte, v *vector.Vector) []byte {
	coefficients, scales := encoding.NewScratch(), encoding.NewScratch()
	defer coefficients.Release()
	defer scales.Release()
	for i := range v.Words {
		coefficient, scale, ok := v.Decimal(i).Scaled()
		if !ok {
			return encoding.AppendStrings(append(dst, formStrings), v.Words, v.Heap)
		}
		coefficients[i], scales[i] = coefficient, int64(scale)
	}
	dst = encoding.AppendColumn(append(dst, formMixedScales), coefficients[:v.Len()])
	return encoding.AppendInts(dst, scales[:v.Len()])
}

// appendStrings also returns a vector with the same set of values, perhaps far shorter.
func appendStrings(dst []byte, v *vector.Vector) ([]byte, *vector.Vector) {
	scratch := encoding.NewScratch()
	defer scratch.Release()
	codes := scratch[:v.Len()]
	dict := buildDictionary(v, codes)
	// A dictionary is read whole, so one of long strings must save much.
	if dict == nil || encoding.Paged(dict.Len(), len(dict.Heap)) && 4*len(dict.Heap) > len(v.Heap) {
		return encoding.AppendText(append(dst, formStrings), v.Words, v.Heap), v
	}
	dst = encoding.AppendBytes(append(dst, formDictionary), encodeDictionary(dict))
	return encoding.AppendColumn(dst, codes), dict
}
