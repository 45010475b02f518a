package optimize

import (
	"slices"

	"pilaster/query/exec/eval"
	"pilaster/query/optimize/pushdown"
	"pilaster/query/optimize/simplify"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// Two rules keep a user's expressions off the rows that are hidden from them. No pass moves anything beneath
// a Barrier but leakproof conditions. And a scan tests its leakproof conditions before the others, so a
// Barrier that has only such conditions, on nothing but scans, is not needed: its query is planned like any other.

// lowerBarriers removes the barriers that the second rule makes needless from a simplified plan.
func lowerBarriers(c *tree.Context, s *simplify.Simplifier, root plan.Node, pushesDown bool) plan.Node {
	return tree.RewriteNested(root, func(n plan.Node) plan.Node {
		barrier, ok := n.(*plan.Barrier)
		if !ok {
			return n
		}
		input := barrier.Input
		if filter, ok := input.(*plan.Filter); ok && slices.ContainsFunc(filter.Conditions, tree.HasSubquery) {
			input = tree.Filter(filter.Input, s.Conditions(tree.Map(filter.Conditions, withoutConstantSubqueries)...)...)
		}
		if pushesDown && scansSuffice(c, s, input) {
			return input
		}
		if barrier.Sealed {
			return tree.WithInputs(barrier, input)
		}
		raiseConstants(c, input)
		return &plan.Barrier{Input: input, Sealed: failsAtWill(s, input)}
	})
}

// withoutConstantSubqueries replaces each (SELECT constant), as policies are written so that Postgres computes a setting once.
func withoutConstantSubqueries(e plan.Expr) plan.Expr {
	if subquery, ok := e.(*plan.Subquery); ok && subquery.Kind == plan.ScalarSubquery {
		if project, ok := subquery.Query.(*plan.Project); ok {
			row, isRow := project.Input.(*plan.Values)
			bindings, _ := tree.Inline(project.Items)
			if value := bindings.Apply(subquery.Value); isRow && len(row.Rows) == 1 && tree.IsConst(value) {
				return value
			}
		}
	}
	return plan.MapOperands(e, withoutConstantSubqueries)
}

func scansSuffice(c *tree.Context, s *simplify.Simplifier, n plan.Node) bool {
	if filter, ok := n.(*plan.Filter); ok {
		if _, ok := filter.Input.(*plan.Scan); ok {
			return tree.All(filter.Conditions, func(e plan.Expr) bool { return tree.Leakproof(e) && tree.ReadsOnly(e, c.Outputs(filter.Input)) })
		}
	}
	suffice := true
	tree.Walk(pushdown.Plan(c, s, n), func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
			suffice = suffice && tree.All(n.Filter, tree.Leakproof)
		case *plan.Project, *plan.Union, *plan.Values:
			suffice = suffice && !tree.HasExpr(n, tree.HasSubquery)
		default:
			suffice = false
		}
	})
	return suffice
}

// failsAtWill reports whether the user may be able to make n fail, by the value of a setting.
func failsAtWill(s *simplify.Simplifier, n plan.Node) (fails bool) {
	steered := func(e plan.Expr) bool {
		return tree.IsRiskyCall(e) && (plan.IsConstant(e) || plan.IsVolatile(e) || plan.Contains(e, s.IsOfSession))
	}
	tree.RewriteNested(n, func(n plan.Node) plan.Node {
		fails = fails || tree.HasExpr(n, func(e plan.Expr) bool { return plan.Contains(e, steered) })
		return n
	})
	return fails
}

// raiseConstants fails the statement if a condition has a constant that fails, such as a setting that is
// missing, whether or not there is a row to test. Postgres does so as it plans.
func raiseConstants(c *tree.Context, n plan.Node) {
	var raise func(e plan.Expr)
	raise = func(e plan.Expr) {
		switch e.(type) {
		case *plan.Case, *plan.Coalesce, *plan.Const:
		default:
			if !plan.IsConstant(e) || plan.IsVolatile(e) {
				for _, operand := range plan.Operands(e) {
					raise(operand)
				}
			} else if _, err := eval.Constant(e, c.Session); err != nil {
				c.Fail(err)
			}
		}
	}
	tree.RewriteNested(n, func(n plan.Node) plan.Node {
		if _, ok := n.(*plan.Filter); ok {
			tree.EachExpr(n, raise)
		}
		return n
	})
}

// leakproofFirst brings a scan's conditions under the second rule, and otherwise keeps their order.
func leakproofFirst(n plan.Node) plan.Node {
	scan, ok := n.(*plan.Scan)
	if !ok || len(scan.Filter) < 2 || tree.All(scan.Filter, tree.Leakproof) {
		return n
	}
	return tree.Edit(scan, func(scan *plan.Scan) { scan.Filter = slices.Concat(tree.Partition(scan.Filter, tree.Leakproof)) })
}

// withoutBarrier is for a plan in which nothing will move again.
func withoutBarrier(n plan.Node) plan.Node {
	barrier, ok := n.(*plan.Barrier)
	switch {
	case !ok:
		return leakproofFirst(n)
	case barrier.Sealed:
		return &plan.Limit{Input: barrier.Input} // which keeps every row, and across which the executor hands no keys down
	}
	return barrier.Input
}
