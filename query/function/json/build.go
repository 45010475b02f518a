package json

import (
	"pilaster/internal/document"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	const both = "json jsonb"
	function.DefineEach(both, "to_T (anyelement) T", converting)
	function.Define("array_to_json (anyarray bool?) json", converting)
	function.Define("row_to_json (record bool?) json", converting)
	for name, c := range map[string]Constructor{"array": {}, "object": {Object: true}} {
		function.DefineEach(both, "T_build_"+name+" () T", function.Bytes(c.append))
		function.DefineEach(both, "T_build_"+name+" (any...) T", function.Bytes(c.append), function.IsNotStrict)
	}
	function.DefineEach(both, "T_object (_text _text?) T", function.Bytes(appendFromTexts))
}

var converting = function.Bytes(func(dst []byte, r *function.Row) (_ []byte, err error) {
	e, start := EncoderOf(r.Call), len(dst)
	if v, row := r.Vector(0); r.WordOr(1, 0) == 0 {
		dst, err = e.Append(dst, r.Args[0], v, row)
	} else {
		dst, err = e.appendValue(dst, r.Args[0], v.Value(row), ",\n ")
	}
	return e.finish(dst, start, err)
})

// Constructor makes an array of its arguments, or an object of pairs of them.
type Constructor struct{ Object, AbsentOnNull, UniqueKeys bool }

// Function returns the function, whose result may be json or jsonb.
func (c Constructor) Function() *function.Function {
	return shared(c, "json_constructor", function.Bytes(c.append), function.IsNotStrict)
}

// Omits reports whether a value of type t is left out. In a jsonb object, that goes for JSON's null too.
func (c Constructor) Omits(result, t types.Type, v *vector.Vector, row int) bool {
	return c.AbsentOnNull && (v.IsNull(row) || c.Object && result.OID == JSONB.OID && Is(t) && document.KindOf(document.Trim(v.Bytes(row))) == document.Null)
}

func (c Constructor) append(dst []byte, r *function.Row) (_ []byte, err error) {
	e, start, brackets, step := EncoderOf(r.Call), len(dst), "[]", 1
	if c.Object {
		brackets, step = "{}", 2
	}
	if len(r.Args)%step != 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments must consist of alternating keys and values.")
	}
	dst, e.keys = append(dst, brackets[0]), e.keys[:0]
	for n := step - 1; n < len(r.Args) && err == nil; n += step {
		value, row := r.Vector(n)
		before, absent := len(dst), c.Omits(r.Result, r.Args[n], value, row)
		if dst = document.Separate(dst, ", "); c.Object && (!absent || c.UniqueKeys) {
			keyStart := len(dst)
			key, _ := r.Vector(n - 1)
			if dst, err = e.AppendKey(dst, r.Args[n-1], key, row); err != nil {
				return nil, err
			}
			if c.UniqueKeys {
				e.keys = NoteKey(e.keys, dst[keyStart:])
			}
			dst = append(dst, " : "...)
		}
		if absent {
			dst = dst[:before]
		} else {
			dst, err = e.Append(dst, r.Args[n], value, row)
		}
	}
	if err == nil {
		err = CheckUnique(&e.Parser, e.keys)
	}
	return e.finish(append(dst, brackets[1]), start, err)
}

// appendFromTexts makes an object from an array of pairs, or from an array of keys and one of values.
func appendFromTexts(dst []byte, r *function.Row) ([]byte, error) {
	e, start := EncoderOf(r.Call), len(dst)
	arrays := &e.lists
	for n := range r.Args {
		if err := arrays[n].Read(types.TextArray, r.Bytes(n)); err != nil {
			return nil, err
		}
	}
	keys, values, step := arrays[0].Items, arrays[1].Items, 1
	switch dims := arrays[0].Dims; {
	case len(dims) > 2, r.Has(1) && (len(dims) > 1 || len(dims) != len(arrays[1].Dims)):
		return nil, errDimensions
	case r.Has(1) && len(keys) != len(values):
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "mismatched array dimensions")
	case r.Has(1):
	case len(keys)%2 != 0, len(dims) == 2 && dims[1].Length != 2:
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "array must have even number of elements, or two columns")
	default:
		values, step = keys[min(1, len(keys)):], 2
	}
	dst = append(dst, '{')
	for i := 0; i < len(keys); i += step {
		if keys[i] == nil {
			return nil, errNullKey
		}
		dst = append(document.AppendQuoted(document.Separate(dst, ", "), keys[i]), " : "...)
		dst, _ = e.appendValue(dst, types.Text, types.Value{Null: values[i] == nil, Bytes: values[i]}, "") // text cannot fail
	}
	return e.finish(append(dst, '}'), start, nil)
}
