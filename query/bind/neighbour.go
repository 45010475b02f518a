package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/pgcatalog"
	"pilaster/query/plan"
)

// Neighbour is another database of the replica, whose tables and views a statement may read.
type Neighbour struct {
	Name string
	// Has reports whether it has a table in a schema, without taking a snapshot.
	Has func(schema, name string) bool
	// Visit returns what names mean there. The search path is that with which its own sessions begin.
	Visit func() (*Env, error)
}

func (b *binder) neighbour(name string) *Neighbour {
	if i := slices.IndexFunc(b.env.Neighbours, func(n *Neighbour) bool { return n.Name == name }); i >= 0 && b.expanding == nil {
		return b.env.Neighbours[i]
	}
	return nil
}

// readBeyond binds a relation in a schema that this database lacks. That is a neighbour's name, and stands for its search
// path, or the name under which a neighbour's schema is listed, or else a schema in which just one has such a table.
func (b *binder) readBeyond(r *relation, n *pg.RangeVar) plan.Node {
	if len(b.env.Neighbours) == 0 || b.expanding != nil || b.scope().HasOwnSchema(r.schema) {
		return nil
	}
	if named := b.neighbour(r.schema); named != nil {
		return b.readNeighbour(named, "", r, n)
	}
	if database, schema, listed := b.scope().GuestSchema(r.schema); listed {
		if other := b.neighbour(database); n.Schemaname != "" || other.Has(schema, r.name) {
			return b.readNeighbour(other, schema, r, n)
		}
	}
	owners := slices.DeleteFunc(slices.Clone(b.env.Neighbours), func(other *Neighbour) bool { return !other.Has(r.schema, r.name) })
	switch {
	case len(owners) == 0 || n.Schemaname == "" && r.schema == "public":
		return nil
	case len(owners) > 1:
		b.raise(n.Location, sqlerr.New(sqlerr.AmbiguousAlias, `table reference "%s.%s" is ambiguous`, r.schema, r.name).
			WithHint("Put its database first, as in %s.%s.%s.", owners[0].Name, r.schema, r.name))
	}
	return b.readNeighbour(owners[0], r.schema, r, n)
}

// readNeighbour binds a relation as the neighbour's own session would. Without a schema, it is sought on that search path.
func (b *binder) readNeighbour(other *Neighbour, schema string, r *relation, n *pg.RangeVar) (node plan.Node) {
	if schema == "pg_catalog" || schema == "information_schema" {
		b.unsupported(n.Location, "the system catalogs of another database")
	}
	env, err := other.Visit()
	b.check(n.Location, err)
	home, written := b.env, r.schema
	defer func() { b.env, r.schema, r.viewType = home, written, 0 }()
	env.Format, env.ComputeViews = home.Format, home.ComputeViews
	b.env = env
	b.setSearchPath(env.SearchPath)
	schemas := []string{schema}
	if schema == "" {
		schemas = env.SearchPath
	}
	for _, r.schema = range schemas {
		if r.schema == "pg_catalog" || r.schema == "information_schema" {
			continue
		}
		if node = b.readRelation(r, n); node != nil {
			return b.naturalized(node, r.fields, other.Name)
		}
	}
	return nil
}

// naturalized clears a neighbour's fields of the OIDs that mean something else here.
func (b *binder) naturalized(node plan.Node, fields []field, database string) plan.Node {
	var items []plan.Item
	for i := range fields {
		f := &fields[i]
		if t := renumbered(f.typ(), database); t.OID != f.typ().OID || b.domainOf(f.expr) != 0 {
			f.expr = ref(b.define(&items, f.name, relabel(f.expr, t)))
		}
		f.origin, b.columns[f.column().ID].domain = Origin{}, 0
	}
	return project(node, items)
}

// renumbered moves the types that a database's users have made to OIDs that are that database's alone.
func renumbered(t types.Type, database string) types.Type {
	if _, builtin := types.InfoOf(t.OID); builtin || t.Opaque == nil {
		return t
	}
	move := func(oid types.OID) types.OID { return pgcatalog.GuestOID(database, oid) }
	t.OID, t.Opaque = move(t.OID), new(*t.Opaque)
	if t.Opaque.Array, t.Opaque.Fields = move(t.Opaque.Array), slices.Clone(t.Opaque.Fields); t.IsArray() {
		t.Opaque.Element = new(renumbered(*t.Opaque.Element, database))
	}
	for i, field := range t.Opaque.Fields {
		t.Opaque.Fields[i].Type = renumbered(field.Type, database)
	}
	return t
}

// stored returns the table by which a snapshot is asked for the rows of t.
func (b *binder) stored(t *catalog.Table) *catalog.Table {
	if b.env.Lend != nil {
		return b.env.Lend(t)
	}
	return t
}
