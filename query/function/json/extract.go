package json

import (
	"strings"

	"pilaster/internal/document"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// finder returns the part of a value that a row's second argument names, or nil.
type finder func(s *state, r *function.Row, value []byte) ([]byte, error)

func init() {
	const both = "json jsonb"
	for _, way := range []struct {
		operator, name, arg string
		find                finder
	}{{"->", "T_object_field", "text", member}, {"->", "T_array_element", "int4", element}, {"#>", "T_extract_path", "_text", follow}} {
		args := " (T " + way.arg + ") "
		function.DefineEach(both, way.operator+" "+way.name+args+"T", function.Slices(way.find.part))
		function.DefineEach(both, way.operator+"> "+way.name+"_text"+args+"text", function.Bytes(way.find.appendText))
	}
	function.DefineEach(both, "T_typeof (T) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return append(dst, document.KindOf(document.Trim(r.Bytes(0))).String()...), nil
	}))
	function.DefineEach(both, "T_array_length (T) int4", function.Words(func(r *function.Row) (int64, error) {
		array := document.Trim(r.Bytes(0))
		if err := need(document.Array, array, "get array length of"); err != nil {
			return 0, err
		}
		return int64(document.Count(array)), nil
	}))

	function.Define("@> jsonb_contains (jsonb jsonb) bool", containing(0))
	function.Define("<@ jsonb_contained (jsonb jsonb) bool", containing(1))
	function.Define("? jsonb_exists (jsonb text) bool", function.Bools(func(r *function.Row) (bool, error) {
		return document.Has(r.Bytes(0), stateOf(r.Call).quoted(r.Bytes(1))), nil
	}))
	function.Define("?| jsonb_exists_any (jsonb _text) bool", hasKeys(false))
	function.Define("?& jsonb_exists_all (jsonb _text) bool", hasKeys(true))

	for t := range strings.FieldsSeq(both) {
		function.DefineSet(t+"_object_keys ("+t+") text", expansion{kind: document.Object, action: "list the keys of", keys: true}.set)
		function.DefineSet(t+"_array_elements ("+t+") value:"+t, expansion{kind: document.Array, action: "extract elements from"}.set)
		function.DefineSet(t+"_array_elements_text ("+t+") value:text", expansion{kind: document.Array, action: "extract elements from"}.set)
		function.DefineTable(t+"_each ("+t+") key:text value:"+t, each)
		function.DefineTable(t+"_each_text ("+t+") key:text value:text", each)
	}
}

func member(s *state, r *function.Row, value []byte) ([]byte, error) {
	if r.Args[0].OID == JSONB.OID {
		return document.Member(value, s.quoted(r.Bytes(1))), nil
	}
	return document.LastMember(value, s.quoted(r.Bytes(1))), nil
}

func element(_ *state, r *function.Row, value []byte) ([]byte, error) {
	// Postgres stores a scalar jsonb as an array of one.
	if index := r.Word(1); (index == 0 || index == -1) && r.Args[0].OID == JSONB.OID && document.KindOf(value).IsScalar() {
		return value, nil
	}
	return document.Element(value, int(r.Word(1))), nil
}

func follow(s *state, r *function.Row, value []byte) ([]byte, error) {
	path, err := s.path(r.Bytes(1))
	return document.Follow(value, path, r.Args[0].OID == JSONB.OID), err
}

func (find finder) part(r *function.Row) ([]byte, error) {
	s := stateOf(r.Call)
	value, err := s.open(r.Call, r.Bytes(0))
	if err == nil {
		value, err = find(s, r, value)
	}
	if value == nil && err == nil {
		return nil, function.ErrNull
	}
	return value, err
}

func (find finder) appendText(dst []byte, r *function.Row) ([]byte, error) {
	value, err := find.part(r)
	switch {
	case err != nil:
		return nil, err
	case document.KindOf(value) == document.Null:
		return nil, function.ErrNull
	}
	return document.AppendAsText(dst, value), nil
}

func containing(whole int) function.Kernel {
	return function.Bools(func(r *function.Row) (bool, error) { return document.Contains(r.Bytes(whole), r.Bytes(1-whole)), nil })
}

func hasKeys(all bool) function.Kernel {
	return function.Bools(func(r *function.Row) (bool, error) {
		keys, err := stateOf(r.Call).path(r.Bytes(1))
		for _, step := range keys {
			if step.Key != nil && document.Has(r.Bytes(0), step.Key) != all {
				return !all, err
			}
		}
		return all, err
	})
}

// expansion lists the keys or the values of a container, or both.
type expansion struct {
	kind   document.Kind
	action string
	keys   bool
}

// walk is the state of a call that expands a container.
type walk struct {
	state
	cursor    document.Cursor
	nextValue func(*vector.Vector, int) error
	nextRow   func([]*vector.Vector, int) error
}

func (e expansion) start(call *function.Call, value []byte) (w *walk, err error) {
	if w = function.StateOf[walk](call); call.Result.OID == JSON.OID {
		value = document.Trim(value) // no string is decoded
	} else if value, err = w.open(call, value); err != nil {
		return w, err
	}
	w.cursor = document.Walk(value)
	return w, need(e.kind, value, e.action)
}

// put appends a JSON value to a column of type text, json or jsonb.
func put(out *vector.Vector, t types.Type, value []byte) {
	switch {
	case !t.IsText():
		out.AppendBytes(value)
	case document.KindOf(value) == document.Null:
		out.AppendNull()
	default:
		out.AppendHeapTail(document.AppendAsText(out.Heap, value))
	}
}

func (e expansion) set(call *function.Call, args []types.Value) (func(*vector.Vector, int) error, error) {
	w, err := e.start(call, args[0].Bytes)
	if w.nextValue == nil {
		w.nextValue = func(out *vector.Vector, limit int) error {
			for ; limit > 0 && w.cursor.Next(); limit-- {
				if e.keys {
					put(out, call.Result, w.cursor.Key)
				} else {
					put(out, call.Result, w.cursor.Value)
				}
			}
			return nil
		}
	}
	return w.nextValue, err
}

func each(call *function.Call, args []types.Value) (func([]*vector.Vector, int) error, error) {
	w, err := expansion{kind: document.Object, action: "list the members of"}.start(call, args[0].Bytes)
	if w.nextRow == nil {
		w.nextRow = func(out []*vector.Vector, limit int) error {
			for ; limit > 0 && w.cursor.Next(); limit-- {
				put(out[0], types.Text, w.cursor.Key)
				put(out[1], call.Result.Fields()[1].Type, w.cursor.Value)
			}
			return nil
		}
	}
	return w.nextRow, err
}
