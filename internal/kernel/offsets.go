package kernel

import (
	"math/bits"
	"unsafe"
)

// offset is a type in which Packed holds its values.
type offset interface {
	uint8 | uint16 | uint32 | uint64 | int64
}

func shiftOf[T offset]() int { return bits.TrailingZeros(uint(unsafe.Sizeof(T(0)))) }

func bytesOf[T offset](src []T) *byte { return (*byte)(unsafe.Pointer(unsafe.SliceData(src))) }

func widen[T offset](dst []int64, src []T, base, step int64) {
	src = src[:len(dst)]
	for i := uint(affineSIMD(dst, bytesOf(src), shiftOf[T](), base, step)); i < uint(len(dst)); i++ {
		dst[i] = base + step*int64(src[i])
	}
}

func gather[T offset](dst []int64, src []T, sel []int32, base, step int64) {
	dst = dst[:len(sel)]
	if level == levelAVX512 && isDense(sel, 128>>shiftOf[T]()) {
		for len(sel) >= 16 {
			done := gatherSIMD(dst, sel, bytesOf(src), len(src), shiftOf[T](), base, step)
			next := min(done+8, len(sel))
			gatherPortable(dst[done:], src, sel[done:next], base, step)
			dst, sel = dst[next:], sel[next:]
		}
	}
	gatherPortable(dst, src, sel, base, step)
}

// isDense guesses whether eight rows of sel seldom spread over more than window.
func isDense(sel []int32, window int) bool {
	n := len(sel)
	if n < 16 {
		return false
	}
	first, middle, last := int(sel[0]), int(sel[n/2]), int(sel[n-1])
	return first < middle && middle < last && last-first < n*window/13 && uint(int(sel[7])-first) < uint(2*window)
}

func gatherPortable[T offset](dst []int64, src []T, sel []int32, base, step int64) {
	dst = dst[:len(sel)]
	if step == 1 {
		for i, row := range sel {
			dst[i] = base + int64(src[row])
		}
		return
	}
	for i, row := range sel {
		dst[i] = base + step*int64(src[row])
	}
}

// keepRange keeps the rows whose offset is at most span past first, wrapping around.
func keepRange[T uint8 | uint16 | uint32 | uint64](mask []uint64, src []T, first, span T) {
	for w := keepRangeSIMD(mask[:len(src)/64], bytesOf(src), shiftOf[T](), uint64(first), uint64(span)); w < len(mask); w++ {
		if mask[w] == 0 {
			continue
		}
		var keep uint64
		rows := src[64*w : min(64*w+64, len(src))]
		for i := len(rows) - 1; i >= 0; i-- {
			_, outside := bits.Sub64(uint64(span), uint64(rows[i]-first), 0)
			keep = keep<<1 | (outside ^ 1)
		}
		mask[w] &= keep
	}
}

// keepSet keeps the rows for which bit origin+step*offset of set is 1. Every row of mask
// must have its bit within set.
func keepSet[T offset](mask []uint64, src []T, origin, step int64, set []uint64) {
	var window [16]uint64
	if len(set) < len(window) {
		copy(window[:], set)
		set = window[:]
	}
	w := 0
	if len(set) <= 1<<32/64 {
		w = keepSetSIMD(mask[:len(src)/64], bytesOf(src), shiftOf[T](), origin, step, set)
	}
	for ; w < len(mask); w++ {
		var keep uint64
		rows := src[64*w:]
		for rest := mask[w]; rest != 0; rest &= rest - 1 {
			at := uint64(origin + step*int64(rows[bits.TrailingZeros64(rest)]))
			keep |= rest & -rest & -(set[at/64] >> (at % 64) & 1)
		}
		mask[w] = keep
	}
}
