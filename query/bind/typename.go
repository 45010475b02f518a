package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/resolve"
	"pilaster/query/pgcatalog"
)

// Limits and encodings of type modifiers.
const (
	modHeader           = 4
	maxCharacters       = 10 << 20
	maxNumericPrecision = 1000
	maxSecondDigits     = 6
	allIntervalFields   = 0x7fff
	allIntervalDigits   = 0xffff
)

func (b *binder) typeByOID(oid types.OID) types.Type {
	t, ok := b.scope().Type(oid)
	if !ok {
		b.fail(nowhere, sqlerr.UndefinedObject, "type with OID %d does not exist", oid)
	}
	return t
}

func (b *binder) findType(n *pg.TypeName) pgcatalog.NamedType {
	parts := names(n.Names)
	schema, name := b.splitName(parts, n.Location)
	if t, ok := resolve.Named(name); ok && isBuiltinSchema(schema) {
		return pgcatalog.NamedType{Type: t}
	}
	named, ok := b.scope().FindType(schema, name)
	if schema != "" && !b.scope().HasSchema(schema) {
		b.fail(n.Location, sqlerr.InvalidSchemaName, `schema "%s" does not exist`, schema)
	} else if !ok {
		b.fail(n.Location, sqlerr.UndefinedObject, `type "%s" does not exist`, strings.Join(parts, "."))
	}
	return named
}

func isBuiltinSchema(schema string) bool { return schema == "" || schema == "pg_catalog" }

func (b *binder) typeName(n *pg.TypeName) types.Type {
	named := b.findType(n)
	t := named.Type
	if len(n.Typmods) > 0 {
		t.Mod = b.modifier(t, mapped(n.Typmods, func(mod *pg.Node) int32 { return b.modifierValue(mod, n.Location) }), n.Location)
	}
	if len(n.ArrayBounds) == 0 {
		return t
	}
	if d := named.Domain; d != nil && (d.NotNull || len(d.Checks) > 0) {
		b.unsupported(n.Location, "casts to an array of the constrained domain %s", d.Name)
	} else if d != nil {
		return b.typeByOID(named.Array)
	}
	if t.IsArray() && !t.IsVector() {
		b.fail(n.Location, sqlerr.UndefinedObject, `type "%s[]" does not exist`, strings.Join(names(n.Names), "."))
	}
	return b.arrayOf(t, n.Location)
}

func (b *binder) modifierValue(n *pg.Node, at int32) int32 {
	var text string
	switch c := n.GetAConst(); {
	case c.GetIval() != nil:
		return c.GetIval().Ival
	case c.GetFval() != nil || c.GetSval() != nil:
		text = c.GetFval().GetFval() + c.GetSval().GetSval()
	case len(n.GetColumnRef().GetFields()) == 1:
		text = names(n.GetColumnRef().Fields)[0]
	default:
		b.fail(at, sqlerr.SyntaxError, "type modifiers must be simple constants or identifiers")
	}
	value, err := types.ParseText(types.Int4, []byte(text), b.env.Format)
	b.check(at, err)
	return int32(value.Word)
}

func (b *binder) modifier(t types.Type, values []int32, at int32) int32 {
	demand := func(ok bool, format string, args ...any) {
		if !ok {
			b.fail(at, sqlerr.InvalidParameterValue, format, args...)
		}
	}
	first, rest := values[0], values[1:]
	switch t.OID {
	case types.VarcharOID, types.BpcharOID:
		name := strings.TrimPrefix(t.TypeName(), "bp")
		demand(len(rest) == 0, "invalid type modifier")
		demand(first >= 1, "length for type %s must be at least 1", name)
		demand(first <= maxCharacters, "length for type %s cannot exceed %d", name, maxCharacters)
		return first + modHeader
	case types.NumericOID:
		scale := append(rest, 0)[0]
		demand(len(rest) <= 1, "invalid NUMERIC type modifier")
		demand(first >= 1 && first <= maxNumericPrecision, "NUMERIC precision %d must be between 1 and %d", first, maxNumericPrecision)
		demand(scale >= -maxNumericPrecision && scale <= maxNumericPrecision,
			"NUMERIC scale %d must be between %d and %d", scale, -maxNumericPrecision, maxNumericPrecision)
		return (first<<16 | scale&0x7ff) + modHeader
	case types.TimeOID, types.TimetzOID, types.TimestampOID, types.TimestamptzOID:
		demand(len(rest) == 0, "invalid type modifier")
		demand(first >= 0, "%s(%d) precision must not be negative", strings.ToUpper(t.TypeName()), first)
		return min(first, maxSecondDigits)
	case types.IntervalOID:
		digits := int32(allIntervalDigits)
		if len(rest) > 0 {
			demand(rest[0] >= 0, "INTERVAL(%d) precision must not be negative", rest[0])
			digits = min(rest[0], maxSecondDigits)
		}
		mod := first<<16 | digits
		named := types.Type{OID: t.OID, Mod: first<<16 | allIntervalDigits}.String() != t.String()
		demand(len(rest) <= 1 && first == first&allIntervalFields && (named || first == allIntervalFields), "invalid INTERVAL type modifier")
		if first == allIntervalFields && len(rest) == 0 {
			return -1
		}
		return mod
	}
	if !t.IsComputed() && !t.IsEnum() {
		b.unsupported(at, "modifiers on type %s", t)
	}
	b.fail(at, sqlerr.SyntaxError, `type modifier is not allowed for type "%s"`, t.TypeName())
	return 0
}

func (b *binder) arrayOf(element types.Type, at int32) types.Type {
	t, err := resolve.ArrayOf(element)
	b.check(at, err)
	return t
}
