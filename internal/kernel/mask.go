package kernel

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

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

// Complement sets mask to the inverse of bits that another goroutine may be setting.
func Complement(mask []uint64, set []atomic.Uint64) {
	set = set[:len(mask)]
	words := unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(mask))), len(mask))
	// On amd64 a vector load is as good as atomic ones. ^x is -1 - x.
	for i := affineSIMD(words, (*byte)(unsafe.Pointer(unsafe.SliceData(set))), 3, -1, -1); i < len(mask); i++ {
		mask[i] = ^set[i].Load()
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

// SelectFlags writes the row numbers of the flags that equal wanted to dst, which has room
// for them all rounded up to 64, and returns them.
func SelectFlags(dst []int32, flags []bool, wanted bool) []int32 {
	var buffer [32]uint64
	value, n := int64(0), 0
	if wanted {
		value = 1
	}
	for from := 0; from < len(flags); from += 64 * len(buffer) {
		part := PackedFlags(flags[from:min(from+64*len(buffer), len(flags))])
		mask := buffer[:MaskWords(part.Len())]
		FillMask(mask, part.Len())
		part.KeepRange(mask, value, value)
		n += len(SelectMask(dst[n:], mask, int32(from)))
	}
	return dst[:n]
}

// OrFlags sets the flags of dst that are set in src, which is as long.
func OrFlags(dst, src []bool) {
	to := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst))
	from := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(src))), len(src))[:len(to)]
	for ; len(to) >= 8; to, from = to[8:], from[8:] {
		binary.NativeEndian.PutUint64(to, binary.NativeEndian.Uint64(to)|binary.NativeEndian.Uint64(from))
	}
	for i := range to {
		to[i] |= from[i]
	}
}
