package array

import (
	"cmp"
	"math"
	"slices"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// syntax describes a function that the binder calls for a form of expression.
func syntax(name string, kernel function.Kernel, traits ...function.Trait) *function.Function {
	fn := &function.Function{Name: name, Args: []types.OID{function.Any}, Variadic: true, Result: function.Any, Scalar: kernel}
	for _, trait := range traits {
		trait(fn)
	}
	return fn
}

// Construct is ARRAY[...] of elements.
var Construct = syntax("ARRAY", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
	w := start(r.Call)
	for n := range r.Args {
		w.result.Items = append(w.result.Items, w.item(r, n))
	}
	return types.AppendList(dst, r.Result, w.result.Items), nil
}), function.IsNotStrict, function.IsTotal)

// Stack is ARRAY[...] of arrays.
var Stack = syntax("ARRAY", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
	w := start(r.Call)
	for n, t := range r.Args {
		var part types.Array
		if !r.IsNull(n) {
			if err := w.args[0].Read(t, r.Bytes(n)); err != nil {
				return nil, err
			}
			part = w.args[0].Array
		}
		if n == 0 {
			w.result.Dims = append(append(w.result.Dims, types.Dimension{Lower: 1, Length: len(r.Args)}), part.Dims...)
		} else if !slices.Equal(w.result.Dims[1:], part.Dims) {
			return nil, errRagged
		}
		for _, item := range part.Items {
			w.result.Items = append(w.result.Items, w.keep(item))
		}
	}
	_, err := types.CountItems(w.result.Dims)
	return w.result.Append(dst, r.Result), err
}), function.IsNotStrict)

// keep copies an item, so that it outlasts the array that it came from.
func (w *workspace) keep(item []byte) []byte {
	if len(item) == 0 {
		return item
	}
	w.scratch = append(w.scratch, item...)
	return w.scratch[len(w.scratch)-len(item):]
}

func subscriptError(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ArraySubscriptError, format, args...)
}

var (
	errRagged       = subscriptError("multidimensional arrays must have array expressions with matching dimensions")
	errIncompatible = subscriptError("cannot concatenate incompatible arrays")
	errNotList      = sqlerr.New(sqlerr.DataException, "argument must be empty or one-dimensional array")
)

func init() {
	const list, element = "anycompatiblearray", "anycompatible"
	function.Define("|| array_append ("+list+" "+element+") "+list, building(0, extend(1)), function.IsNotStrict)
	function.Define("|| array_prepend ("+element+" "+list+") "+list, building(1, extend(0)), function.IsNotStrict)
	function.Define("|| array_cat ("+list+" "+list+") "+list, building(0, concatenate), function.IsNotStrict)
	function.Define("array_fill (anyelement _int4 _int4?) anyarray", building(1, fill), function.IsNotStrict)
}

// extend adds argument n at its own end of the array.
func extend(n int) func(*function.Row, *workspace, *argument) error {
	return func(r *function.Row, w *workspace, a *argument) error {
		d := types.Dimension{Lower: 1, Length: len(a.Items) + 1}
		if len(a.Dims) > 1 {
			return errNotList
		} else if len(a.Dims) == 1 {
			d.Lower = a.Dims[0].Lower
		}
		if n == 0 && d.Lower == math.MinInt32 {
			return function.OutOfRange(types.Int4)
		}
		w.result.Dims = append(w.result.Dims, d)
		w.result.Items = slices.Insert(append(w.result.Items, a.Items...), n*len(a.Items), w.item(r, n))
		return nil
	}
}

func concatenate(r *function.Row, w *workspace, a *argument) error {
	b, err := w.array(r, 1)
	if err != nil {
		return err
	}
	if r.IsNull(0) && r.IsNull(1) {
		return function.ErrNull
	}
	outer, inner := a.Dims, b.Dims
	if len(inner) > len(outer) {
		outer, inner = inner, outer
	}
	w.result.Dims, w.result.Items = append(w.result.Dims, outer...), append(append(w.result.Items, a.Items...), b.Items...)
	switch {
	case len(inner) == 0:
	case len(inner) == len(outer) && slices.Equal(outer[1:], inner[1:]):
		w.result.Dims[0].Length += inner[0].Length
	case slices.Equal(outer[1:], inner):
		w.result.Dims[0].Length++
	default:
		return errIncompatible
	}
	return nil
}

func fill(r *function.Row, w *workspace, lengths *argument) error {
	if r.IsNull(1) || r.Has(2) && r.IsNull(2) {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "dimension array or low bound array cannot be null")
	}
	number := func(a *argument, i int) int {
		value, _ := types.ParseItem(types.Int4, a.Items[i])
		return int(value.Word)
	}
	if err := checkDimensionList(lengths); err != nil {
		return err
	}
	for i := range lengths.Items {
		w.result.Dims = append(w.result.Dims, types.Dimension{Lower: 1, Length: number(lengths, i)})
	}
	if lowers := &w.args[0]; r.Has(2) {
		if err := cmp.Or(lowers.load(r.Args[2], r.Bytes(2)), checkDimensionList(lowers)); err != nil {
			return err
		}
		if len(lowers.Items) != len(lengths.Items) {
			return subscriptError("wrong number of array subscripts").WithDetail("Low bound array has different size than dimensions array.")
		}
		for i := range lowers.Items {
			w.result.Dims[i].Lower = number(lowers, i)
		}
	}
	count, err := types.CountItems(w.result.Dims)
	item := w.item(r, 0)
	const itemHeader = 24
	if err := cmp.Or(err, function.CheckRoom(nil, int64(count)*int64(len(item)+itemHeader))); err != nil {
		return err
	}
	for range count {
		w.result.Items = append(w.result.Items, item)
	}
	return nil
}

func checkDimensionList(a *argument) error {
	switch {
	case len(a.Dims) > 1:
		return subscriptError("wrong number of array subscripts").WithDetail("Dimension array must be one dimensional.")
	case slices.ContainsFunc(a.Items, isNull):
		return sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
	}
	return nil
}

func isNull(item []byte) bool { return item == nil }
