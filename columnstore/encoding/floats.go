package encoding

import (
	"math"
	"math/bits"

	"pilaster/internal/kernel"
)

// The schemes of a float sequence.
const (
	floatsBits byte = iota
	floatsDecimal
)

// maxFloatDigits is the most digits after the point that the decimal scheme tries.
const maxFloatDigits = 15

// AppendFloats appends floats, given as their bits, which it keeps exactly.
func AppendFloats(dst []byte, words []int64) []byte {
	scratch := NewScratch()
	defer scratch.Release()
	ints := scratch[:len(words)]
	for digits := range maxFloatDigits + 1 {
		if toDecimals(ints, words, math.Pow10(digits)) {
			return AppendColumn(append(dst, floatsDecimal, byte(digits)), ints)
		}
	}
	// Widened float4s end in 29 zero bits.
	var used int64
	for _, word := range words {
		used |= word
	}
	zeros := bits.TrailingZeros64(uint64(used)) % 64
	for i, word := range words {
		ints[i] = word >> zeros
	}
	dst = append(dst, floatsBits, byte(zeros))
	return challenge(AppendColumn(dst, ints), len(dst), ints, appendFloatDeltas, 7, 8)
}

// toDecimals finds for each float an integer that gives it exactly when divided by power.
func toDecimals(ints, words []int64, power float64) bool {
	for i, word := range words {
		scaled := math.RoundToEven(math.Float64frombits(uint64(word)) * power)
		if !(math.Abs(scaled) < 1<<53) {
			return false
		}
		if ints[i] = int64(scaled); fromDecimal(ints[i], power) != word {
			return false
		}
	}
	return true
}

func fromDecimal(x int64, power float64) int64 { return int64(math.Float64bits(float64(x) / power)) }

// Floats fills dst with what AppendFloats wrote.
func (r *Reader) Floats(dst []int64) {
	scheme, parameter := r.Byte(), r.Byte()
	if len(dst) > 0 && r.skip(intsFloatDelta) {
		r.floatDeltas(dst)
	} else {
		r.Column(dst)
	}
	switch {
	case scheme == floatsBits && parameter < 64:
		kernel.MulAdd(dst, dst, 1<<parameter, 0)
	case scheme == floatsDecimal && parameter <= maxFloatDigits:
		power := math.Pow10(int(parameter))
		for i, x := range dst {
			dst[i] = fromDecimal(x, power)
		}
	default:
		r.Fail("float scheme %d(%d) is unknown", scheme, parameter)
	}
}
