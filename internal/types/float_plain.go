package types

import (
	"encoding/binary"
	"math"
)

// parsePlainFloat reads a float8 of at most 18 digits, without exponent or blanks. It gives up
// on any other, and on one so near the middle of two floats that the rounding is in doubt.
func parsePlainFloat(text []byte) (float64, bool) {
	body, negative := cutSign(text)
	coefficient, at, scale := uint64(0), 0, 0
	for ; at < len(body) && isDigit(body[at]); at++ {
		coefficient = coefficient*10 + uint64(body[at]-'0')
	}
	digits := at
	if at < len(body) && body[at] == '.' {
		for at++; at+8 <= len(body); at += 8 {
			eight, ok := eightDigits(body[at:])
			if !ok {
				return 0, false
			}
			coefficient = coefficient*1e8 + eight
		}
		for ; at < len(body) && isDigit(body[at]); at++ {
			coefficient = coefficient*10 + uint64(body[at]-'0')
		}
		digits, scale = at-1, at-1-digits
	}
	if at < len(body) || digits == 0 || digits > MaxWordDigits {
		return 0, false
	}
	high, unit := float64(int64(coefficient)), float64(PowersOfTen[scale])
	x := high / unit
	if coefficient > 1<<53 {
		lack := (math.FMA(-x, unit, high) + float64(int64(coefficient)-int64(high))) / unit
		if x+lack*(1-0x1p-40) != x+lack*(1+0x1p-40) {
			return 0, false
		}
		x += lack
	}
	if negative {
		return -x, true
	}
	return x, true
}

// eightDigits reads the number that the first eight bytes spell, all at once.
func eightDigits(text []byte) (uint64, bool) {
	const ones = 0x0101010101010101
	word := binary.LittleEndian.Uint64(text)
	x := word - '0'*ones
	ok := (x|(word+(0x7f-'9')*ones))&(0x80*ones) == 0
	x = (x*10 + x>>8) & 0x00ff00ff00ff00ff
	x = (x*100 + x>>16) & 0x0000ffff0000ffff
	return (x*10000 + x>>32) & 0xffffffff, ok
}
