package array

import (
	"slices"
	"sync"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

var spreads sync.Map

// Spread returns fn as VARIADIC calls it: the elements of the last argument are fn's last
// arguments. A NULL array gives NULL.
func Spread(fn *function.Function) *function.Function {
	spread := syntax(fn.Name, func(call *function.Call, args []*vector.Vector, out *vector.Vector) error {
		s := function.StateOf[spreader](call)
		s.fn, s.call, s.args, s.out = fn, call, args, out
		return s.run()
	}, function.IsNotStrict)
	spread.Volatility = fn.Volatility
	known, _ := spreads.LoadOrStore(fn, spread)
	return known.(*function.Function)
}

// spreader calls a function once for each run of rows whose arrays are as long.
type spreader struct {
	fn   *function.Function
	call *function.Call
	args []*vector.Vector
	out  *vector.Vector

	array    types.Array
	rows     []int32
	elements []*vector.Vector
	count    int // of the elements in each pending row
	calls    map[int]*function.Call
	fixed    vector.Scratch
	passed   []*vector.Vector
	results  vector.Vector
}

func (s *spreader) run() error {
	last := len(s.args) - 1
	element := s.call.Args[last].Element()
	for row := range s.call.Rows {
		null := s.args[last].IsNull(row)
		if !null {
			if err := s.array.Read(s.call.Args[last], s.args[last].Bytes(row)); err != nil {
				return err
			}
			null = !s.fn.SeesNulls && (slices.ContainsFunc(s.array.Items, isNull) ||
				slices.ContainsFunc(s.args, func(v *vector.Vector) bool { return v.IsNull(row) }))
		}
		if null || len(s.array.Items) != s.count {
			if err := s.flush(element); err != nil {
				return err
			}
		}
		if null {
			s.out.AppendNull()
			continue
		}
		s.rows, s.count = append(s.rows, int32(row)), len(s.array.Items)
		for i, item := range s.array.Items {
			if i == len(s.elements) {
				s.elements = append(s.elements, vector.New(element.Class()))
			}
			if err := s.elements[i].AppendItem(element, item); err != nil {
				return err
			}
		}
	}
	return s.flush(element)
}

func (s *spreader) flush(element types.Type) error {
	if len(s.rows) == 0 {
		return nil
	}
	last, inner := len(s.args)-1, s.calls[s.count]
	if inner == nil {
		args := slices.Concat(s.call.Args[:last], slices.Repeat([]types.Type{element}, s.count))
		if inner = (&function.Call{Session: s.call.Session, Args: args, Result: s.call.Result}); s.calls == nil {
			s.calls = map[int]*function.Call{}
		}
		s.calls[s.count] = inner
	}
	inner.Rows = len(s.rows)
	s.results.Reset(s.out.Class)
	s.passed = append(append(s.passed[:0], s.fixed.Gather(s.args[:last], s.rows).Columns...), s.elements[:s.count]...)
	if err := s.fn.Scalar(inner, s.passed, &s.results); err != nil {
		return err
	}
	s.out.Append(&s.results)
	for _, v := range s.elements[:s.count] {
		v.Reset(element.Class())
	}
	s.rows = s.rows[:0]
	return function.CheckRoom(s.out.Heap, 0)
}
