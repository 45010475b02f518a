package kernel

// Gather sets dst[i] = src[sel[i]].
func Gather(dst, src []int64, sel []int32) {
	dst = dst[:len(sel)]
	for i, row := range sel {
		dst[i] = src[row]
	}
}

// Fill sets every element of dst to value.
func Fill(dst []int64, value int64) {
	for i := range dst {
		dst[i] = value
	}
}

// MinMax returns the least and greatest of src, or zeros if it is empty.
func MinMax(src []int64) (lo, hi int64) {
	if len(src) == 0 {
		return 0, 0
	}
	lo, hi = src[0], src[0]
	for _, x := range src {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Sum adds up src, wrapping on overflow.
func Sum(src []int64) (sum int64) {
	for _, x := range src {
		sum += x
	}
	return sum
}

// Add sets dst[i] = a[i] + b[i], wrapping on overflow. dst may be a or b.
func Add(dst, a, b []int64) {
	dst, b = dst[:len(a)], b[:len(a)]
	for i, x := range a {
		dst[i] = x + b[i]
	}
}

// Sub sets dst[i] = a[i] - b[i], wrapping on overflow. dst may be a or b.
func Sub(dst, a, b []int64) {
	dst, b = dst[:len(a)], b[:len(a)]
	for i, x := range a {
		dst[i] = x - b[i]
	}
}

// Mul sets dst[i] = a[i] * b[i], wrapping on overflow. dst may be a or b.
func Mul(dst, a, b []int64) {
	dst, b = dst[:len(a)], b[:len(a)]
	for i, x := range a {
		dst[i] = x * b[i]
	}
}

// MulAdd sets dst[i] = src[i]*factor + addend, wrapping on overflow. dst may be src.
func MulAdd(dst, src []int64, factor, addend int64) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = x*factor + addend
	}
}

// SelectNonZero writes the row numbers of the non-zero elements of src to dst,
// which is at least as long as src, and returns them.
func SelectNonZero(dst []int32, src []int64) []int32 {
	dst = dst[:len(src)]
	n := 0
	for i, x := range src {
		dst[n] = int32(i)
		if x != 0 {
			n++
		}
	}
	return dst[:n]
}
