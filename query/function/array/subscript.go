package array

import (
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// Subscript takes an array and a subscript for each dimension.
var Subscript = syntax("subscript", function.Items(reading(func(r *function.Row, _ *workspace, a *argument) ([]byte, error) {
	if len(a.Dims) != len(r.Args)-1 {
		return nil, nil
	}
	at := 0
	for i, d := range a.Dims {
		index := int(r.Word(i+1)) - d.Lower
		if index < 0 || index >= d.Length {
			return nil, nil
		}
		at = at*d.Length + index
	}
	return a.Items[at], nil
})))

// Slice takes an array, and a lower and an upper bound for each of its first dimensions.
var Slice = syntax("slice", building(0, func(r *function.Row, w *workspace, a *argument) error {
	if len(r.Args)/2 > len(a.Dims) {
		return nil
	}
	var room [types.MaxDimensions]int
	skipped := room[:len(a.Dims)]
	for i, d := range a.Dims {
		lower, upper := d.Lower, d.Upper()
		if r.Has(2*i + 1) {
			lower, upper = max(lower, int(r.Word(2*i+1))), min(upper, int(r.Word(2*i+2)))
		}
		if lower > upper {
			return nil
		}
		skipped[i], w.result.Dims = lower-d.Lower, append(w.result.Dims, types.Dimension{Lower: 1, Length: upper - lower + 1})
	}
	w.result.Items = appendWindow(w.result.Items, a.Items, a.Dims, w.result.Dims, skipped)
	return nil
}))

func appendWindow(dst, items [][]byte, dims, window []types.Dimension, skipped []int) [][]byte {
	if len(dims) == 1 {
		return append(dst, items[skipped[0]:][:window[0].Length]...)
	}
	step := len(items) / dims[0].Length
	for i := range window[0].Length {
		dst = appendWindow(dst, items[(skipped[0]+i)*step:][:step], dims[1:], window[1:], skipped[1:])
	}
	return dst
}

func init() {
	for name, measure := range map[string]func(types.Dimension) int{
		"array_lower": func(d types.Dimension) int { return d.Lower }, "array_upper": types.Dimension.Upper,
		"array_length": func(d types.Dimension) int { return d.Length },
	} {
		function.Define(name+" (anyarray int4) int4", function.Words(reading(func(r *function.Row, _ *workspace, a *argument) (int64, error) {
			if n := int(r.Word(1)); 1 <= n && n <= len(a.Dims) {
				return int64(measure(a.Dims[n-1])), nil
			}
			return 0, function.ErrNull
		})))
	}
	function.Define("cardinality (anyarray) int4", function.Words(reading(func(_ *function.Row, _ *workspace, a *argument) (int64, error) {
		return int64(len(a.Items)), nil
	})))
	function.Define("array_ndims (anyarray) int4", function.Words(reading(func(_ *function.Row, _ *workspace, a *argument) (int64, error) {
		if len(a.Dims) == 0 {
			return 0, function.ErrNull
		}
		return int64(len(a.Dims)), nil
	})))
	function.Define("array_dims (anyarray) text", function.Items(reading(func(_ *function.Row, w *workspace, a *argument) ([]byte, error) {
		if len(a.Dims) == 0 {
			return nil, nil
		}
		w.scratch = types.AppendDimensions(w.scratch, a.Dims)
		return w.scratch, nil
	})))
	function.DefineSet("unnest (anyarray) anyelement", unnest)
	function.DefineSet("generate_subscripts (anyarray int4 bool?) int4", generateSubscripts)
	function.DefineTable("information_schema._pg_expandarray (anyarray) x:anyelement n:int4", expandArray)
}

func unnest(call *function.Call, args []types.Value) (func(*vector.Vector, int) error, error) {
	s := function.StateOf[struct {
		types.Array
		function.ItemSet
	}](call)
	err := s.Read(call.Args[0], args[0].Bytes)
	return s.Start(call.Args[0].Element(), s.Items), err
}

func generateSubscripts(call *function.Call, args []types.Value) (func(*vector.Vector, int) error, error) {
	s := function.StateOf[struct {
		types.Array
		at, step, left int
		next           func(*vector.Vector, int) error
	}](call)
	err := s.Read(call.Args[0], args[0].Bytes)
	if s.left = 0; args[1].Word >= 1 && int(args[1].Word) <= len(s.Dims) {
		d := s.Dims[args[1].Word-1]
		if s.at, s.step, s.left = d.Lower, 1, d.Length; len(args) > 2 && args[2].Word != 0 {
			s.at, s.step = d.Upper(), -1
		}
	}
	if s.next == nil {
		s.next = func(out *vector.Vector, limit int) error {
			for range min(limit, s.left) {
				out.AppendWord(int64(s.at))
				s.at, s.left = s.at+s.step, s.left-1
			}
			return nil
		}
	}
	return s.next, err
}

func expandArray(call *function.Call, args []types.Value) (func([]*vector.Vector, int) error, error) {
	next, err := unnest(call, args)
	count := int64(0)
	return func(out []*vector.Vector, limit int) error {
		err := next(out[0], limit)
		for out[1].Len() < out[0].Len() {
			count++
			out[1].AppendWord(count)
		}
		return err
	}, err
}
