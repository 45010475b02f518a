package arithmetic

import "math"

// pair is a number held as the sum of two floats, which gives it about 31 digits.
type pair struct{ high, low float64 }

// normalized is high+low, where high is the larger or is 0.
func normalized(high, low float64) pair {
	sum := high + low
	return pair{sum, low - (sum - high)}
}

func exactSum(a, b float64) pair {
	sum := a + b
	taken := sum - a
	return pair{sum, (a - (sum - taken)) + (b - taken)}
}

func exactProduct(a, b float64) pair {
	product := float64(a * b) // the conversion forbids fusing
	return pair{product, math.FMA(a, b, -product)}
}

func (a pair) plus(b pair) pair {
	sum := exactSum(a.high, b.high)
	return normalized(sum.high, sum.low+a.low+b.low)
}

func (a pair) times(b pair) pair {
	product := exactProduct(a.high, b.high)
	return normalized(product.high, product.low+(a.high*b.low+a.low*b.high))
}

func (a pair) over(b pair) pair {
	quotient := a.high / b.high
	return normalized(quotient, (math.FMA(-quotient, b.high, a.high)+a.low-quotient*b.low)/b.high)
}

func (a pair) sqrt() pair {
	root := math.Sqrt(a.high)
	return normalized(root, (math.FMA(-root, root, a.high)+a.low)/(2*root))
}

// twoTo takes the exponent of a normal float.
func twoTo(n int) float64 { return math.Float64frombits(uint64(n+1023) << 52) }

var ln2 = pair{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}

// Tables bring the argument of log or exp within 2^-9 of a known point, where a short series does.
const (
	logSteps, firstLogStep = 512, 384 // the points are i/logSteps, from 0.75 to 1.5
	expSteps               = 256      // the points are ln2 * i/expSteps
)

var logTable = func() (table [firstLogStep + 1]struct {
	inverse float64
	log     pair // of 1/inverse
}) {
	for i := range table {
		inverse := logSteps / float64(firstLogStep+i)
		z := exactSum(1, -inverse).over(exactSum(1, inverse))
		var atanh pair
		for k := 49.0; k > 0; k -= 2 {
			atanh = atanh.times(z).times(z).plus(pair{high: 2}.over(pair{high: k}))
		}
		table[i].inverse, table[i].log = inverse, atanh.times(z)
	}
	return table
}()

var expTable = func() (table [expSteps]pair) {
	for i := range table {
		x := ln2.times(pair{high: float64(i) / expSteps})
		for k := 28.0; k > 0; k-- {
			table[i] = table[i].times(x).over(pair{high: k}).plus(pair{high: 1})
		}
	}
	return table
}()

// seriesError bounds the absolute error of log, and the relative error of exp.
const seriesError = 0x1p-78

// log takes a positive number between 2^-1020 and 2^1020.
func (a pair) log() pair {
	twos := int(int64(math.Float64bits(a.high)-math.Float64bits(0.75)) >> 52)
	unit := twoTo(-twos)
	point := &logTable[int(a.high*unit*logSteps+0.5)-firstLogStep]
	near := exactProduct(a.high*unit, point.inverse)
	r := exactSum(near.high-1, near.low+a.low*unit*point.inverse)
	x, square := r.high, exactProduct(r.high, r.high)
	s := square.high
	tail := x * s * (1.0/3 - x/4 + s*(1.0/5-x*(1.0/6)+s*(1.0/7-x/8+s*(1.0/9))))
	series := normalized(x, -s/2)
	series.low += r.low*(1-x+s) - square.low/2 + tail
	whole := exactProduct(float64(twos), ln2.high)
	whole.low += float64(twos) * ln2.low
	return whole.plus(point.log).plus(series)
}

// exp returns e^a as mantissa * 2^exponent, for a of moderate size.
func (a pair) exp() (mantissa pair, exponent int) {
	steps := math.RoundToEven(a.high * (expSteps / math.Ln2))
	taken := exactProduct(steps/expSteps, ln2.high)
	r := exactSum(a.high-taken.high, a.low-taken.low-steps/expSteps*ln2.low)
	x, square := r.high, exactProduct(r.high, r.high)
	s := square.high
	tail := x * s * (1.0/6 + x*(1.0/24) + s*(1.0/120+x*(1.0/720)+s*(1.0/5040)))
	series := normalized(x, s/2)
	series.low += r.low*(1+x+s/2) + square.low/2 + tail
	point := expTable[int(steps)&(expSteps-1)]
	return point.plus(point.times(series)), int(steps) >> 8
}
