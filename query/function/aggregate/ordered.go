package aggregate

import (
	"bytes"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	const anyArray, fraction, fractions = 2277, types.Float8OID, pgtype.Float8ArrayOID
	sorting := func(finish func(*orderedSet, *orderedGroup, *vector.Vector) error) constructor {
		return func(call *function.Call) (function.Accumulator, error) {
			return &orderedSet{call: call, finish: finish, values: vector.New(call.Args[len(call.Args)-1].Class())}, nil
		}
	}
	add := func(name string, result types.OID, pick percentile, args ...types.OID) {
		function.Register(&function.Function{
			Name: name, Args: args, Result: result, OrderSensitive: true, Aggregate: sorting(pick.finish), Unsorted: pick.unsorted,
		})
	}
	function.Register(&function.Function{
		Name: "mode", Args: []types.OID{function.AnyElement}, Result: function.AnyElement, OrderSensitive: true, Aggregate: sorting((*orderedSet).mode),
		Counted: &function.Function{Name: "mode", OrderSensitive: true, Aggregate: newCommonest},
	})
	add("percentile_disc", function.AnyElement, discrete, fraction, function.AnyElement)
	add("percentile_disc", anyArray, discrete, fractions, function.AnyElement)
	for value, array := range map[types.OID]types.OID{types.Float8OID: fractions, types.IntervalOID: pgtype.IntervalArrayOID} {
		add("percentile_cont", value, continuous, fraction, value)
		add("percentile_cont", array, continuous, fractions, value)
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
			g.direct = ownValue(args[0], row)
		}
		g.rows = append(g.rows, int32(s.values.Len()+row))
	}
	s.values.Append(args[len(args)-1])
	return nil
}

func (s *orderedSet) Merge(function.Accumulator, []int32, []int32) error {
	return errMergedSorted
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

// sortedRows ranks the values of one group of an orderedSet.
type sortedRows struct {
	values *vector.Vector
	rows   []int32
}

func (r sortedRows) len() int { return len(r.rows) }

func (r sortedRows) at(rank int) types.Value { return r.values.Value(int(r.rows[rank])) }

func (pick percentile) finish(s *orderedSet, g *orderedGroup, out *vector.Vector) error {
	return pick.appendTo(out, s.call, g.direct, sortedRows{s.values, g.rows})
}
