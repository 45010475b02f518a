package kernel

import "math"

// The operations of combineSIMD.
const (
	opAdd = iota
	opSub
	opMul
)

// Gather sets dst[i] = src[sel[i]].
func Gather(dst, src []int64, sel []int32) {
	p := PackedWords(src)
	p.Gather(dst, sel)
}

// Fill sets every element of dst to value.
func Fill(dst []int64, value int64) {
	dst = dst[fillSIMD(dst, value):]
	for i := range dst {
		dst[i] = value
	}
}

// MinMax returns the least and greatest of src, or zeros if it is empty.
func MinMax(src []int64) (lo, hi int64) {
	if len(src) == 0 {
		return 0, 0
	}
	lo, hi, done := minMaxSIMD(src)
	if done == 0 {
		lo, hi = src[0], src[0]
	}
	for _, x := range src[done:] {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Sum adds up src, wrapping on overflow.
func Sum(src []int64) int64 {
	sum, done := sumSIMD(src)
	if done == 0 {
		sum = 0
	}
	for _, x := range src[done:] {
		sum += x
	}
	return sum
}

// Add sets dst[i] = a[i] + b[i], wrapping on overflow. dst may be a or b.
func Add(dst, a, b []int64) {
	dst, b = dst[:len(a)], b[:len(a)]
	for i := uint(combineSIMD(dst, a, b, opAdd)); i < uint(len(a)); i++ {
		dst[i] = a[i] + b[i]
	}
}

// Sub sets dst[i] = a[i] - b[i], wrapping on overflow. dst may be a or b.
func Sub(dst, a, b []int64) {
	dst, b = dst[:len(a)], b[:len(a)]
	for i := uint(combineSIMD(dst, a, b, opSub)); i < uint(len(a)); i++ {
		dst[i] = a[i] - b[i]
	}
}

// Mul sets dst[i] = a[i] * b[i], wrapping on overflow. dst may be a or b.
func Mul(dst, a, b []int64) {
	dst, b = dst[:len(a)], b[:len(a)]
	for i := uint(combineSIMD(dst, a, b, opMul)); i < uint(len(a)); i++ {
		dst[i] = a[i] * b[i]
	}
}

// MulAdd sets dst[i] = src[i]*factor + addend, wrapping on overflow. dst may be src.
func MulAdd(dst, src []int64, factor, addend int64) { widen(dst[:len(src)], src, addend, factor) }

// SelectNonZero writes the row numbers of the non-zero elements of src to dst,
// which is at least as long as src, and returns them.
func SelectNonZero(dst []int32, src []int64) []int32 {
	dst = dst[:len(src)]
	n, row := 0, 0
	for level != levelPortable && len(src)-row >= 64 {
		var buffer [32]uint64
		mask := buffer[:min(len(buffer), (len(src)-row)/64)]
		FillMask(mask, 64*len(mask))
		keepRangeSIMD(mask, bytesOf(src[row:]), 3, 1, math.MaxUint64-1)
		n += len(SelectMask(dst[n:], mask, int32(row)))
		row += 64 * len(mask)
	}
	for ; row < len(src); row++ {
		dst[n] = int32(row)
		if src[row] != 0 {
			n++
		}
	}
	return dst[:n]
}
