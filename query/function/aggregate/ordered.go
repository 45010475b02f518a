package aggregate

import (
	"bytes"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	const anyArray, fraction, fractions = 2277, types.Float8OID, pgtype.Float8ArrayOID
	add := func(name string, result types.OID, finish func(*orderedSet, *orderedGroup, *vector.Vector) error, args ...types.OID) {
		function.Register(&function.Function{
			Name: name, Args: args, Result: result, OrderSensitive: true,
			Aggregate: func(call *function.Call) (function.Accumulator, error) {
				return &orderedSet{call: call, finish: finish, values: vector.New(call.Args[len(args)-1].Class())}, nil
			},
		})
	}
	add("mode", function.AnyElement, (*orderedSet).mode, function.AnyElement)
	add("percentile_disc", function.AnyElement, percentiles((*orderedSet).discrete), fraction, function.AnyElement)
	add("percentile_disc", anyArray, percentiles((*orderedSet).discrete), fractions, function.AnyElement)
	for value, array := range map[types.OID]types.OID{types.Float8OID: fractions, types.IntervalOID: pgtype.IntervalArrayOID} {
		add("percentile_cont", value, percentiles((*orderedSet).continuous), fraction, value)
		add("percentile_cont", array, percentiles((*orderedSet).continuous), fractions, value)
	}
}

// orderedSet is an aggregate with WITHIN GROUP. Its rows arrive in order, and its last
// argument is their value.
type orderedSet struct {
	call   *function.Call
	finish func(*orderedSet, *orderedGroup, *vector.Vector) error
	values *vector.Vector
	groups []orderedGroup
}

type orderedGroup struct {
	direct types.Value // the first argument
	rows   []int32
}

func (s *orderedSet) Resize(n int) { s.groups = vector.Extend(s.groups, n) }

func (s *orderedSet) Size() int64 { return sizeOf(s.groups) + s.values.Size()*3/2 }

func (s *orderedSet) Update(groups []int32, args []*vector.Vector) error {
	for row, group := range groups {
		g := &s.groups[group]
		if len(g.rows) == 0 {
			g.direct = args[0].Value(row)
			g.direct.Bytes = bytes.Clone(g.direct.Bytes)
		}
		g.rows = append(g.rows, int32(s.values.Len()+row))
	}
	s.values.Append(args[len(args)-1])
	return nil
}

func (s *orderedSet) Merge(function.Accumulator, []int32, []int32) error {
	return sqlerr.New(sqlerr.InternalError, "ordered sets were merged after they were sorted")
}

func (s *orderedSet) Result(from, to int, out *vector.Vector) error {
	for group := from; group < to; group++ {
		if len(s.groups[group].rows) == 0 {
			out.AppendNull()
		} else if err := s.finish(s, &s.groups[group], out); err != nil {
			return err
		}
	}
	return nil
}

func (s *orderedSet) mode(g *orderedGroup, out *vector.Vector) error {
	keys := new(vector.Vector)
	keys.Gather(s.values, g.rows)
	canonical, err := function.EqualityKey(s.call.Args[0])
	if canonical != nil {
		values := keys
		keys = new(vector.Vector)
		err = canonical(values, keys)
	}
	if err != nil {
		return err
	}
	best, most, start := 0, 0, 0
	for i := range g.rows {
		if keys.Words[i] != keys.Words[start] && (keys.Layout == vector.Plain || !bytes.Equal(keys.Bytes(i), keys.Bytes(start))) {
			start = i
		}
		if i-start+1 > most {
			best, most = start, i-start+1
		}
	}
	out.AppendRow(s.values, int(g.rows[best]))
	return nil
}

func (s *orderedSet) discrete(rows []int32, fraction float64) (types.Value, error) {
	return s.values.Value(int(rows[max(int(math.Ceil(fraction*float64(len(rows))))-1, 0)])), nil
}

func (s *orderedSet) continuous(rows []int32, fraction float64) (types.Value, error) {
	place := fraction * float64(len(rows)-1)
	low, high, share := int(rows[int(place)]), int(rows[int(math.Ceil(place))]), place-math.Floor(place)
	if low == high {
		return s.values.Value(low), nil
	}
	if s.values.Class == types.FloatClass {
		values := s.values.Floats()
		return types.Value{Word: vector.FloatWord(values[low] + float64(share*(values[high]-values[low])))}, nil
	}
	first := types.DecodeInterval(s.values.Bytes(low))
	between, err := types.DecodeInterval(s.values.Bytes(high)).Sub(first)
	if err == nil {
		between, err = between.Mul(share)
	}
	if err == nil {
		between, err = between.Add(first)
	}
	return types.Value{Bytes: between.Encode(nil)}, err
}

// percentiles applies pick to a group's fraction, or to each of its array of them.
func percentiles(pick func(*orderedSet, []int32, float64) (types.Value, error)) func(*orderedSet, *orderedGroup, *vector.Vector) error {
	return func(s *orderedSet, g *orderedGroup, out *vector.Vector) error {
		one := func(value types.Value) (types.Value, error) {
			fraction := math.Float64frombits(uint64(value.Word))
			if fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
				return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction)
			}
			return pick(s, g.rows, fraction)
		}
		if !s.call.Args[0].IsArray() {
			value, err := one(g.direct)
			out.AppendValue(value)
			return err
		}
		var array types.Array
		err := array.Read(s.call.Args[0], g.direct.Bytes)
		for i, item := range array.Items {
			if item == nil {
				continue
			}
			value, err := types.ParseItem(types.Float8, item)
			if err == nil {
				value, err = one(value)
			}
			if err != nil {
				return err
			}
			array.Items[i] = types.AppendItem([]byte{}, s.call.Args[1], value)
		}
		out.AppendHeapTail(array.Append(out.Heap, s.call.Result))
		return err
	}
}
