package arithmetic

import (
	"math"

	"pilaster/internal/sqlerr"
	"pilaster/query/function"
)

const radiansPerDegree = math.Pi / 180

func init() {
	const finite = math.MaxFloat64
	define := func(name string, lo, hi float64, f func(float64) float64) {
		function.Define(name+" (float8) float8", partialFloat(func(x float64) (float64, error) {
			if x < lo || x > hi {
				return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")
			}
			return f(x), nil
		}))
	}
	define("sin", -finite, finite, math.Sin)
	define("cos", -finite, finite, math.Cos)
	define("tan", -finite, finite, math.Tan)
	define("cot", -finite, finite, func(x float64) float64 { return 1 / math.Tan(x) })
	define("asin", -1, 1, math.Asin)
	define("acos", -1, 1, arcCosine)
	define("acosh", 1, math.Inf(1), math.Acosh)
	define("atanh", -1, 1, math.Atanh)

	// The functions of degrees are exact where the result is a round number.
	define("sind", -finite, finite, func(x float64) float64 { sin, _ := sinCosDegrees(x); return sin })
	define("cosd", -finite, finite, func(x float64) float64 { _, cos := sinCosDegrees(x); return cos })
	define("tand", -finite, finite, func(x float64) float64 { return ratio(sinCosDegrees(x)) })
	define("cotd", -finite, finite, func(x float64) float64 { sin, cos := sinCosDegrees(x); return ratio(cos, sin) })
	define("asind", -1, 1, arcSineDegrees)
	define("acosd", -1, 1, func(x float64) float64 {
		if x > 0.5 {
			return arcCosine(x) / arcCosine(0.5) * 60
		}
		return 90 - arcSineDegrees(x)
	})
	define("atand", math.Inf(-1), math.Inf(1), func(x float64) float64 { return inDegrees(math.Atan(x)) })
	function.Define("atan2 (float8 float8) float8", function.Floats(func(r *function.Row) (float64, error) {
		return math.Atan2(r.Float(0), r.Float(1)), nil
	}), function.IsTotal)
	function.Define("atan2d (float8 float8) float8", function.Floats(func(r *function.Row) (float64, error) {
		return inDegrees(math.Atan2(r.Float(0), r.Float(1))), nil
	}), function.IsTotal)
}

func inDegrees(radians float64) float64 { return radians / math.Atan(1) * 45 }

// arcCosine is math.Acos without its loss of digits near 1.
func arcCosine(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

func arcSineDegrees(x float64) float64 {
	if math.Abs(x) <= 0.5 {
		return math.Asin(x) / math.Asin(0.5) * 30
	}
	return math.Copysign(90-arcCosine(math.Abs(x))/arcCosine(0.5)*60, x)
}

var sinThirty, cosSixty = math.Sin(30 * radiansPerDegree), math.Cos(60 * radiansPerDegree)

// quadrantSine takes 0 to 90 degrees.
func quadrantSine(x float64) float64 {
	if x <= 30 {
		return math.Sin(x*radiansPerDegree) / sinThirty / 2
	}
	return 1 - (1-math.Cos((90-x)*radiansPerDegree))/(1-cosSixty)/2
}

func sinCosDegrees(x float64) (sin, cos float64) {
	if sin, cos = 1, 1; math.Abs(x) < 1<<52 {
		whole := math.Trunc(x) // math.Mod takes a step for each bit
		x = math.Copysign(float64(int64(whole)%360)+(x-whole), x)
	} else {
		x = math.Mod(x, 360)
	}
	if x < 0 {
		x, sin = -x, -sin
	}
	if x > 180 {
		x, sin = 360-x, -sin
	}
	if x > 90 {
		x, cos = 180-x, -cos
	}
	return sin * quadrantSine(x), cos * quadrantSine(90-x)
}

// ratio returns a/b, but never -0.
func ratio(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return a / b
}
