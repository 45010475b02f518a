// Package match finds the parts of a plan that a projection can answer, and rewrites them to read it.
package match

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/shape"
)

// Site is a region of a plan that reads tables, with the aggregation directly above it, if there is one.
type Site struct {
	*shape.Region
	Context   *tree.Context
	Aggregate *plan.Aggregate
	// Live has the columns that the statement reads anywhere.
	Live map[plan.ColumnID]bool
}

// Rewrite offers each site of a simplified query to replace, which returns nil to leave it. A replacement is offered in turn.
func Rewrite(c *tree.Context, q *plan.Query, replace func(*Site) plan.Node) plan.Node {
	live, repeatable := survey(c, q)
	if !repeatable {
		return q.Root
	}
	var sources tree.Sources
	var visit func(plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node {
		site, top := &Site{Context: c, Live: live}, n
		if site.Aggregate, _ = n.(*plan.Aggregate); site.Aggregate != nil {
			top = site.Aggregate.Input
		}
		if site.Region = shape.Flatten(top); site.Usable() {
			if better := replace(site); better != nil {
				return visit(better)
			}
		}
		var within func(plan.Node) plan.Node
		within = func(inner plan.Node) plan.Node {
			if inner != n && !site.Inside[inner] {
				return visit(inner)
			}
			return tree.MapSubqueries(sources.MapInputs(inner, within), visit)
		}
		return within(n)
	}
	return visit(q.Root)
}

// survey returns the columns that a query reads, and whether it is free of volatile calls, which see every row.
func survey(c *tree.Context, q *plan.Query) (live map[plan.ColumnID]bool, repeatable bool) {
	live, repeatable = map[plan.ColumnID]bool{}, true
	use := func(columns ...plan.Column) {
		for _, column := range columns {
			live[column.ID] = true
		}
	}
	useExpr := func(e plan.Expr) { plan.EachRef(e, func(column plan.Column) { use(column) }) }
	var items []plan.Item
	use(q.Result...)
	tree.RewriteNested(q.Root, func(n plan.Node) plan.Node {
		c.Poll()
		repeatable = repeatable && !tree.HasExpr(n, plan.IsVolatile)
		switch n := n.(type) {
		case *plan.Project:
			items = append(items, n.Items...)
		case *plan.Union:
			if n.Table == nil {
				use(slices.Concat(n.Sources...)...)
			}
		case *plan.Recursion:
			use(slices.Concat(n.Sources...)...)
		case *plan.SharedScan:
			use(n.Source.Columns...)
		default:
			tree.EachExpr(n, useExpr)
		}
		return n
	})
	// An item comes after those that it reads, unless one is in a subquery of the other's node.
	for known := -1; known < len(live); {
		known = len(live)
		for _, item := range slices.Backward(items) {
			if live[item.Column.ID] {
				useExpr(item.Expr)
			}
		}
	}
	return live, repeatable
}
