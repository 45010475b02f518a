package aggregate

import (
	"math"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	for _, oid := range []types.OID{types.Float4OID, types.Float8OID} {
		register("sum", oid, func(*function.Call) (function.Accumulator, error) {
			return &floatSum{single: oid == types.Float4OID}, nil
		}, oid)
	}
}

var errFloatOverflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")

// overflowed reports whether finite operands gave an infinite result.
func overflowed(result, a, b float64) bool {
	return math.IsInf(result, 0) && !math.IsInf(a, 0) && !math.IsInf(b, 0)
}

type floatSum struct {
	presence
	// negated holds minus each sum, so that the zero it starts from is -0, the identity of +.
	negated []float64
	single  bool // the result is a float4
}

func (s *floatSum) Resize(n int) {
	s.resize(n)
	s.negated = vector.Extend(s.negated, n)
}

func (s *floatSum) Size() int64 { return sizeOf(s.seen) + sizeOf(s.negated) }

func (s *floatSum) Update(groups []int32, args []*vector.Vector) error {
	s.note(groups)
	negated, values := s.negated, args[0].Floats()[:len(groups)]
	if len(negated) == 1 {
		total := -negated[0]
		for _, value := range values {
			total += value
		}
		if math.Abs(total) <= math.MaxFloat64 {
			negated[0] = -total
			return nil
		}
	}
	for row, group := range groups {
		sum := values[row] - negated[group]
		if math.Abs(sum) > math.MaxFloat64 && overflowed(sum, values[row], negated[group]) {
			return errFloatOverflow
		}
		negated[group] = -sum
	}
	return nil
}

func (s *floatSum) Merge(other function.Accumulator, from, to []int32) error {
	source := other.(*floatSum)
	for i, group := range from {
		sum := -source.negated[group] - s.negated[to[i]]
		if overflowed(sum, source.negated[group], s.negated[to[i]]) {
			return errFloatOverflow
		}
		s.negated[to[i]], s.seen[to[i]] = -sum, s.seen[to[i]] || source.seen[group]
	}
	return nil
}

func (s *floatSum) Result(from, to int, out *vector.Vector) error {
	for _, negated := range s.negated[from:to] {
		sum := -negated
		if s.single {
			if sum = float64(float32(sum)); overflowed(sum, negated, 0) {
				return errFloatOverflow
			}
		}
		out.AppendWord(vector.FloatWord(sum))
	}
	s.markNulls(from, out)
	return nil
}
