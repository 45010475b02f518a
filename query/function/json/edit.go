package json

import (
	"bytes"
	"slices"

	"pilaster/internal/document"
	"pilaster/internal/sqlerr"
	"pilaster/query/function"
)

func init() {
	function.Define("|| jsonb_concat (jsonb jsonb) jsonb", function.Bytes(appendConcatenation))
	function.DefineEach("text _text int4", "- jsonb_delete (jsonb T) jsonb", function.Bytes(appendWithout))
	function.Define("#- jsonb_delete_path (jsonb _text) jsonb", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return appendEdited(dst, r, document.Delete, nil)
	}))
	function.Define("jsonb_set (jsonb _text jsonb bool) jsonb", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return appendSet(dst, r, r.Bytes(2))
	}))
	function.Define("jsonb_set_lax (jsonb _text jsonb bool text) jsonb", function.Bytes(appendSetLax), function.IsNotStrict)
	function.Define("jsonb_insert (jsonb _text jsonb bool) jsonb", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return appendEdited(dst, r, document.InsertBefore+document.Action(r.Word(3)), r.Bytes(2))
	}))
	function.DefineEach("json jsonb", "T_strip_nulls (T bool) T", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		layout := document.Layout{Comma: ", ", Colon: ": ", DropNullMembers: true, DropNullElements: r.Word(1) != 0, Limit: tooLong}
		if r.Result.OID == JSON.OID {
			layout.Comma, layout.Colon = ",", ":"
		}
		value, err := stateOf(r.Call).open(r.Call, r.Bytes(0))
		return layout.Append(dst, value), err
	}))
	function.Define("jsonb_pretty (jsonb) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		layout := document.Layout{Comma: ",", Colon: ": ", Indent: "    ", Limit: tooLong}
		return layout.Append(dst, r.Bytes(0)), nil
	}))
}

// tooLong is more than a batch of results may hold.
const tooLong = 1 << 30

func appendConcatenation(dst []byte, r *function.Row) ([]byte, error) {
	if document.KindOf(r.Bytes(0)) == document.Object && document.KindOf(r.Bytes(1)) == document.Object {
		return document.AppendMerged(dst, r.Bytes(0), r.Bytes(1)), nil
	}
	dst = append(dst, '[')
	for n := range 2 {
		items := r.Bytes(n)
		if document.KindOf(items) == document.Array {
			items = items[1 : len(items)-1]
		}
		if len(items) > 0 {
			dst = document.AppendItem(dst, nil, items)
		}
	}
	return append(dst, ']'), nil
}

// flatPath is path for the functions that take one dimension only.
func (s *state) flatPath(array []byte) ([]document.Step, error) {
	path, err := s.path(array)
	if len(s.list.Dims) > 1 {
		return nil, errDimensions
	}
	return path, err
}

var errDimensions = sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")

// appendWithout drops an element by its index, or the members and strings with some names.
func appendWithout(dst []byte, r *function.Row) (_ []byte, err error) {
	s, value, index := stateOf(r.Call), r.Bytes(0), -1
	var names []document.Step
	switch {
	case r.Args[1].IsText():
		names = []document.Step{{Key: s.quoted(r.Bytes(1))}}
	case r.Args[1].IsArray():
		names, err = s.flatPath(r.Bytes(1))
	case document.KindOf(value) == document.Object:
		err = invalid("cannot delete from object using integer index")
	default:
		if index = int(r.Word(1)); index < 0 {
			index += document.Count(value)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case document.KindOf(value).IsScalar():
		return nil, invalid("cannot delete from scalar")
	}
	dst = append(dst, value[0])
	for c := document.Walk(value); c.Next(); index-- {
		name := c.Key
		if name == nil {
			name = c.Value
		}
		if index != 0 && !slices.ContainsFunc(names, func(step document.Step) bool { return bytes.Equal(step.Key, name) }) {
			dst = document.AppendItem(dst, c.Key, c.Value)
		}
	}
	return append(dst, value[len(value)-1]), nil
}

func appendEdited(dst []byte, r *function.Row, action document.Action, with []byte) ([]byte, error) {
	value := r.Bytes(0)
	path, err := stateOf(r.Call).flatPath(r.Bytes(1))
	switch {
	case err != nil:
		return nil, err
	case document.KindOf(value).IsScalar():
		return nil, invalid("cannot set or delete path in scalar")
	case len(path) == 0, len(value) == len("[]") && action < document.Put:
		return append(dst, value...), nil
	}
	edit := document.Edit{Path: path, Action: action, Value: with}
	return edit.Apply(dst, value)
}

func appendSet(dst []byte, r *function.Row, with []byte) ([]byte, error) {
	if r.Word(3) != 0 {
		return appendEdited(dst, r, document.Put, with)
	}
	return appendEdited(dst, r, document.Replace, with)
}

func appendSetLax(dst []byte, r *function.Row) ([]byte, error) {
	switch {
	case r.IsNull(0) || r.IsNull(1) || r.IsNull(3):
		return nil, function.ErrNull
	case r.IsNull(4):
	case !r.IsNull(2):
		return appendSet(dst, r, r.Bytes(2))
	case string(r.Bytes(4)) == "use_json_null":
		return appendSet(dst, r, []byte("null"))
	case string(r.Bytes(4)) == "delete_key":
		return appendEdited(dst, r, document.Delete, nil)
	case string(r.Bytes(4)) == "return_target":
		return append(dst, r.Bytes(0)...), nil
	case string(r.Bytes(4)) == "raise_exception":
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "JSON value must not be null").WithDetail(`Exception was raised because null_value_treatment is "raise_exception".`)
	}
	return nil, invalid(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
}
