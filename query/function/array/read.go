// Package array holds the functions of arrays and of row values.
package array

import (
	"bytes"
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// argument is an array that a function was given. It is taken apart again only if it differs
// from the last, so a constant costs nothing a row. Its Dims and Items must not be modified.
type argument struct {
	types.Array
	text   []byte
	repeat bool // it was the same the time before
	nulls  struct{ known, any bool }

	keys    [][]byte // nil until asked for
	keyer   keyer
	members map[string]bool
}

func (a *argument) load(t types.Type, text []byte) error {
	if a.repeat = a.text != nil && bytes.Equal(a.text, text); a.repeat {
		return nil
	}
	a.text, a.keys, a.members, a.nulls.known = append(a.text[:0], text...), nil, nil, false
	err := a.Read(t, a.text)
	if err != nil {
		a.text = nil
	}
	return err
}

func (a *argument) hasNull() bool {
	if !a.nulls.known {
		a.nulls.known, a.nulls.any = true, slices.ContainsFunc(a.Items, isNull)
	}
	return a.nulls.any
}

// workspace is the state of a call.
type workspace struct {
	args    [2]argument
	result  types.Array
	keyer   keyer
	sought  []byte // the key of a constant
	scratch []byte
	order   []int
}

// start returns the call's workspace, with the result empty.
func start(call *function.Call) *workspace {
	w := function.StateOf[workspace](call)
	w.result.Dims, w.result.Items, w.scratch = w.result.Dims[:0], w.result.Items[:0], w.scratch[:0]
	return w
}

// array reads argument n, which is the first or second. NULL reads as an empty array.
func (w *workspace) array(r *function.Row, n int) (*argument, error) {
	if r.IsNull(n) {
		return &w.args[n], w.args[n].load(r.Args[n], []byte("{}"))
	}
	return &w.args[n], w.args[n].load(r.Args[n], r.Bytes(n))
}

// item returns argument n as an element.
func (w *workspace) item(r *function.Row, n int) []byte { return r.Item(n, &w.scratch) }

// building makes a kernel that sets w.result from the array that is argument n.
func building(n int, build func(r *function.Row, w *workspace, a *argument) error) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		w := start(r.Call)
		a, err := w.array(r, n)
		if err == nil {
			err = build(r, w, a)
		}
		if err == nil {
			_, err = types.CountItems(w.result.Dims)
		}
		if err != nil {
			return nil, err
		}
		return w.result.Append(dst, r.Result), nil
	})
}

// reading adapts a function of the array that is the first argument.
func reading[T any](read func(r *function.Row, w *workspace, a *argument) (T, error)) func(*function.Row) (T, error) {
	return func(r *function.Row) (result T, _ error) {
		w := start(r.Call)
		a, err := w.array(r, 0)
		if err != nil {
			return result, err
		}
		return read(r, w, a)
	}
}

// keyer turns items into byte strings that are equal, or sort, as their values do.
type keyer struct {
	ready, plain bool                // plain if items are their own keys
	cut          func([]byte) []byte // set if part of an item is
	key          function.KeyFunc

	values, made vector.Vector
	keys         [][]byte
	heap         []byte
}

// keysOf returns a key for each item, and nil for NULL. They last until the next call.
func (k *keyer) keysOf(t types.Type, ordered bool, items ...[]byte) (_ [][]byte, err error) {
	if !k.ready {
		keyOf := function.EqualityKey
		if ordered {
			keyOf = function.OrderKey
		}
		if k.key, err = keyOf(t); err != nil {
			return nil, err
		}
		if k.ready, k.plain = true, k.key == nil && (!ordered || t.HeldAsText()); !ordered {
			k.cut = function.ItemKey(t)
		}
	}
	if k.plain {
		return items, nil
	}
	if k.keys = append(k.keys[:0], items...); k.cut != nil {
		for i, item := range items {
			k.keys[i] = k.cut(item)
		}
		return k.keys, nil
	}
	k.values.Reset(t.Class())
	for _, item := range items {
		if err := k.values.AppendItem(t, item); err != nil {
			return nil, err
		}
	}
	made, err := k.key.Apply(&k.values, &k.made)
	if err != nil {
		return nil, err
	}
	k.heap = k.heap[:0]
	for i, item := range items {
		if start := len(k.heap); item != nil {
			k.heap = function.AppendPartKey(k.heap, made, i)
			k.keys[i] = k.heap[start:]
		}
	}
	return k.keys, nil
}

// equalityKeys returns the keys of the array that is argument n.
func (a *argument) equalityKeys(r *function.Row, n int) (_ [][]byte, err error) {
	if a.keys == nil {
		a.keys, err = a.keyer.keysOf(r.Args[n].Element(), false, a.Items...)
	}
	return a.keys, err
}

// key returns the key of argument n, which is compared with the elements of another.
func (w *workspace) key(r *function.Row, n int) ([]byte, error) {
	if w.sought != nil && r.IsConst(n) {
		return w.sought, nil
	}
	w.result.Items = append(w.result.Items[:0], w.item(r, n))
	keys, err := w.keyer.keysOf(r.Args[n], false, w.result.Items...)
	if err != nil {
		return nil, err
	}
	key := keys[0]
	if w.result.Items = w.result.Items[:0]; r.IsConst(n) {
		w.sought = bytes.Clone(key)
	}
	return key, nil
}

// same compares keys, and takes NULL to be the same as NULL.
func same(a, b []byte) bool { return string(a) == string(b) && (a == nil) == (b == nil) }

// has reports whether a key that is not NULL is among the array's, which have been made.
// searches is about how many times that will be asked of this row's array.
func (a *argument) has(key []byte, searches int) bool {
	const worthHashing = 16
	if a.members == nil && len(a.keys) > worthHashing && (a.repeat || searches > worthHashing) {
		a.members = make(map[string]bool, len(a.keys))
		for _, k := range a.keys {
			if k != nil {
				a.members[string(k)] = true
			}
		}
	}
	if a.members != nil {
		return a.members[string(key)]
	}
	for _, k := range a.keys {
		if string(k) == string(key) && k != nil {
			return true
		}
	}
	return false
}
