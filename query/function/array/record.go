package array

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/function"
)

// Row is ROW(...). OptionalRow has one more argument at the end, which is NULL if the row
// is. Its fields are then NULL too.
var (
	Row         = syntax("ROW", function.Bytes(appendRow), function.IsNotStrict, function.IsTotal)
	OptionalRow = syntax("optional_row", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		if r.IsNull(len(r.Args) - 1) {
			return nil, function.ErrNull
		}
		return appendRow(dst, r)
	}), function.IsNotStrict, function.IsTotal)
)

func appendRow(dst []byte, r *function.Row) ([]byte, error) {
	w := start(r.Call)
	for n := range r.Result.Fields() {
		w.result.Items = append(w.result.Items, w.item(r, n))
	}
	return types.AppendRecord(dst, w.result.Items), nil
}

// IsRow reports whether fn makes a row whose fields are its first arguments.
func IsRow(fn *function.Function) bool { return fn == Row || fn == OptionalRow }

func fieldsOf(r *function.Row) ([][]byte, error) {
	record := function.StateOf[types.Record](r.Call)
	err := record.Read(r.Args[0], r.Bytes(0))
	return record.Items, err
}

// Field takes a row and the number of one of its fields, counting from 0.
var Field = syntax("field", function.Items(func(r *function.Row) ([]byte, error) {
	items, err := fieldsOf(r)
	if err != nil {
		return nil, err
	}
	return items[r.Word(1)], nil
}))

// AllFieldsNull and NoFieldNull are IS NULL and IS NOT NULL for a row, but NULL if the row itself is.
var (
	AllFieldsNull = syntax("all_fields_null", everyField(true))
	NoFieldNull   = syntax("no_field_null", everyField(false))
)

func everyField(null bool) function.Kernel {
	return function.Bools(func(r *function.Row) (bool, error) {
		items, err := fieldsOf(r)
		return !slices.ContainsFunc(items, func(item []byte) bool { return isNull(item) != null }), err
	})
}
