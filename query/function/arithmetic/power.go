package arithmetic

import "math"

// pair is a number held as the sum of two floats, which gives it about 31 digits.
type pair struct{ high, low float64 }

func normalized(high, low float64) pair {
	sum := high + low
	return pair{sum, low - (sum - high)}
}

func (a pair) plus(b pair) pair {
	sum := a.high + b.high
	taken := sum - a.high
	return normalized(sum, (a.high-(sum-taken))+(b.high-taken)+a.low+b.low)
}

func (a pair) times(b pair) pair {
	product := float64(a.high * b.high) // the conversion forbids fusing
	return normalized(product, math.FMA(a.high, b.high, -product)+a.high*b.low+a.low*b.high)
}

var ln2 = pair{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}

// exp returns e^a as mantissa * 2^exponent, for a of moderate size.
func (a pair) exp() (mantissa pair, exponent int) {
	const squarings = 8
	twos := math.Round(a.high / math.Ln2)
	small := a.plus(ln2.times(pair{high: -twos})).times(pair{high: 1.0 / (1 << squarings)})
	x := small.high
	tail := x * (1.0/6 + x*(1.0/24+x*(1.0/120+x*(1.0/720+x/5040))))
	mantissa = pair{high: 1}.plus(small).plus(small.times(small).times(pair{0.5, 0}.plus(pair{high: tail})))
	for range squarings {
		mantissa = mantissa.times(mantissa)
	}
	return mantissa, int(twos)
}

// power is math.Pow, rounded as well as the C library's is. Package math loses a digit for
// each in y, and misses round results such as 8^(1/3).
func power(x, y float64) float64 {
	size := math.Abs(x)
	estimate := logarithm(size)
	if y == 0 || y == 1 || y == 2 || y == 0.5 || !(math.Abs(estimate*y) < 800) || size == 1 {
		return math.Pow(x, y)
	}
	// size/e^estimate is 1 plus what the estimate lacks.
	inverse, exponent := pair{high: -estimate}.exp()
	lack := inverse.times(pair{high: math.Ldexp(size, exponent)}).plus(pair{high: -1})
	mantissa, exponent := pair{high: estimate}.plus(lack).times(pair{high: y}).exp()
	return math.Ldexp(mantissa.high, exponent) * math.Pow(math.Copysign(1, x), y)
}
