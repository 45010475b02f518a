package aggregate

import (
	"math"
	"math/big"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	for name, kind := range map[string]spread{
		"variance": {sample: true}, "var_samp": {sample: true}, "var_pop": {},
		"stddev": {sample: true, root: true}, "stddev_samp": {sample: true, root: true}, "stddev_pop": {root: true},
	} {
		for _, oid := range []types.OID{types.Int2OID, types.Int4OID, types.Int8OID, types.NumericOID} {
			register(name, types.NumericOID, folding(kind.exact), oid)
		}
		register(name, types.Float8OID, folding(kind.float), types.Float4OID)
		register(name, types.Float8OID, folding(kind.float), types.Float8OID)
	}
}

// spread is a variance or, with root, a standard deviation.
type spread struct{ sample, root bool }

func (s spread) divisor(count int64) int64 {
	if s.sample {
		return count - 1
	}
	return count
}

type exactMoments struct {
	count        int64
	sum, squares types.Decimal
}

func (m *exactMoments) add(_ *function.Call, args []*vector.Vector, row int) (int, error) {
	x := args[0].Decimal(row)
	return m.merge(&exactMoments{1, x, x.Mul(x)})
}

func (m *exactMoments) merge(other *exactMoments) (int, error) {
	*m = exactMoments{m.count + other.count, m.sum.Add(other.sum), m.squares.Add(other.squares)}
	return 0, nil
}

func (s spread) exact(m *exactMoments, out *vector.Vector) error {
	if s.divisor(m.count) <= 0 {
		out.AppendNull()
		return nil
	}
	count := types.ScaledDecimal(m.count, 0)
	numerator := count.Mul(m.squares).Sub(m.sum.Mul(m.sum))
	switch {
	case !m.sum.IsFinite():
		out.AppendDecimal(types.NaN())
	case numerator.Sign() <= 0:
		out.AppendDecimal(types.Decimal{})
	default:
		variance, err := numerator.Div(count.Mul(types.ScaledDecimal(s.divisor(m.count), 0)))
		if err != nil {
			return err
		}
		if s.root {
			variance = rootAtSameScale(variance)
		}
		out.AppendDecimal(variance)
	}
	return nil
}

func rootAtSameScale(d types.Decimal) types.Decimal {
	// One digit more, truncated, decides the rounding.
	shifted := new(big.Int).Mul(d.Coefficient(), types.BigPowerOfTen(d.Scale()+2))
	return types.BigDecimal(shifted.Sqrt(shifted), d.Scale()+1).Round(d.Scale())
}

// floatMoments keeps the squared distances from the mean, as Youngs and Cramer do, since
// a sum of squares would cancel.
type floatMoments struct{ count, sum, distances float64 }

func (m *floatMoments) add(_ *function.Call, args []*vector.Vector, row int) (int, error) {
	x := args[0].Floats()[row]
	one := floatMoments{count: 1, sum: x}
	if math.IsInf(x, 0) || math.IsNaN(x) {
		one.distances = math.NaN()
	}
	return m.merge(&one)
}

func (m *floatMoments) merge(other *floatMoments) (int, error) {
	next := floatMoments{m.count + other.count, m.sum + other.sum, m.distances + other.distances}
	if m.count > 0 && other.count > 0 {
		apart := m.sum/m.count - other.sum/other.count
		next.distances += m.count * other.count * apart * apart / next.count
	}
	if overflowed(next.sum, m.sum, other.sum) || overflowed(next.distances, m.sum, other.sum) {
		return 0, errFloatOverflow
	}
	*m = next
	return 0, nil
}

func (s spread) float(m *floatMoments, out *vector.Vector) error {
	divisor := s.divisor(int64(m.count))
	if divisor <= 0 {
		out.AppendNull()
		return nil
	}
	result := m.distances / float64(divisor)
	if s.root {
		result = math.Sqrt(result)
	}
	out.AppendWord(vector.FloatWord(result))
	return nil
}
