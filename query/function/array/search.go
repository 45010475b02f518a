package array

import (
	"sort"
	"strconv"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

func init() {
	const arguments = " (anycompatiblearray anycompatible"
	function.Define("array_position"+arguments+" int4?) int4", function.Words(reading(position)), function.IsNotStrict)
	function.Define("array_positions"+arguments+") _int4", building(0, positions), function.IsNotStrict)
	function.Define("array_remove"+arguments+") anycompatiblearray", building(0, remove), function.IsNotStrict)
	function.Define("array_replace"+arguments+" anycompatible) anycompatiblearray", building(0, replace), function.IsNotStrict)
	function.Define("width_bucket (anycompatible anycompatiblearray) int4", function.Words(bucket))
	function.Define("@> arraycontains (anyarray anyarray) bool", containment(0, true))
	function.Define("<@ arraycontained (anyarray anyarray) bool", containment(1, true))
	function.Define("&& arrayoverlap (anyarray anyarray) bool", containment(1, false))
}

// search returns the keys of the first argument's elements, and of the second argument.
func search(r *function.Row, w *workspace, a *argument) (keys [][]byte, sought []byte, err error) {
	if r.IsNull(0) {
		return nil, nil, function.ErrNull
	}
	if keys, err = a.equalityKeys(r, 0); err == nil {
		sought, err = w.key(r, 1)
	}
	return keys, sought, err
}

var errSearchDimensions = sqlerr.New(sqlerr.FeatureNotSupported, "searching for elements in multidimensional arrays is not supported")

func position(r *function.Row, w *workspace, a *argument) (int64, error) {
	keys, sought, err := search(r, w, a)
	switch {
	case len(a.Dims) > 1:
		return 0, errSearchDimensions
	case err != nil:
		return 0, err
	case len(keys) == 0, sought == nil && !a.hasNull():
		return 0, function.ErrNull
	case r.Has(2) && r.IsNull(2):
		return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
	}
	lower := int64(a.Dims[0].Lower)
	for i := max(r.WordOr(2, lower)-lower, 0); i < int64(len(keys)); i++ {
		if same(keys[i], sought) {
			return lower + i, nil
		}
	}
	return 0, function.ErrNull
}

func positions(r *function.Row, w *workspace, a *argument) error {
	if len(a.Dims) > 1 {
		return errSearchDimensions
	}
	keys, sought, err := search(r, w, a)
	for i, key := range keys {
		if start := len(w.scratch); same(key, sought) {
			w.scratch = strconv.AppendInt(w.scratch, int64(a.Dims[0].Lower+i), 10)
			w.result.Items = append(w.result.Items, w.scratch[start:])
		}
	}
	w.result.Dims = append(w.result.Dims, types.Dimension{Lower: 1, Length: len(w.result.Items)})
	return err
}

func remove(r *function.Row, w *workspace, a *argument) error {
	if len(a.Dims) > 1 {
		return sqlerr.New(sqlerr.FeatureNotSupported, "removing elements from multidimensional arrays is not supported")
	}
	keys, sought, err := search(r, w, a)
	for i, key := range keys {
		if !same(key, sought) {
			w.result.Items = append(w.result.Items, a.Items[i])
		}
	}
	if len(a.Dims) > 0 {
		w.result.Dims = append(w.result.Dims, types.Dimension{Lower: a.Dims[0].Lower, Length: len(w.result.Items)})
	}
	return err
}

func replace(r *function.Row, w *workspace, a *argument) error {
	keys, sought, err := search(r, w, a)
	replacement := w.item(r, 2)
	w.result.Dims, w.result.Items = append(w.result.Dims, a.Dims...), append(w.result.Items, a.Items...)
	for i, key := range keys {
		if same(key, sought) {
			w.result.Items[i] = replacement
		}
	}
	return err
}

// containment tests whether argument n has all, or any, of the other's elements.
func containment(n int, all bool) function.Kernel {
	return function.Bools(func(r *function.Row) (bool, error) {
		w := start(r.Call)
		for i := range w.args {
			a, err := w.array(r, i)
			if err == nil {
				_, err = a.equalityKeys(r, i)
			}
			if err != nil {
				return false, err
			}
		}
		sought := w.args[1-n].keys
		for _, key := range sought {
			if found := key != nil && w.args[n].has(key, len(sought)); found != all {
				return found, nil
			}
		}
		return all, nil
	})
}

// bucket counts the thresholds, which are in order, that do not exceed a value.
func bucket(r *function.Row) (int64, error) {
	w := start(r.Call)
	a, err := w.array(r, 1)
	switch {
	case err != nil:
		return 0, err
	case len(a.Dims) > 1:
		return 0, subscriptError("thresholds must be one-dimensional array")
	case a.hasNull():
		return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
	case a.keys == nil:
		if a.keys, err = a.keyer.keysOf(r.Args[1].Element(), true, a.Items...); err != nil {
			return 0, err
		}
	}
	w.result.Items = append(w.result.Items, w.item(r, 0))
	key, err := w.keyer.keysOf(r.Args[0], true, w.result.Items...)
	if err != nil {
		return 0, err
	}
	return int64(sort.Search(len(a.keys), func(i int) bool { return string(key[0]) < string(a.keys[i]) })), nil
}
