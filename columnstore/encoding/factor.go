package encoding

import (
	"math"
	"math/bits"
)

// Factor divides offsets, taken as unsigned, by their greatest common divisor, and returns
// it. The result is always positive.
func Factor(offsets []int64) int64 {
	var common uint64
	var by divisor
	for _, x := range offsets {
		if x == 0 || common != 0 && by.quotient(x) <= by.maxQuotient {
			continue
		}
		for rest := uint64(x); rest != 0; {
			common, rest = rest, common%rest
		}
		if common == 1 {
			return 1
		}
		by = newDivisor(common)
	}
	if int64(common) <= 0 {
		return 1
	}
	for i, x := range offsets {
		offsets[i] = int64(by.quotient(x))
	}
	return int64(common)
}

// divisor divides its multiples exactly, by multiplying with an inverse modulo 2^64.
// Any other number gives more than maxQuotient.
type divisor struct {
	inverse, maxQuotient uint64
	twos                 int
}

func newDivisor(d uint64) divisor {
	twos := bits.TrailingZeros64(d)
	odd := d >> twos
	inverse := odd
	for range 5 { // Newton's method doubles the correct bits each time, starting from 3
		inverse *= 2 - odd*inverse
	}
	return divisor{inverse, math.MaxUint64 / d, twos}
}

func (d divisor) quotient(x int64) uint64 { return bits.RotateLeft64(uint64(x)*d.inverse, -d.twos) }
