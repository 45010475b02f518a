// Package reorder chooses the order of joins by cost, and each one's keys and built side.
//
// Inner joins may go in any order. The right side of an outer, semi, anti or mark join
// floats among them, and is attached wherever the columns that it reads are at hand.
package reorder

import (
	"math/bits"
	"slices"

	"pilaster/internal/types"
	"pilaster/query/optimize/estimate"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

type planner struct {
	*tree.Context
	estimator *estimate.Estimator
	sources   tree.Sources
	carried   map[plan.ColumnID]bool
}

// Plan returns q's root with every join ready to run.
func Plan(c *tree.Context, estimator *estimate.Estimator, root plan.Node, result []plan.Column) plan.Node {
	p := &planner{Context: c, estimator: estimator, carried: tree.Carried(root, result)}
	return p.plan(root)
}

// AsWritten returns root with every join ready to run, in the order that it has. Equalities
// in WHERE become keys, or a list of tables would be multiplied out.
func AsWritten(c *tree.Context, root plan.Node) plan.Node {
	root = tree.Rewrite(root, func(n plan.Node) plan.Node {
		filter, ok := n.(*plan.Filter)
		if !ok {
			return n
		}
		input, rest := filter.Input, []plan.Expr(nil)
		for _, condition := range filter.Conditions {
			if keyed := withKey(c, input, condition); keyed != nil {
				input = keyed
			} else {
				rest = append(rest, condition)
			}
		}
		return tree.Filter(input, rest...)
	})
	return tree.Rewrite(root, func(n plan.Node) plan.Node {
		if j, ok := n.(*plan.Join); ok {
			return withKeys(c, j)
		}
		return n
	})
}

// withKey returns n with the condition added to the inner join whose key it is, or nil.
func withKey(c *tree.Context, n plan.Node, condition plan.Expr) plan.Node {
	j, ok := n.(*plan.Join)
	if !ok || j.Kind != plan.InnerJoin || tree.Risky(condition) {
		return nil
	}
	if _, ok := tree.JoinKey(condition, c.Outputs(j.Left), c.Outputs(j.Right)); ok && tree.ReadsOnly(condition, c.Outputs(j)) {
		return tree.Edit(j, func(j *plan.Join) { j.Conditions = append(slices.Clip(j.Conditions), condition) })
	}
	if left := withKey(c, j.Left, condition); left != nil {
		return tree.WithInputs(j, left, j.Right)
	}
	return nil
}

func withKeys(c *tree.Context, j *plan.Join) *plan.Join {
	keys, rest := c.SplitKeys(j)
	return tree.Edit(j, func(j *plan.Join) { j.Keys, j.Conditions = keys, rest })
}

func (p *planner) plan(n plan.Node) plan.Node {
	if !isJoin(n) {
		return p.opaque(n)
	}
	g := &graph{planner: p, bindings: tree.Bindings{}, owners: map[plan.ColumnID]relations{}}
	g.add(n, maxRelations)
	g.findCompoundKeys()
	return tree.Project(g.build(g.search()), g.items...)
}

// opaque plans the inputs of a node that stays where it is.
func (p *planner) opaque(n plan.Node) plan.Node {
	n = p.sources.MapInputs(n, p.plan)
	j, ok := n.(*plan.Join)
	if !ok {
		return n
	}
	j = withKeys(p.Context, j)
	j.BuildLeft = j.Kind != plan.SingleJoin && j.Test == nil && p.estimator.Rows(j.Left) < p.estimator.Rows(j.Right)
	return j
}

// width returns the cost of keeping a row of n.
func (p *planner) width(n plan.Node) (width float64) {
	for _, column := range plan.Outputs(n) {
		switch {
		case !p.carried[column.ID]:
		case column.Type.Class() == types.BytesClass:
			width += stringCost
		default:
			width++
		}
	}
	return width
}

func (g *graph) build(c *candidate) (n plan.Node) {
	defer func() { g.estimator.Set(n, c.rows) }()
	if c.left == nil {
		return g.buildLeaf(c.relations)
	}
	left, right, attached := c.left.relations, c.right.relations, g.attached(c.right.relations)
	var conditions []plan.Expr
	for _, class := range g.classes {
		if class.relations&left != 0 && class.relations&right != 0 {
			conditions = append(conditions, equal(class.narrowest(left), class.narrowest(right)))
		}
	}
	for _, p := range g.predicates {
		if c.relations.has(p.needs) && !left.has(p.needs) && (attached != nil || !right.has(p.needs)) {
			conditions = append(conditions, p.expr)
		}
	}
	j := plan.Join{Conditions: conditions}
	if conditions = nil; attached != nil {
		j, conditions = *attached.attachment, j.Conditions
	}
	j.Left, j.Right, j.BuildLeft = g.build(c.left), g.build(c.right), c.buildLeft
	return tree.Filter(withKeys(g.Context, &j), conditions...)
}

func equal(a, b *member) plan.Expr { return tree.Equals(tree.Ref(a.column), tree.Ref(b.column)) }

func (g *graph) buildLeaf(self relations) plan.Node {
	r := g.relations[bits.TrailingZeros64(uint64(self))]
	if r.attachment != nil {
		return r.node
	}
	var conditions []plan.Expr
	for _, class := range g.classes {
		first := class.narrowest(self)
		for i := range class.members {
			if other := &class.members[i]; other.relation == self && other != first {
				conditions = append(conditions, equal(first, other))
			}
		}
	}
	for _, p := range g.predicates {
		if p.needs == self {
			conditions = append(conditions, p.expr)
		}
	}
	return tree.Filter(r.node, conditions...)
}
