package arithmetic

import "math"

// power is math.Pow, rounded as well as the C library's is. Package math loses a digit for
// each in y, and misses round results such as 8^(1/3).
func power(x, y float64) float64 {
	size := math.Abs(x)
	var log pair
	switch {
	case y == 2:
		return x * x
	case y == 0 || y == 1 || y == 0.5 || size == 0 || size == 1 || !(size <= math.MaxFloat64):
		return math.Pow(x, y)
	case size > 0x1p-1000 && size < 0x1p1000:
		log = pair{high: size}.log()
	default:
		fraction, twos := math.Frexp(size)
		log = pair{high: fraction}.log().plus(ln2.times(pair{high: float64(twos)}))
	}
	if !(math.Abs(log.high*y) < 800) {
		return math.Pow(x, y)
	}
	mantissa, exponent := log.times(pair{high: y}).exp()
	if x < 0 && math.Trunc(y/2) != y/2 {
		mantissa.high = -mantissa.high
	}
	// Either half of the exponent is in range, even if the result is not.
	return mantissa.high * twoTo(exponent/2) * twoTo(exponent-exponent/2)
}
