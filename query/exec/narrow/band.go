package narrow

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// bound is a comparison between the two sides.
type bound struct {
	built, probe plan.Expr
	of           plan.Expr // built, before any cast
}

// band indexes each group for start <= some value and end >= another, of which one may be
// missing. It sorts the rows by start, and notes the greatest end so far. So it serves points
// sought by intervals, intervals sought by points, and overlaps.
type band struct {
	*Join
	start, end *bound
	trims      bool    // the bounds are all the conditions, and are in the order of Nearest
	entries    []entry // parallel to Groups.Rows
	rows       []int32 // of the entries
}

type entry struct {
	start, end int64
	row        int32
}

const entryBytes = 28

func newBand(j *Join) *Index {
	var starts, ends []*bound
	for _, e := range j.Conditions {
		call, built, probe, ok := j.sides(e)
		if !ok || !slices.Contains([]string{"<", "<=", ">", ">="}, call.Fn.Name) {
			continue
		}
		switch b := newBound(built, probe); {
		case b == nil:
		case (call.Fn.Name[0] == '<') == (built == call.Args[0]):
			starts = append(starts, b)
		default:
			ends = append(ends, b)
		}
	}
	b := &band{Join: j, start: cmp.Or(starts...), end: cmp.Or(ends...)}
	for _, start := range starts {
		for _, end := range ends {
			if plan.Equal(start.built, end.built) || plan.Equal(start.probe, end.probe) {
				b.start, b.end = start, end
			}
		}
	}
	if b.start == nil && b.end == nil {
		return nil
	}
	if j.Nearest != nil {
		used := slices.DeleteFunc([]*bound{b.start, b.end}, func(by *bound) bool { return by == nil || !plan.Equal(by.of, j.Nearest.By) })
		b.trims = len(used) == len(j.Conditions) && plan.Equal(used[0].built, used[len(used)-1].built)
	}
	probes := []plan.Expr{cmp.Or(b.start, b.end).probe, cmp.Or(b.end, b.start).probe}
	return &Index{Rest: j.Conditions, join: j, probes: probes, pairCost: 1, newSearch: sync.OnceValues(b.build)}
}

// widening lists the types that are compared as the later of the two.
var widening = []types.OID{types.DateOID, types.TimestampOID, types.TimestamptzOID}

// newBound returns nil unless the two sides have, or can be given, ranks that compare.
func newBound(built, probe plan.Expr) *bound {
	b, from, to := &bound{built, probe, built}, built.Type(), probe.Type()
	narrower, i, j := &b.built, slices.Index(widening, from.OID), slices.Index(widening, to.OID)
	switch {
	case from.Class() == types.BytesClass || from.Class() != to.Class():
		return nil
	case from.OID == to.OID || from.Category() == 'N' && to.Category() == 'N':
		return b
	case min(i, j) < 0:
		return nil
	case i > j:
		narrower, from, to = &b.probe, to, from
	}
	cast, _, _ := function.Cast(from, to)
	*narrower = &plan.Call{Fn: cast, Args: []plan.Expr{*narrower}, T: types.Of(to.OID)}
	return b
}

// rank maps a value that is not NULL to an integer. A greater value never has a lesser one.
func rank(v *vector.Vector, row int) int64 {
	var x float64
	switch v.Class {
	case types.IntClass:
		return v.Value(row).Word
	case types.FloatClass:
		x = math.Float64frombits(uint64(v.Value(row).Word))
	default:
		x = v.Decimal(row).Float64()
	}
	switch magnitude := int64(math.Float64bits(math.Abs(x))); {
	case math.IsNaN(x):
		return math.MaxInt64
	case x < 0:
		return -magnitude
	default:
		return magnitude
	}
}

func (b *band) ranks(of *bound, null int64) ([]int64, error) {
	ranks := make([]int64, b.Rows.Rows)
	return ranks, b.eachBuilt(of.built, func(first int, values *vector.Vector) error {
		for i := range values.Len() {
			if ranks[first+i] = null; !values.IsNull(i) {
				ranks[first+i] = rank(values, i)
			}
		}
		return b.Hold(int64(values.Len()) * entryBytes / 2)
	})
}

func (b *band) build() (func() search, error) {
	ends, err := b.ranks(cmp.Or(b.end, b.start), math.MinInt64)
	starts := ends
	if err == nil && b.start != nil {
		starts, err = b.ranks(b.start, math.MaxInt64)
	}
	if err != nil {
		return nil, err
	}
	for _, row := range b.Groups.Rows {
		b.entries = append(b.entries, entry{starts[row], ends[row], row})
	}
	for group := range b.Groups.Groups() {
		entries, reach := b.entries[b.Groups.Starts[group]:b.Groups.Starts[group+1]], int64(math.MinInt64)
		slices.SortFunc(entries, func(x, y entry) int { return cmp.Or(cmp.Compare(x.start, y.start), cmp.Compare(x.row, y.row)) })
		for i, e := range entries {
			reach = max(reach, e.end)
			entries[i].end, b.rows = reach, append(b.rows, e.row)
		}
	}
	return func() search { return &bandSearch{band: b} }, nil
}

type bandSearch struct {
	band      *band
	high, low *vector.Vector
}

func (s *bandSearch) start(probes []*vector.Vector) error {
	s.high, s.low = probes[0], probes[1]
	return nil
}

func (s *bandSearch) candidates(row int, group int32) []int32 {
	if s.high.IsNull(row) || s.low.IsNull(row) {
		return nil
	}
	b := s.band
	from, to := int(b.Groups.Starts[group]), int(b.Groups.Starts[group+1])
	high, low := int64(math.MaxInt64), int64(math.MinInt64)
	if b.start != nil {
		high = rank(s.high, row)
		to = from + sort.Search(to-from, func(i int) bool { return b.entries[from+i].start > high })
	}
	if b.end != nil {
		low = rank(s.low, row)
		from += sort.Search(to-from, func(i int) bool { return b.entries[from+i].end >= low })
	}
	switch {
	case !b.trims:
	case b.Nearest.Descending:
		from = to - b.nearest(to-from, high, func(i int) int64 { return b.entries[to-1-i].start })
	default:
		to = from + b.nearest(to-from, low, func(i int) int64 { return b.entries[from+i].start })
	}
	return b.rows[from:to]
}

// nearest returns how many of n candidates can matter. Those at the bound itself may not match, so they do not count.
func (b *band) nearest(n int, bound int64, rankAt func(int) int64) int {
	taken := sort.Search(n, func(i int) bool { return rankAt(i) != bound }) + b.Nearest.Rows
	if taken >= n {
		return n
	}
	return taken + sort.Search(n-taken, func(i int) bool { return rankAt(taken+i) != rankAt(taken-1) })
}
