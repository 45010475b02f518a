package kernel

import "math/bits"

// MaskWords returns the length of a mask for the given number of rows.
func MaskWords(rows int) int { return (rows + 63) / 64 }

// FillMask sets the first rows bits of mask and clears the rest.
func FillMask(mask []uint64, rows int) {
	full := rows / 64
	for i := range mask[:full] {
		mask[i] = ^uint64(0)
	}
	clear(mask[full:])
	if rows%64 != 0 {
		mask[full] = 1<<(rows%64) - 1
	}
}

// CountMask returns the number of set bits.
func CountMask(mask []uint64) (n int) {
	for _, word := range mask {
		n += bits.OnesCount64(word)
	}
	return n
}

// bitPlaces lists the set bits of each byte.
var bitPlaces = func() *[256][8]uint8 {
	var places [256][8]uint8
	for b := range places {
		for i, rest := 0, uint8(b); rest != 0; i, rest = i+1, rest&(rest-1) {
			places[b][i] = uint8(bits.TrailingZeros8(rest))
		}
	}
	return &places
}()

// SelectMask writes base plus the number of each set bit to dst, which has room for
// 64*len(mask) rows, and returns them.
func SelectMask(dst []int32, mask []uint64, base int32) []int32 {
	dst = dst[:64*len(mask)]
	if n, done := selectMaskSIMD(dst, mask, int(base), bitPlaces); done > 0 {
		return dst[:n]
	}
	n := 0
	for _, word := range mask {
		for ; word != 0; word &= word - 1 {
			dst[n] = base + int32(bits.TrailingZeros64(word))
			n++
		}
		base += 64
	}
	return dst[:n]
}
