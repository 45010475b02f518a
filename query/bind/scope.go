package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/identity"
	"pilaster/query/bind/syntax"
	"pilaster/query/plan"
)

// level is one query while it is bound, within those that enclose it.
type level struct {
	parent *level
	depth  int
	clause clause
	ctes   map[string]*cte

	relations []*relation // all that FROM has named so far
	visible   []visibility
	lateral   bool      // a LATERAL item is being bound
	fromCall  *fromCall // the function in FROM that is being bound

	computations []*computation
	computed     map[identity.ID]*computation
}

// field is a named column of a relation or of a query's result.
type field struct {
	operand
	name   string
	origin Origin
}

// relation is a FROM item.
type relation struct {
	name   string // empty for a join or subquery without an alias
	fields []field
	table  *catalog.Table // if it reads one
	// schema and realName are set for a table or view. Only without an alias does it answer to them.
	schema, realName string
	aliased          bool
	omitted          []string // columns of the source that are not replicated

	viewType types.OID   // if it is a view, that of its rows
	returns  *types.Type // if it is one function, that function's type
	// optional is set if an outer join may make up its rows. present then tells those from real ones.
	optional *optionalSide
	present  *field

	tableOID *field // the system column, if the statement may name it

	byName      map[string][]int
	lateralUses int
}

// visibility says how a relation can be referred to at some point.
type visibility struct {
	*relation
	hideColumns bool // a join has taken over its unqualified names
	lateralOnly bool
	forbidden   bool // it is on the left of a RIGHT or FULL join
}

func (b *binder) enter() *level {
	b.level = &level{parent: b.level}
	if parent := b.level.parent; parent != nil {
		b.level.depth = parent.depth + 1
	}
	return b.level
}

func (b *binder) leave() { b.level = b.level.parent }

func (l *level) sees(v visibility) bool { return !v.lateralOnly || l.lateral }

func (r *relation) lookup(name string) []int {
	if r.byName == nil {
		r.byName = make(map[string][]int, len(r.fields))
		for i, f := range r.fields {
			r.byName[f.name] = append(r.byName[f.name], i)
		}
	}
	return r.byName[name]
}

// column binds a reference to one column, or to a whole row.
func (b *binder) column(c *pg.ColumnRef) field {
	if f, ok := b.findColumn(c); ok {
		return f
	}
	return field{operand: b.wholeRow(b.relationNamed(c), c.Location)}
}

// findColumn returns false if c names a whole row.
func (b *binder) findColumn(c *pg.ColumnRef) (field, bool) {
	parts, at := syntax.Names(c.Fields), c.Location
	name, qualifier := parts[len(parts)-1], parts[:len(parts)-1]
	if len(qualifier) > 0 {
		if b.expanding != nil && !b.qualifiesColumn(qualifier) {
			if f, ok := b.namedParam(parts); ok {
				return f, true
			}
		}
		v := b.qualifier(c)
		if syntax.EndsInStar(c) {
			return field{}, false
		}
		f, ok := b.fieldOf(v.relation, name, at)
		if !ok {
			t := types.RecordOf(nil)
			if v.table != nil {
				t = rowType(v.table)
			} else if v.viewType != 0 {
				t = b.typeByOID(v.viewType)
			}
			if b.refuseSystemColumn(v, name, at); b.isFunctionOf(name, t) {
				row := pg.MakeColumnRefNode(append(slices.Clone(c.Fields[:len(qualifier)]), pg.MakeAStarNode()), at)
				return field{operand: b.expr(pg.MakeFuncCallNode(c.Fields[len(qualifier):], []*pg.Node{row}, at))}, true
			}
			b.fail(at, sqlerr.UndefinedColumn, "column %s.%s does not exist", qualifier[len(qualifier)-1], name)
		}
		return b.use(v, f, at), true
	}
	for l := b.level; l != nil; l = l.parent {
		if v, f, ok := b.unqualified(l, name, at); ok {
			b.checkUnshadowed(name)
			return b.use(v, f, at), true
		}
	}
	if _, isRelation := b.findRelation("", name, at); !isRelation {
		if f, ok := b.namedParam(parts); ok {
			return f, true
		}
		for _, v := range b.level.visible {
			b.refuseSystemColumn(v, name, at)
		}
		b.fail(at, sqlerr.UndefinedColumn, `column "%s" does not exist`, name)
	}
	return field{}, false
}

