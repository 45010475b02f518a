package aggregate

import (
	"math"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	register("regr_count", types.Int8OID, func(*function.Call) (function.Accumulator, error) { return new(counter), nil },
		types.Float8OID, types.Float8OID)
	// Each gives a value, and whether it has one, for at least one pair.
	for name, formula := range map[string]func(*pairMoments) (float64, bool){
		"regr_sxx":   func(m *pairMoments) (float64, bool) { return m.x.distances, true },
		"regr_syy":   func(m *pairMoments) (float64, bool) { return m.y.distances, true },
		"regr_sxy":   func(m *pairMoments) (float64, bool) { return m.products, true },
		"regr_avgx":  func(m *pairMoments) (float64, bool) { return m.x.sum / m.x.count, true },
		"regr_avgy":  func(m *pairMoments) (float64, bool) { return m.y.sum / m.y.count, true },
		"covar_pop":  func(m *pairMoments) (float64, bool) { return m.products / m.x.count, true },
		"covar_samp": func(m *pairMoments) (float64, bool) { return m.products / (m.x.count - 1), m.x.count > 1 },
		"regr_slope": func(m *pairMoments) (float64, bool) { return m.products / m.x.distances, m.x.distances != 0 },
		"regr_intercept": func(m *pairMoments) (float64, bool) {
			return (m.y.sum - m.x.sum*m.products/m.x.distances) / m.x.count, m.x.distances != 0
		},
		"corr": func(m *pairMoments) (float64, bool) {
			return m.products / math.Sqrt(m.x.distances*m.y.distances), m.x.distances != 0 && m.y.distances != 0
		},
		"regr_r2": func(m *pairMoments) (float64, bool) {
			if m.y.distances == 0 {
				return 1, m.x.distances != 0
			}
			return m.products * m.products / (m.x.distances * m.y.distances), m.x.distances != 0
		},
	} {
		register(name, types.Float8OID, foldingFast(addFinitePairs, func(m *pairMoments, out *vector.Vector) error {
			value, ok := formula(m)
			out.AppendValue(types.Value{Null: !ok || m.x.count == 0, Word: vector.FloatWord(value)})
			return nil
		}), types.Float8OID, types.Float8OID)
	}
}

// pairMoments adds to those of each argument the products of their distances from the means.
type pairMoments struct {
	y, x     floatMoments
	products float64
}

func (m *pairMoments) add(_ *function.Call, args []*vector.Vector, row int) (int, error) {
	one := pairMoments{y: momentsOf(args[0].Floats()[row]), x: momentsOf(args[1].Floats()[row])}
	one.products = one.x.distances + one.y.distances // 0, or NaN
	return m.merge(&one)
}

func addFinitePairs(states []pairMoments, groups []int32, args []*vector.Vector, row int) int {
	for ys, xs := args[0].Floats(), args[1].Floats(); row < len(groups); row++ {
		m := &states[groups[row]]
		weight := m.x.count * (m.x.count + 1)
		y, yApart := m.y.with(ys[row], weight)
		x, xApart := m.x.with(xs[row], weight)
		if !isFinite(y.distances + y.sum + x.distances + x.sum) {
			break
		}
		m.y, m.x, m.products = y, x, m.products+xApart*yApart/weight
	}
	return row
}

func (m *pairMoments) merge(other *pairMoments) (int, error) {
	if m.products += other.products; m.x.count > 0 && other.x.count > 0 {
		m.products += m.x.apart(&other.x) * m.y.apart(&other.y) / m.x.weight(&other.x)
	}
	if _, err := m.x.merge(&other.x); err != nil {
		return 0, err
	}
	return m.y.merge(&other.y)
}
