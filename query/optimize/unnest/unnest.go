// Package unnest turns subqueries and lateral joins into plain joins, innermost first.
//
// A subquery becomes a dependent join, whose right side reads columns of its left. Where
// the conditions that read them can be lifted out of the right side, the join takes them
// over. Otherwise the right side is computed once for each distinct value of those columns,
// as in Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).
package unnest

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// Needed reports whether a plan holds a subquery or a lateral join.
func Needed(root plan.Node) (needed bool) {
	tree.Walk(root, func(n plan.Node) {
		j, ok := n.(*plan.Join)
		needed = needed || ok && j.Lateral || tree.HasExpr(n, tree.HasSubquery)
	})
	return needed
}

// Plan returns root without subqueries, lateral joins or references to enclosing queries.
func Plan(c *tree.Context, root plan.Node) plan.Node {
	u := unnester{Context: c, joined: map[plan.ColumnID]bool{}}
	return tree.RewriteNested(root, u.node)
}

type unnester struct {
	*tree.Context
	joined map[plan.ColumnID]bool // the columns of the subqueries that are joins by now
}

// node unnests n, whose inputs and whose subqueries' own plans are already done.
func (u *unnester) node(n plan.Node) plan.Node {
	if j, ok := n.(*plan.Join); ok && j.Lateral {
		left, order := u.inOrder(j.Left)
		return tree.Sort(u.join(tree.WithInputs(j, left, j.Right).(*plan.Join)), order)
	} else if ok {
		return u.join(j)
	}
	if limit, ok := n.(*plan.Limit); ok && isComputed(limit.Count, limit.Offset) {
		return u.numberedLimit(limit, nil)
	}
	aggregate, ok := n.(*plan.Aggregate)
	keepsOrder := !ok || !ignoresOrder(aggregate)
	if !keepsOrder {
		n = tree.MapInputs(n, unordered)
	}
	if !tree.HasExpr(n, tree.HasSubquery) {
		return n
	}
	h := &hoister{unnester: u, input: plan.Inputs(n)[0]}
	var order []plan.SortKey
	if keepsOrder {
		h.input, order = u.inOrder(h.input)
	}
	switch n := n.(type) {
	case *plan.Filter:
		h.filter(n.Conditions)
		return tree.Sort(h.input, order)
	case *plan.Project:
		for _, item := range n.Items {
			item.Expr = h.expr(item.Expr, nil)
			h.input = tree.Project(h.input, item)
		}
		return tree.Sort(h.input, order)
	case *plan.Aggregate:
		return h.unary(tree.Edit(n, func(n *plan.Aggregate) { n.Calls = tree.Map(n.Calls, h.aggregateCall) }), order)
	default:
		return h.unary(n, order)
	}
}

// isComputed reports whether a bound of a Limit holds a subquery.
func isComputed(bounds ...plan.Expr) bool {
	return slices.ContainsFunc(bounds, func(e plan.Expr) bool { return e != nil && tree.HasSubquery(e) })
}

func (u *unnester) join(j *plan.Join) plan.Node {
	nested, plain := tree.Partition(j.Conditions, tree.HasSubquery)
	switch {
	case len(nested) == 0 && !j.Lateral:
		return j
	case len(nested) == 0:
		return u.dependentJoin(j, nil)
	case j.Kind == plan.InnerJoin:
		return u.node(tree.Filter(u.join(tree.Edit(j, func(j *plan.Join) { j.Conditions = plain })), nested...))
	}
	sides := u.sides(j.Left, j.Right)
	if hoisted, ok := sides.hoist(j.Conditions); ok {
		return u.join(tree.Edit(j, func(j *plan.Join) { j.Left, j.Right, j.Conditions = sides.left.input, sides.right.input, hoisted }))
	}
	if j.Kind == plan.FullJoin {
		return u.fullJoin(j)
	}
	right := u.node(tree.Filter(j.Right, j.Conditions...))
	return u.dependentJoin(&plan.Join{Kind: j.Kind, Left: j.Left, Right: right}, nil)
}

// fullJoin numbers the rows of both sides, finds the numbers that match by an inner join, and
// joins the sides through those.
func (u *unnester) fullJoin(j *plan.Join) plan.Node {
	numbered := func(side plan.Node) (plan.Node, plan.Column) {
		side, number := u.number(side, "row_number", nil, nil)
		return u.shared("numbered rows", side), number
	}
	left, leftNumber := numbered(j.Left)
	right, rightNumber := numbered(j.Right)
	matching := tree.Renaming{}
	matches := u.Clone(u.join(&plan.Join{Left: left, Right: right, Conditions: j.Conditions}), matching)
	same := func(number plan.Column) []plan.Expr {
		return []plan.Expr{tree.Equals(tree.Ref(number), tree.Ref(matching.Column(number)))}
	}
	matched := &plan.Join{Kind: plan.LeftJoin, Left: left, Right: matches, Conditions: same(leftNumber)}
	return &plan.Join{Kind: plan.FullJoin, Left: matched, Right: right, Conditions: same(rightNumber)}
}

// shared returns a scan of n with n's columns, whose clones all read the same rows.
func (u *unnester) shared(name string, n plan.Node) plan.Node {
	own, outputs := tree.Renaming{}, plan.Outputs(n)
	source := &plan.Shared{Name: name, Input: u.Clone(n, own)}
	source.Columns = own.Columns(outputs)
	return &plan.SharedScan{Source: source, Columns: outputs}
}

// joinSides hoists the subqueries of a join's expressions onto the side that they read.
type joinSides struct{ left, right hoister }

func (u *unnester) sides(left, right plan.Node) *joinSides {
	return &joinSides{hoister{unnester: u, input: left}, hoister{unnester: u, input: right}}
}

// hoist returns false, and changes nothing, if a subquery reads both sides.
func (s *joinSides) hoist(exprs []plan.Expr) ([]plan.Expr, bool) {
	c := s.left.Context
	left, right := c.Outputs(s.left.input), c.Outputs(s.right.input)
	var separable func(plan.Expr) bool
	separable = func(e plan.Expr) bool {
		if reads := c.Reads(e); !tree.HasSubquery(e) || !reads.Intersects(left) || !reads.Intersects(right) {
			return true
		}
		switch e.(type) {
		case *plan.Subquery, *plan.Let, *plan.Case, *plan.Coalesce:
			return false
		default:
			return tree.All(plan.Operands(e), separable)
		}
	}
	var hoist func(plan.Expr) plan.Expr
	hoist = func(e plan.Expr) plan.Expr {
		switch reads := c.Reads(e); {
		case !reads.Intersects(right):
			return s.left.expr(e, nil)
		case !reads.Intersects(left):
			return s.right.expr(e, nil)
		default:
			return plan.MapOperands(e, hoist)
		}
	}
	if !tree.All(exprs, separable) {
		return nil, false
	}
	return tree.Map(exprs, hoist), true
}