func (b *binder) refuseSystemColumn(v visibility, name string, at int32) {
	if (v.table != nil || v.schema == "pg_catalog") && slices.Contains([]string{"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}, name) {
		b.unsupported(at, "the system column %s", name)
	}
}

func (b *binder) unqualified(l *level, name string, at int32) (owner visibility, found field, ok bool) {
	for _, v := range l.visible {
		if v.hideColumns || !l.sees(v) {
			continue
		}
		if f, has := b.fieldOf(v.relation, name, at); has {
			if ok {
				b.fail(at, sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
			}
			owner, found, ok = v, f, true
		}
	}
	return owner, found, ok
}

func (b *binder) fieldOf(r *relation, name string, at int32) (field, bool) {
	matches := r.lookup(name)
	if len(matches) == 0 {
		if name == tableOIDName && r.tableOID != nil {
			return *r.tableOID, true
		}
		if slices.Contains(r.omitted, name) {
			b.refuseOmitted(name, at)
		}
		return field{}, false
	}
	if len(matches) > 1 {
		b.fail(at, sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
	}
	return r.fields[matches[0]], true
}

func (b *binder) refuseOmitted(name string, at int32) {
	b.raise(at, sqlerr.Unsupported(`column "%s", which the source does not send`, name).
		WithDetail("It is not published, or is generated by an expression that cannot be computed here.").WithHint("Name the other columns."))
}

func (b *binder) needAllColumns(r *relation, at int32) {
	if len(r.omitted) > 0 {
		b.refuseOmitted(r.omitted[0], at)
	}
}

// qualifier returns the relation that all but the last part of c name.
func (b *binder) qualifier(c *pg.ColumnRef) visibility {
	parts, at := syntax.Names(c.Fields), c.Location
	if len(parts) > 4 {
		b.fail(at, sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(parts, "."))
	}
	schema, name := b.splitName(parts[:len(parts)-1], at)
	if v, ok := b.findRelation(schema, name, at); ok {
		return v
	}
	for l := b.level; l != nil; l = l.parent {
		for _, r := range l.relations {
			if r.name != name && r.realName != name {
				continue
			}
			err := sqlerr.New(sqlerr.UndefinedTable, `invalid reference to FROM-clause entry for table "%s"`, name)
			if r.name != name {
				b.raise(at, err.WithHint(`Perhaps you meant to reference the table alias "%s".`, r.name))
			}
			b.raise(at, err.WithDetail(`There is an entry for table "%s", but it cannot be referenced from this part of the query.`, name))
		}
	}
	b.fail(at, sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name)
	return visibility{}
}

// splitName takes apart [[database.]schema.]name.
func (b *binder) splitName(parts []string, at int32) (schema, name string) {
	switch {
	case len(parts) > 3:
		b.fail(at, sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(parts, "."))
	case len(parts) == 3 && b.neighbour(parts[0]) != nil:
		schema = parts[0] + "." + parts[1]
	case len(parts) == 3 && parts[0] != b.env.Catalog.Database.Name:
		b.fail(at, sqlerr.FeatureNotSupported, "cross-database references are not implemented: %s", strings.Join(parts, "."))
	case len(parts) > 1:
		schema = parts[len(parts)-2]
	}
	return schema, parts[len(parts)-1]
}

func (b *binder) findRelation(schema, name string, at int32) (found visibility, ok bool) {
	for l := b.level; l != nil && !ok; l = l.parent {
		for _, v := range l.visible {
			if v.name != name || !l.sees(v) || schema != "" && (v.aliased || v.schema != schema) {
				continue
			}
			if ok {
				b.fail(at, sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, name)
			}
			found, ok = v, true
		}
	}
	return found, ok
}

// use makes a reference to a field of a visible relation.
func (b *binder) use(v visibility, f field, at int32) field {
	if v.forbidden {
		b.raise(at, sqlerr.New(sqlerr.InvalidColumnReference, `invalid reference to FROM-clause entry for table "%s"`, v.name).
			WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."))
	}
	if v.lateralOnly {
		v.lateralUses++
	}
	f.expr, f.at = b.withOwnRefs(f.expr, at), at
	return f
}

// withOwnRefs copies e, so that grouping can point each reference at its key, or blame it.
func (b *binder) withOwnRefs(e plan.Expr, at int32) plan.Expr {
	original, isRef := e.(*plan.Ref)
	if !isRef {
		return plan.MapOperands(e, func(e plan.Expr) plan.Expr { return b.withOwnRefs(e, at) })
	}
	own := ref(original.Column)
	b.noteUse(own.Column)
	b.refAt[own], b.refs = at, append(b.refs, own)
	return own
}

// expandStar returns the columns that * or name.* stands for.
func (b *binder) expandStar(c *pg.ColumnRef) []field {
	var sources []visibility
	if len(c.Fields) > 1 {
		sources = append(sources, b.qualifier(c))
	} else {
		sources = slices.DeleteFunc(slices.Clone(b.level.visible), func(v visibility) bool { return v.hideColumns })
		if len(sources) == 0 {
			b.fail(c.Location, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
		}
	}
	var fields []field
	for _, v := range sources {
		b.needAllColumns(v.relation, c.Location)
		for _, f := range v.fields {
			fields = append(fields, b.use(v, f, c.Location))
		}
	}
	return fields
}
