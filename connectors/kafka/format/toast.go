package format

import (
	"bytes"
	"slices"
	"strings"

	"pilaster/internal/document"
	"pilaster/internal/types"
)

// marked are the elements of the arrays that have a Placeholder.
var marked = []types.OID{
	types.TextOID, types.VarcharOID, types.BpcharOID, types.Int4OID, types.Int8OID, types.DateOID, types.ByteaOID, types.UUID.OID, jsonb.OID, builtin("json").OID,
}

// MayLackPlaceholder reports whether LacksPlaceholder can be true for a column of a type.
func MayLackPlaceholder(t types.Type) bool {
	return t.IsArray() || t.OID == types.NumericOID || t.OID == jsonb.OID || t.TypeName() == "varbit"
}

// LacksPlaceholder reports whether Debezium would send a fallback for such a cell of the last row, were it large and an update kept it.
func (r *Rows) LacksPlaceholder(ordinal int) bool {
	t, field := r.columns[ordinal].Type, r.last.schema.field(r.columns[ordinal].Name)
	switch {
	case t.OID == jsonb.OID: // an array of unknown elements, or a struct
		return document.KindOf(r.Cells[ordinal].spelled) != document.String
	case !t.IsArray() || !slices.Contains(marked, t.Element().OID):
		return true
	}
	if field == nil || field.Items == nil || t.Element().OID != types.TextOID {
		return false
	}
	source := strings.ToLower(field.Parameters[sourceColumn+"type"]) // enums and addresses are sent as text too
	return field.Items.Name != "" || !slices.Contains([]string{"", "_text", "_varchar", "_bpchar"}, source)
}

// IsFallback reports whether a cell of the last row has what Debezium puts for a value that it lacks.
func (r *Rows) IsFallback(ordinal int) bool {
	c, field := &r.Cells[ordinal], r.last.schema.field(r.columns[ordinal].Name)
	return !c.Kept && (c.Null || string(c.spelled) == "[]" || field != nil && bytes.Equal(c.spelled, field.Default))
}

// StoredSize is about the most that a cell of the last row takes in Postgres.
func (r *Rows) StoredSize(ordinal int) int {
	const arrayHeader, perElement, decimalMembers = 24, 12, len(`{"scale":0,"value":""}`)
	c := &r.Cells[ordinal]
	switch {
	case c.Null:
		return 0
	case bytes.HasPrefix(c.spelled, []byte("[{")):
		return arrayHeader + perElement*bytes.Count(c.spelled, []byte("{"))
	case bytes.HasPrefix(c.spelled, []byte("[")):
		return arrayHeader + perElement*(1+bytes.Count(c.spelled, []byte(",")))
	case bytes.HasPrefix(c.spelled, []byte("{")):
		return max(len(c.spelled)-decimalMembers, 0)
	}
	return len(c.spelled)
}
