package array

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

func init() {
	function.Define("array_reverse (anyarray) anyarray", reordering(0, func(_ *function.Row, _ *workspace, order []int) ([]int, error) {
		slices.Reverse(order)
		return order, nil
	}))
	function.Define("array_sort (anyarray bool? bool?) anyarray", reordering(0, sortParts))
	function.Define("array_shuffle (anyarray) anyarray", reordering(0, sample), function.IsVolatile)
	function.Define("array_sample (anyarray int4) anyarray", reordering(1, sample), function.IsVolatile)
	function.Define("trim_array (anyarray int4) anyarray", reordering(types.MaxDimensions, func(r *function.Row, _ *workspace, order []int) ([]int, error) {
		n := int(r.Word(1))
		if n < 0 || n > len(order) {
			return nil, sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", len(order))
		}
		return order[:len(order)-n], nil
	}))
}

// reordering makes a kernel that chooses among the parts of an array's first dimension.
// The first so many dimensions of its result count from 1.
func reordering(renumbered int, choose func(r *function.Row, w *workspace, order []int) ([]int, error)) function.Kernel {
	return building(0, func(r *function.Row, w *workspace, a *argument) error {
		w.order = w.order[:0]
		for i := 0; len(a.Dims) > 0 && i < a.Dims[0].Length; i++ {
			w.order = append(w.order, i)
		}
		order, err := choose(r, w, w.order)
		if err != nil || len(order) == 0 {
			return err
		}
		step := len(a.Items) / a.Dims[0].Length
		for _, i := range order {
			w.result.Items = append(w.result.Items, a.Items[i*step:][:step]...)
		}
		for i, d := range a.Dims {
			if i < renumbered {
				d.Lower = 1
			}
			w.result.Dims = append(w.result.Dims, d)
		}
		w.result.Dims[0].Length = len(order)
		return nil
	})
}

func sample(r *function.Row, _ *workspace, order []int) ([]int, error) {
	n := int(r.WordOr(1, int64(len(order))))
	if n < 0 || n > len(order) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "sample size must be between 0 and %d", len(order))
	}
	rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order[:n], nil
}

func sortParts(r *function.Row, w *workspace, order []int) ([]int, error) {
	if len(order) < 2 {
		return order, nil
	}
	a := &w.args[0]
	keys, err := w.keyer.keysOf(r.Args[0].Element(), true, a.Items...)
	if err != nil {
		return nil, err
	}
	descending := r.WordOr(1, 0)
	direction, nullOrder := 1-2*int(descending), 1-2*int(r.WordOr(2, descending))
	if len(a.Dims) > 1 { // whole parts are never NULL
		nullOrder = direction
	}
	step := len(keys) / len(order)
	slices.SortStableFunc(order, func(i, j int) int {
		return slices.CompareFunc(keys[i*step:][:step], keys[j*step:][:step], func(x, y []byte) int {
			if x == nil || y == nil {
				return nullOrder * int(function.Truth(x == nil)-function.Truth(y == nil))
			}
			return direction * bytes.Compare(x, y)
		})
	})
	return order, nil
}
