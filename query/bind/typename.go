package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/resolve"
	"pilaster/query/pgcatalog"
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
		var err error
		t.Mod, err = resolve.Modifier(t, n.Typmods)
		b.check(n.Location, err)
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

func (b *binder) arrayOf(element types.Type, at int32) types.Type {
	t, err := resolve.ArrayOf(element)
	b.check(at, err)
	return t
}
