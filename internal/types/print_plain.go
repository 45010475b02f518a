package types

import (
	"encoding/binary"
	"math"
	"slices"
)

// AppendScaled appends coefficient / 10^scale, for a scale that is not negative.
func AppendScaled(dst []byte, coefficient int64, scale int) []byte {
	if coefficient < 0 {
		dst = append(dst, '-')
	}
	size := magnitude(coefficient)
	start, point := len(dst), len(dst)+max(int(countDigits(size))-scale, 1)
	end := point + scale + min(scale, 1)
	if dst = slices.Grow(dst, end-start)[:end]; scale > 0 {
		dst[point], size = '.', spellLast(dst[point+1:], size)
	}
	spellLast(dst[start:point], size)
	return dst
}

// spellLast fills text with the last digits of x, and returns the number that the others make.
func spellLast(text []byte, x uint64) uint64 {
	n := len(text)
	for ; n >= 8; n, x = n-8, x/1e8 {
		binary.LittleEndian.PutUint64(text[n-8:], spellEight(x%1e8))
	}
	for ; n >= 2; n, x = n-2, x/100 {
		tens := x % 100 * 103 >> 10
		text[n-2], text[n-1] = '0'+byte(tens), '0'+byte(x%100-10*tens)
	}
	if n == 1 {
		text[0], x = '0'+byte(x%10), x/10
	}
	return x
}

// spellEight returns the eight digits of x as text, the first in the lowest byte.
func spellEight(x uint64) uint64 {
	x = x/10000 | x%10000<<32
	hundreds := x * 10486 >> 20 & 0x0000007f0000007f
	x = (x-100*hundreds)<<16 | hundreds
	tens := x * 103 >> 10 & 0x000f000f000f000f
	return (x-10*tens)<<8 | tens | 0x3030303030303030
}

// shortestDigits returns the shortest decimal that reads back as an everyday float8, and the
// nearest such. It gives up on ties, and on powers of two, whose neighbors are unevenly spaced.
func shortestDigits(f float64) (coefficient int64, scale int, ok bool) {
	size, word := math.Abs(f), math.Float64bits(f)
	switch {
	case !(size >= 1e-4 && size < 1e15):
		return 0, 0, false
	case float64(int64(f)) == f:
		return int64(f), 0, true
	case word<<12 == 0:
		return 0, 0, false
	}
	// Scaled to 17 digits, f is exactly high+low, and its neighbors are 2*reach away.
	twos := int(word>>52&0x7ff) - 1023
	scale = 16 - twos*1233>>12
	if size*math.Pow10(scale) >= 1e17 {
		scale--
	}
	unit := math.Pow10(scale)
	high := float64(size * unit) // the conversion forbids fusing
	low, reach := math.FMA(size, unit, -high), unit*math.Float64frombits(uint64(twos+1023-53)<<52)
	coefficient = int64(high) / 100
	rest := float64(int64(high)%100) + low
	const doubt = 0x1p-30
	for i, step := range [...]float64{100, 10, 1} {
		steps := math.RoundToEven(rest * [...]float64{0.01, 0.1, 1}[i])
		switch miss := math.Abs(rest - steps*step); {
		case miss < min(reach, step/2)-doubt:
			coefficient, scale = coefficient*PowersOfTen[i]+int64(steps), scale-2+i
			for scale >= 4 && coefficient%10000 == 0 {
				coefficient, scale = coefficient/10000, scale-4
			}
			for scale > 0 && coefficient%10 == 0 {
				coefficient, scale = coefficient/10, scale-1
			}
			return coefficient * (int64(word)>>63 | 1), scale, true
		case miss < reach+doubt:
			return 0, 0, false
		}
	}
	return 0, 0, false
}
