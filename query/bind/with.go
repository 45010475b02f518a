package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/query/plan"
)

// cte is one query of a WITH clause.
type cte struct {
	syntax    *pg.CommonTableExpr
	level     *level
	started   bool
	recursion *recursion

	shared   *plan.Shared // set once it is bound
	fields   []field
	volatile bool
	readers  []*plan.Project
}

func (b *binder) with(clause *pg.WithClause) []*cte {
	if clause == nil {
		return nil
	}
	l := b.level
	all := map[string]*cte{}
	list := mapped(clause.Ctes, func(n *pg.Node) *cte {
		c := &cte{syntax: n.GetCommonTableExpr(), level: l}
		if all[c.syntax.Ctename] != nil {
			b.fail(c.syntax.Location, sqlerr.DuplicateAlias, `WITH query name "%s" specified more than once`, c.syntax.Ctename)
		}
		all[c.syntax.Ctename] = c
		return c
	})
	if len(list) > maxRelations {
		b.fail(clause.Location, sqlerr.StatementTooComplex, "WITH clause has more than %d queries", maxRelations)
	}
	l.ctes = map[string]*cte{}
	if clause.Recursive {
		l.ctes = all
	}
	for _, c := range list {
		b.bindCTE(c)
		l.ctes[c.syntax.Ctename] = c
	}
	return list
}

func (b *binder) bindCTE(c *cte) {
	if c.started {
		return
	}
	c.started = true
	// Under RECURSIVE, a query may be wanted by an earlier one.
	reader, outer, calls := b.level, b.binding, b.volatileCalls
	b.level, b.binding = c.level, c
	result := b.subquery(c.syntax.Ctequery)
	b.level, b.binding = reader, outer
	if (c.syntax.SearchClause != nil || c.syntax.CycleClause != nil) && !c.isRecursive() {
		b.fail(c.syntax.Location, sqlerr.SyntaxError, "WITH query is not recursive")
	}
	b.rename(result.fields, c.syntax.Aliascolnames, "WITH query", c.syntax.Ctename, c.syntax.Location)
	c.fields, c.volatile = result.fields, b.volatileCalls > calls
	c.shared = &plan.Shared{Name: c.syntax.Ctename, Input: result.node, Columns: result.columns()}
}

func (c *cte) isRecursive() bool { return c != nil && c.recursion != nil && c.recursion.reader != nil }

func (b *binder) findCTE(name string) *cte {
	for l := b.level; l != nil; l = l.parent {
		if c := l.ctes[name]; c != nil {
			return c
		}
	}
	return nil
}

func (b *binder) readCTE(c *cte, at int32) result {
	if b.bindCTE(c); c.shared == nil {
		return b.readItself(c, at)
	}
	scan := b.sharedScan(c.shared)
	reader := &plan.Project{Input: scan}
	fields := slices.Clone(c.fields)
	for i := range fields {
		fields[i].expr = ref(b.define(&reader.Items, fields[i].name, ref(scan.Columns[i])))
	}
	c.readers = append(c.readers, reader)
	return result{node: reader, fields: fields}
}

func (b *binder) sharedScan(source *plan.Shared) *plan.SharedScan {
	return &plan.SharedScan{Source: source, Columns: mapped(source.Columns, func(c plan.Column) plan.Column { return b.newColumn(c.Name, c.Type) })}
}

// inlineIfReadOnce puts the query in the place of its only reader. A volatile one stays
// shared, since a reader within a subquery would run it again for each outer row.
func (c *cte) inlineIfReadOnce() {
	if len(c.readers) != 1 || c.volatile || c.syntax.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways {
		return
	}
	reader := c.readers[0]
	reader.Input = c.shared.Input
	for i, column := range c.shared.Columns {
		reader.Items[i].Expr = ref(column)
	}
}
