package unnest

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// liftInto returns j with the conditions that make its right side dependent moved into
// it, or nil if they cannot all be moved.
func (d *dependence) liftInto(j *plan.Join) plan.Node {
	total, ok := j.Right.(*plan.Aggregate)
	if !ok || len(total.Keys) > 0 {
		right, conditions, ok := d.lift(j.Right)
		if !ok || d.leavesProduct(right, conditions) {
			return nil
		}
		return tree.Edit(j, func(j *plan.Join) { j.Right, j.Conditions = right, slices.Concat(j.Conditions, conditions) })
	}
	// An aggregate without keys has a row even for a left row that matches no group.
	if j.Kind != plan.InnerJoin {
		return nil
	}
	grouped, conditions, ok := d.liftAggregate(total)
	if !ok {
		return nil
	}
	var counts []plan.Item
	grouped.Calls, counts = d.CountFromZero(grouped.Calls)
	joined := &plan.Join{Kind: plan.LeftJoin, Left: j.Left, Right: grouped, Conditions: conditions}
	return tree.Filter(tree.Project(joined, counts...), j.Conditions...)
}

// lift splits n into an independent node and conditions to test on its rows.
func (d *dependence) lift(n plan.Node) (plan.Node, []plan.Expr, bool) {
	if !d.dependent(n) {
		return n, nil, true
	}
	switch n := n.(type) {
	case *plan.Filter:
		input, lifted, ok := d.lift(n.Input)
		dependent, rest := tree.Partition(n.Conditions, d.readsOuter)
		return tree.Filter(input, rest...), slices.Concat(lifted, dependent), ok
	case *plan.Project, *plan.Sort:
		if !tree.HasExpr(n, d.readsOuter) {
			input, lifted, ok := d.lift(plan.Inputs(n)[0])
			return tree.WithInputs(n, input), lifted, ok
		}
	case *plan.Join:
		return d.liftJoin(n)
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return d.liftAggregate(n)
		}
	}
	return n, nil, false
}

func (d *dependence) liftJoin(j *plan.Join) (plan.Node, []plan.Expr, bool) {
	left, fromLeft, ok := d.lift(j.Left)
	if j.Kind != plan.InnerJoin {
		ok = ok && j.Kind != plan.FullJoin && !d.dependent(j.Right) && !tree.HasExpr(j, d.readsOuter)
		return tree.WithInputs(j, left, j.Right), fromLeft, ok
	}
	right, fromRight, rightOK := d.lift(j.Right)
	dependent, rest := tree.Partition(j.Conditions, d.readsOuter)
	return &plan.Join{Left: left, Right: right, Conditions: rest}, slices.Concat(fromLeft, fromRight, dependent), ok && rightOK
}

// liftAggregate lifts equalities with the outer row by grouping on their inner side as well.
func (d *dependence) liftAggregate(n *plan.Aggregate) (*plan.Aggregate, []plan.Expr, bool) {
	input, conditions, ok := d.lift(n.Input)
	if !ok || tree.HasExpr(n, d.readsOuter) || d.leavesProduct(input, conditions) {
		return nil, nil, false
	}
	inner := d.Outputs(input)
	grouped := &plan.Aggregate{Input: input, Keys: slices.Clip(n.Keys), Calls: n.Calls, Carried: n.Carried}
	lifted := make([]plan.Expr, len(conditions))
	for i, condition := range conditions {
		if !tree.ReadsAny(condition, inner) {
			lifted[i] = condition
			continue
		}
		if _, ok := tree.JoinKey(condition, d.outer, inner); !ok {
			return nil, nil, false
		}
		lifted[i] = plan.MapOperands(condition, func(side plan.Expr) plan.Expr {
			if d.readsOuter(side) {
				return side
			}
			column, _ := tree.BareColumn(side)
			key := d.NewItem(column.Name, side)
			grouped.Keys = append(grouped.Keys, key)
			return tree.Ref(key.Column)
		})
	}
	return grouped, lifted, true
}

// leavesProduct reports whether the lifted conditions read parts of n that nothing else ties
// together. Without those conditions, n is the product of all the rows of the parts.
func (d *dependence) leavesProduct(n plan.Node, lifted []plan.Expr) bool {
	var parts []tree.Set
	tie := func(conditions []plan.Expr) {
		for _, condition := range conditions {
			read, rest := tree.Partition(parts, func(part tree.Set) bool { return tree.ReadsAny(condition, part) })
			var tied tree.Set
			for _, part := range read {
				tied = tied.Union(part)
			}
			parts = append(slices.Clip(rest), tied)
		}
	}
	var visit func(plan.Node)
	visit = func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Project, *plan.Sort:
			visit(plan.Inputs(n)[0])
			return
		case *plan.Filter:
			visit(n.Input)
			tie(n.Conditions)
			return
		case *plan.Join:
			if n.Kind == plan.InnerJoin {
				visit(n.Left)
				visit(n.Right)
				tie(n.Conditions)
				return
			}
		}
		parts = append(parts, d.Outputs(n))
	}
	visit(n)
	return len(tree.Keep(parts, func(part tree.Set) bool { return tree.ReadsAny(&plan.And{Args: lifted}, part) })) > 1
}
