// Package match finds the parts of a plan that a projection can answer, and rewrites them to read it.
package match

import (
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/shape"
)

// Site is a region of a plan that reads tables, with the aggregation directly above it, if there is one.
type Site struct {
	*shape.Region
	Context   *tree.Context
	Aggregate *plan.Aggregate
	Live      shape.Live

	sets *groupingSets // if set, Aggregate is their finest grouping
}

// Rewrite offers each site of a simplified query to replace, which returns nil to leave it. A replacement is offered in turn.
func Rewrite(c *tree.Context, q *plan.Query, replace func(*Site) plan.Node) plan.Node {
	if !isRepeatable(q.Root) {
		return q.Root
	}
	root, live := shape.Trim(q)
	replaced := false
	var sources tree.Sources
	var visit func(plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node {
		c.Poll()
		site := newSite(c, n, live)
		if site.Usable() {
			if better := replace(site); better != nil {
				replaced = true
				return visit(better)
			}
		}
		var within func(plan.Node) plan.Node
		within = func(inner plan.Node) plan.Node {
			if inner != n && !site.Inside[inner] {
				return visit(inner)
			}
			next := tree.MapSubqueries(sources.MapInputs(inner, within), visit)
			if union, ok := next.(*plan.Union); ok && next != inner { // a partition may have a projection of its own
				return live.Narrow(union)
			}
			return next
		}
		return within(n)
	}
	if root = visit(root); !replaced {
		return q.Root
	}
	return root
}

// isRepeatable reports whether a query is free of volatile calls, which see every row.
func isRepeatable(root plan.Node) bool {
	repeatable := true
	tree.RewriteNested(root, func(n plan.Node) plan.Node {
		repeatable = repeatable && !tree.HasExpr(n, plan.IsVolatile)
		return n
	})
	return repeatable
}

// aggregation returns what stands for the site's, given what stands for its Aggregate.
func (s *Site) aggregation(n *plan.Aggregate) plan.Node {
	if s.sets != nil {
		return s.sets.around(n)
	}
	return n
}

func newSite(c *tree.Context, n plan.Node, live shape.Live) *Site {
	site := &Site{Context: c, Live: live}
	if site.Aggregate, _ = n.(*plan.Aggregate); site.Aggregate != nil {
		n = site.Aggregate.Input
		if site.sets = groupingSetsOf(site.Aggregate); site.sets != nil {
			site.Aggregate, n = site.sets.plain, site.sets.plain.Input
		}
	}
	site.Region = shape.Flatten(n)
	return site
}
