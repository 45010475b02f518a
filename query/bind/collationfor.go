package bind

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/resolve"
	"pilaster/query/bind/syntax"
	"pilaster/query/plan"
)

// collationFor binds COLLATION FOR. Types carry an order, not its name, so that is sought where it was given.
func (b *binder) collationFor(node *pg.Node, o operand) operand {
	t, name, declared := o.typ(), `"default"`, map[string]bool{}
	b.declaredCollations(o.expr, declared)
	switch delete(declared, name); {
	case o.hold == explicitly && firstCollate(node) != nil:
		name = b.scope().CollationName(b.splitName(syntax.Names(firstCollate(node).Collname), o.at))
	case o.untyped() || o.hold == conflicting || len(declared) > 1:
		return b.typed(operand{expr: null(types.Unknown), at: o.at})
	case !t.IsCollatable():
		b.fail(o.at, sqlerr.DatatypeMismatch, "collations are not supported by type %s", resolve.Name(t))
	case len(declared) == 1:
		name = slices.Collect(maps.Keys(declared))[0]
	case t.Collation != b.env.Catalog.Database.Collation:
		b.unsupported(o.at, "COLLATION FOR a collation that comes through a subquery")
	}
	return b.typed(literal(name, o.at))
}

func firstCollate(n *pg.Node) (found *pg.CollateClause) {
	_ = protorange.Range(n.ProtoReflect(), func(at protopath.Values) error {
		if m, ok := at.Index(-1).Value.Interface().(protoreflect.Message); ok && found == nil {
			found, _ = m.Interface().(*pg.CollateClause)
		}
		return nil // so the walk cannot fail
	})
	return found
}

// declaredCollations adds the collations that e has from columns and names.
func (b *binder) declaredCollations(e plan.Expr, found map[string]bool) {
	if !e.Type().IsCollatable() {
		return
	}
	if r, ok := e.(*plan.Ref); ok {
		origin := b.columns[r.Column.ID].origin
		if table := b.env.Catalog.Table(origin.Table); table != nil {
			at := slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return c.ID == origin.Column })
			if name, ok := b.scope().CollationOf(table.ID, table.Columns[at].Name); ok {
				found[name] = true
				return
			}
		}
	}
	for _, arg := range plan.Operands(e) {
		b.declaredCollations(arg, found)
	}
	if len(found) == 0 && e.Type().OID == types.NameOID {
		found[`"C"`] = true
	}
}
