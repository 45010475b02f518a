package exec

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// expander runs an Expand on one worker.
type expander struct {
	run     *run
	sets    []expandedSet
	carried int   // how many of the input's columns are passed on; the arguments follow
	layout  []int // of the requested columns, among those, the sets and the ordinality

	origins  []int32 // the input row of each pending output row
	ordinals vector.Vector
	repeated vector.Scratch
}

type expandedSet struct {
	fn      *function.Function
	call    *function.Call
	values  []types.Value
	pending []*vector.Vector // one for each column

	// One of these is set until the set has ended.
	next     func(out *vector.Vector, limit int) error
	nextRows func(out []*vector.Vector, limit int) error
}

func (r *run) expand(n *plan.Expand, req request, out consumer) error {
	defined := columnList(plan.Defined(n))
	_, carried := columnList(req.columns).split(defined)
	exprs := carried.refs()
	for _, item := range n.Calls {
		exprs = append(exprs, item.Expr.(*plan.Call).Args...)
	}
	return r.produceValues(n.Input, exprs, request{filters: req.filters}, newLocal(r, func() (*expander, error) {
		x := &expander{run: r, carried: len(carried), layout: carried.with(defined...).positions(req.columns)}
		for _, item := range n.Calls {
			call := item.Expr.(*plan.Call)
			if call.Fn != function.NextColumn {
				x.sets = append(x.sets, expandedSet{fn: call.Fn, call: eval.NewScalarCall(call, r.Session)})
			}
			set := &x.sets[len(x.sets)-1]
			set.pending = append(set.pending, vector.New(item.Column.Type.Class()))
		}
		x.reset()
		return x, nil
	}).consumer(func(x *expander, worker int, batch *vector.Batch) error {
		for row := range batch.Rows {
			if err := x.expandRow(worker, batch, row, out); err != nil {
				return err
			}
		}
		return x.flush(worker, batch, out)
	}))
}

func (x *expander) reset() {
	x.origins = x.origins[:0]
	x.ordinals.Reset(types.IntClass)
	for i := range x.sets {
		for _, v := range x.sets[i].pending {
			v.Reset(v.Class)
		}
	}
}

func (x *expander) expandRow(worker int, batch *vector.Batch, row int, out consumer) error {
	args := batch.Columns[x.carried:]
	for i := range x.sets {
		set := &x.sets[i]
		if err := set.start(args[:len(set.call.Args)], row); err != nil {
			return err
		}
		args = args[len(set.call.Args):]
	}
	for ordinal := int64(1); ; {
		added, err := x.advance()
		if added == 0 {
			return err
		}
		for range added {
			x.origins = append(x.origins, int32(row))
			x.ordinals.AppendWord(ordinal)
			ordinal++
		}
		if len(x.origins) == vector.BatchRows {
			if err := x.flush(worker, batch, out); err != nil {
				return err
			}
		}
	}
}

func (s *expandedSet) start(args []*vector.Vector, row int) (err error) {
	s.values, s.next, s.nextRows, s.call.Rows = s.values[:0], nil, nil, 1
	for _, arg := range args {
		if s.values = append(s.values, arg.Value(row)); arg.IsNull(row) && !s.fn.SeesNulls {
			return nil
		}
	}
	if s.fn.Table != nil {
		s.nextRows, err = s.fn.Table(s.call, s.values)
	} else {
		s.next, err = s.fn.Set(s.call, s.values)
	}
	return err
}

// fill takes values until the set ends or the pending batch is full.
func (s *expandedSet) fill() (err error) {
	for first := s.pending[0]; (s.next != nil || s.nextRows != nil) && first.Len() < vector.BatchRows && err == nil; {
		before := first.Len()
		if s.next != nil {
			err = s.next(first, vector.BatchRows-before)
		} else {
			last := len(s.pending) - 1
			err = s.nextRows(s.pending[:last], vector.BatchRows-before)
			for range first.Len() - before {
				s.pending[last].AppendWord(1)
			}
		}
		if first.Len() == before {
			s.next, s.nextRows = nil, nil
		}
	}
	return err
}

// advance fills the pending batch from every set, and returns the rows that it gained.
func (x *expander) advance() (added int, err error) {
	start := len(x.origins)
	for i := range x.sets {
		set := &x.sets[i]
		if err := set.fill(); err != nil {
			return 0, err
		}
		added = max(added, set.pending[0].Len()-start)
	}
	for i := range x.sets {
		for _, v := range x.sets[i].pending {
			for v.Len() < start+added {
				v.AppendNull()
			}
		}
	}
	return added, nil
}

func (x *expander) flush(worker int, batch *vector.Batch, out consumer) error {
	if err := x.run.check(); err != nil || len(x.origins) == 0 {
		return err
	}
	defer x.reset()
	columns := slices.Clip(x.repeated.Gather(batch.Columns[:x.carried], x.origins).Columns)
	for i := range x.sets {
		columns = append(columns, x.sets[i].pending...)
	}
	return out(worker, &vector.Batch{Rows: len(x.origins), Columns: pick(append(columns, &x.ordinals), x.layout)})
}
