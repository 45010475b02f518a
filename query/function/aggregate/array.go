package aggregate

import (
	"slices"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	for arg, create := range map[types.OID]constructor{
		function.AnyNonArray: folding((*elementList).result), function.AnyArray: folding((*arrayStack).result),
	} {
		function.Register(&function.Function{
			Name: "array_agg", Args: []types.OID{arg}, Result: function.AnyArray, SeesNulls: true, OrderSensitive: true, Aggregate: create,
		})
	}
	for _, oid := range []types.OID{function.AnyArray, types.RecordOID, types.ObjectIDOID} {
		register("min", oid, newExtreme(least), oid)
		register("max", oid, newExtreme(greatest), oid)
	}
}

// elementList is what stands between an array's braces, with a delimiter before each element.
type elementList struct{ text []byte }

func (l *elementList) add(call *function.Call, args []*vector.Vector, row int) (int, error) {
	scratch, delimiter := function.StateOf[[]byte](call), call.Result.Delimiter()
	*scratch = (*scratch)[:0]
	return l.become(types.AppendElement(append(l.text, delimiter), args[0].Item(call.Args[0], row, scratch), delimiter))
}

func (l *elementList) merge(other *elementList) (int, error) {
	return l.become(append(l.text, other.text...))
}

func (l *elementList) become(text []byte) (grown int, err error) {
	grown, l.text = cap(text)-cap(l.text), text
	if len(text) > maxValueBytes {
		return grown, sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", maxValueBytes)
	}
	return grown, nil
}

func (l *elementList) result(out *vector.Vector) error {
	l.finish(nil, out)
	return nil
}

func (l *elementList) finish(dims []types.Dimension, out *vector.Vector) {
	if len(l.text) == 0 {
		out.AppendNull()
		return
	}
	out.AppendHeapTail(append(append(append(types.AppendBounds(out.Heap, dims), '{'), l.text[1:]...), '}'))
}

// arrayStack gathers arrays of one shape into one with another dimension.
type arrayStack struct {
	list  elementList
	dims  []types.Dimension // of each
	count int
}

func (s *arrayStack) add(call *function.Call, args []*vector.Vector, row int) (int, error) {
	if args[0].IsNull(row) {
		return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "cannot accumulate null arrays")
	}
	a := function.StateOf[types.Array](call)
	if err := a.Read(call.Args[0], args[0].Bytes(row)); err != nil {
		return 0, err
	}
	if len(a.Dims) == 0 && s.count == 0 {
		return 0, sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate empty arrays")
	}
	if err := s.admit(a.Dims, 1); err != nil {
		return 0, err
	}
	return s.list.become(a.AppendContents(append(s.list.text, call.Result.Delimiter()), call.Result))
}

func (s *arrayStack) merge(other *arrayStack) (int, error) {
	if other.count == 0 {
		return 0, nil
	}
	if err := s.admit(other.dims, other.count); err != nil {
		return 0, err
	}
	return s.list.merge(&other.list)
}

func (s *arrayStack) admit(dims []types.Dimension, count int) error {
	switch {
	case len(dims) == types.MaxDimensions:
		return types.ErrTooManyDimensions
	case s.count == 0:
		s.dims = slices.Clone(dims)
	case !slices.Equal(s.dims, dims):
		return sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate arrays of different dimensionality")
	}
	s.count += count
	return nil
}

func (s *arrayStack) result(out *vector.Vector) error {
	s.list.finish(append([]types.Dimension{{Lower: 1, Length: s.count}}, s.dims...), out)
	return nil
}
