package unnest

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// dependentJoin returns j, whose right side may read its left, as joins that do not. If
// there is a guard, a column of the left side, rows where it is false have no match, and
// nothing that can fail is evaluated on their behalf.
func (u *unnester) dependentJoin(j *plan.Join, guard plan.Expr) plan.Node {
	j = tree.Edit(j, func(j *plan.Join) { j.Lateral = false })
	if guard == nil {
		if !u.Free(j.Right).Intersects(u.Outputs(j.Left)) {
			return j
		}
		if j.Kind == plan.LeftJoin && len(j.Conditions) == 0 && tree.ExactlyOneRow(j.Right) {
			j.Kind = plan.InnerJoin
		}
		if j.Kind == plan.InnerJoin {
			if raised := u.raise(j); raised != nil {
				return tree.Filter(raised, j.Conditions...)
			}
		}
	}
	u.shield(j, guard)
	d := dependence{unnester: u, outer: u.Free(j.Right).Intersect(u.Outputs(j.Left))}
	if len(d.outer) == 0 {
		return j
	}
	if !tree.AnyExpr(j.Right, plan.IsVolatile) {
		if lifted := d.liftInto(j); lifted != nil {
			return lifted
		}
	}
	return d.joinThroughDomain(j, guard)
}

// raise rewrites a dependent inner join, less its conditions, so that the top node of its
// right side comes above the join. It returns nil if that node works on whole sets of rows.
func (u *unnester) raise(j *plan.Join) plan.Node {
	switch right := j.Right.(type) {
	case *plan.Project, *plan.Filter, *plan.Expand:
		below := &plan.Join{Left: j.Left, Right: plan.Inputs(right)[0]}
		if values, ok := below.Right.(*plan.Values); ok && len(values.Rows) == 1 {
			return tree.WithInputs(right, u.raise(below))
		}
		return tree.WithInputs(right, u.dependentJoin(below, nil))
	case *plan.Values:
		if len(right.Rows) == 1 {
			items := make([]plan.Item, len(right.Columns))
			for i, column := range right.Columns {
				items[i] = plan.Item{Column: column, Expr: right.Rows[0][i]}
			}
			return tree.Project(j.Left, items...)
		}
	}
	return nil
}

// canFail reports whether n can fail in a way that a query may guard against.
func canFail(n plan.Node) (can bool) {
	tree.Walk(n, func(n plan.Node) {
		j, ok := n.(*plan.Join)
		can = can || ok && j.Kind == plan.SingleJoin || tree.HasExpr(n, tree.Risky) || expandsRiskily(n)
	})
	return can
}

// expandsRiskily reports whether n calls a set-returning function that refuses some values.
func expandsRiskily(n plan.Node) bool {
	expand, ok := n.(*plan.Expand)
	return ok && slices.ContainsFunc(expand.Calls, func(item plan.Item) bool {
		call := item.Expr.(*plan.Call)
		return len(call.Args) > 0 && call.Fn.Name != "unnest" && (call.Fn.Name != "generate_series" || len(call.Args) > 2)
	})
}

// shield edits j so that risky expressions of its right side run only on rows that some
// left row asks for. It makes them read a column of the left side, which keeps them above
// the correlating conditions however the plan is rearranged.
func (u *unnester) shield(j *plan.Join, guard plan.Expr) {
	if guard != nil {
		j.Conditions = slices.Concat([]plan.Expr{guard}, j.Conditions)
		if j.Test != nil {
			j.Test = guardCalls(j.Test, guard, u.Outputs(j.Left))
		}
	}
	if !canFail(j.Right) {
		return
	}
	outer := u.Outputs(j.Left)
	tie := guard
	if guard == nil {
		item := u.NewItem("reached", tree.True)
		j.Left, tie = tree.Project(j.Left, item), tree.Ref(item.Column)
	}
	var visit func(n plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node {
		if guard == nil && !u.Free(n).Intersects(outer) {
			return n
		}
		n = tree.MapExprs(tree.MapInputs(n, visit), func(e plan.Expr) plan.Expr {
			switch {
			case !tree.ReadsAny(e, outer):
				return guardCalls(e, tie, nil)
			case guard != nil:
				return guardCalls(e, tie, outer)
			default:
				return e
			}
		})
		if scan, ok := n.(*plan.Scan); ok && tree.HasExpr(scan, tree.Risky) { // a scan cannot read the left side
			risky, safe := tree.Partition(scan.Filter, tree.Risky)
			return tree.Filter(tree.Edit(scan, func(scan *plan.Scan) { scan.Filter = safe }), risky...)
		}
		if guard != nil && expandsRiskily(n) {
			return tree.WithInputs(n, tree.Filter(plan.Inputs(n)[0], guard))
		}
		if single, ok := n.(*plan.Join); ok && single.Kind == plan.SingleJoin {
			return tree.Edit(single, func(j *plan.Join) { j.Conditions = slices.Concat([]plan.Expr{tie}, j.Conditions) })
		}
		return n
	}
	j.Right = visit(j.Right)
}

// guardCalls makes the risky calls in e conditional on guard. If reading is not nil, it
// leaves those that read none of it, so that an equality with the outer row stays a join key.
func guardCalls(e, guard plan.Expr, reading tree.Set) plan.Expr {
	if tree.IsRiskyCall(e) && (reading == nil || tree.ReadsAny(e, reading)) {
		return tree.When(guard, e)
	}
	return plan.MapOperands(e, func(operand plan.Expr) plan.Expr { return guardCalls(operand, guard, reading) })
}

// dependence is the removal of one dependent join.
type dependence struct {
	*unnester
	outer tree.Set // the columns of the left side that the right side reads
}

func (d *dependence) dependent(n plan.Node) bool { return d.Free(n).Intersects(d.outer) }

func (d *dependence) readsOuter(e plan.Expr) bool { return tree.ReadsAny(e, d.outer) }
