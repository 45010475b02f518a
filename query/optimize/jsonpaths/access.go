package jsonpaths

import (
	"slices"

	"pilaster/columnstore"
	"pilaster/internal/document"
	"pilaster/internal/types"
	"pilaster/query/exec/eval"
	"pilaster/query/function/json"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// access is an expression that follows some keys from a column, and perhaps casts what it finds.
type access struct {
	from plan.Column
	keys [][]byte // quoted
	form columnstore.PathForm
	t    types.Type
}

var castForms = map[types.OID]columnstore.PathForm{
	types.Int2OID: columnstore.AsInt2, types.Int4OID: columnstore.AsInt4, types.Int8OID: columnstore.AsInt8,
	types.NumericOID: columnstore.AsNumeric, types.Float8OID: columnstore.AsFloat8, types.BoolOID: columnstore.AsBool,
}

// accessOf returns the access that e is, if it is one.
func accessOf(e plan.Expr) (access, bool) {
	call, ok := e.(*plan.Call)
	if !ok {
		return access{}, false
	}
	if form, listed := castForms[call.T.OID]; listed && tree.IsCast(call) {
		from := call.Args[0].Type()
		a, ok := access{form: form, t: call.T}.of(call.Args[0])
		return a, ok && (from.OID == json.JSONB.OID || from.OID == types.TextOID)
	}
	if call.T.OID == types.TextOID {
		return access{form: columnstore.AsText, t: call.T}.of(e)
	}
	return access{form: columnstore.AsJSON, t: call.T}.of(e)
}

// of returns a as it is when applied to e, which must itself only follow keys from a column.
func (a access) of(e plan.Expr) (access, bool) {
	switch e := eval.Unlabelled(e).(type) {
	case *plan.Ref:
		a.from = e.Column
		return a, true
	case *plan.Call:
		if keys, ok := keysOf(e); ok {
			a.keys = slices.Concat(keys, a.keys)
			return a.of(e.Args[0])
		}
	}
	return a, false
}

// keysOf returns the keys that a call follows, if it is an extraction from jsonb by constants that index no array.
func keysOf(call *plan.Call) (keys [][]byte, ok bool) {
	if len(call.Args) != 2 || call.Args[0].Type().OID != json.JSONB.OID {
		return nil, false
	}
	constant, ok := call.Args[1].(*plan.Const)
	if !ok || constant.Value.Null {
		return nil, false
	}
	switch call.Fn.Name {
	case "->", "->>", "jsonb_object_field", "jsonb_object_field_text":
		return [][]byte{document.AppendQuoted(nil, constant.Value.Bytes)}, constant.T.IsText()
	case "#>", "#>>", "jsonb_extract_path", "jsonb_extract_path_text":
		var list types.Array
		if list.Read(types.TextArray, constant.Value.Bytes) != nil {
			return nil, false
		}
		for _, item := range list.Items {
			var step document.Step
			if step.Set(item); step.Key == nil || step.IsIndex {
				return nil, false
			}
			keys = append(keys, step.Key)
		}
		return keys, true
	default:
		return nil, false
	}
}
