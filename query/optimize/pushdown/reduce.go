package pushdown

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// reduce returns a cheaper kind of join that gives the same rows under the conditions, and
// the conditions that still apply to it. It returns nil if there is none.
func (p *pusher) reduce(j *plan.Join, conditions, later []plan.Expr) (plan.Node, []plan.Expr) {
	rejected := func(side plan.Node) bool {
		return tree.AnyRejects(conditions, p.Outputs(side)) || tree.AnyRejects(later, p.Outputs(side))
	}
	switch j.Kind {
	case plan.FullJoin:
		if rejected(j.Left) {
			return withKind(j, plan.LeftJoin), conditions
		}
		if rejected(j.Right) {
			return &plan.Join{Kind: plan.LeftJoin, Left: j.Right, Right: j.Left, Conditions: j.Conditions}, conditions
		}
	case plan.SingleJoin:
		if p.MatchesOnce(j) {
			return withKind(j, plan.LeftJoin), conditions
		}
	case plan.LeftJoin:
		if rejected(j.Right) {
			return withKind(j, plan.InnerJoin), conditions
		}
		if at := slices.IndexFunc(conditions, func(e plan.Expr) bool { return p.meansNoMatch(e, j) }); at >= 0 {
			return tree.Project(withKind(j, plan.AntiJoin), tree.Nulls(plan.Outputs(j.Right))...), without(conditions, at)
		}
	case plan.MarkJoin:
		return p.reduceMark(j, conditions)
	default:
	}
	return nil, nil
}

// meansNoMatch reports whether e is IS NULL of a right column that no match leaves NULL.
func (p *pusher) meansNoMatch(e plan.Expr, j *plan.Join) bool {
	test, ok := e.(*plan.IsNull)
	if !ok || test.Negated {
		return false
	}
	column, ok := tree.BareColumn(test.Arg)
	return ok && p.Outputs(j.Right).Has(column.ID) &&
		(tree.AnyRejects(j.Conditions, tree.Set{column.ID}) || p.NeverNull(test.Arg, j.Right))
}

func (p *pusher) reduceMark(j *plan.Join, conditions []plan.Expr) (plan.Node, []plan.Expr) {
	twoValued := tree.Edit(j, func(j *plan.Join) {
		if j.Test != nil {
			j.Conditions, j.Test = slices.Concat(j.Conditions, p.simplifier.Conditions(j.Test)), nil
		}
	})
	if j.Test != nil && p.NeverNull(j.Test, j.Left, j.Right) {
		return twoValued, conditions
	}
	isMark := func(e plan.Expr) bool {
		ref, ok := e.(*plan.Ref)
		return ok && ref.Column.ID == j.Mark.ID
	}
	// The constant stands in for the mark if something else reads it.
	for at, e := range conditions {
		if isMark(e) {
			return tree.Project(withKind(twoValued, plan.SemiJoin), plan.Item{Column: j.Mark, Expr: tree.True}), without(conditions, at)
		}
		if j.Test == nil && isMark(tree.Negated(e)) {
			return tree.Project(withKind(j, plan.AntiJoin), plan.Item{Column: j.Mark, Expr: tree.False}), without(conditions, at)
		}
	}
	return nil, nil
}

func withKind(j *plan.Join, kind plan.JoinKind) *plan.Join {
	return &plan.Join{Kind: kind, Left: j.Left, Right: j.Right, Conditions: j.Conditions, Lateral: j.Lateral}
}

func without(conditions []plan.Expr, at int) []plan.Expr {
	return slices.Concat(conditions[:at], conditions[at+1:])
}
