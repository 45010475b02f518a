package pushdown

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

func (p *pusher) join(j *plan.Join, conditions, later []plan.Expr) plan.Node {
	if reduced, rest := p.reduce(j, conditions, later); reduced != nil {
		return p.push(reduced, rest, later)
	}
	switch j.Kind {
	case plan.InnerJoin:
		return p.innerJoin(j, conditions, later)
	case plan.FullJoin:
		return tree.Filter(tree.MapInputs(j, p.descend), conditions...)
	default:
		return p.leftJoin(j, conditions, later)
	}
}

func (p *pusher) innerJoin(j *plan.Join, conditions, later []plan.Expr) plan.Node {
	left, right := p.Outputs(j.Left), p.Outputs(j.Right)
	moving, staying := p.movable(slices.Concat(j.Conditions, conditions), p.Outputs(j))
	moving = append(moving, p.transitive(moving, j.Left, j.Right)...)
	toLeft, moving := tree.Partition(moving, readsOnly(left))
	toRight, own := tree.Partition(moving, readsOnly(right))
	own = append(own, staying...)
	later = slices.Concat(later, own)
	pushed := &plan.Join{
		Left:       p.push(j.Left, append(toLeft, p.implied(own, left)...), later),
		Right:      p.push(j.Right, append(toRight, p.implied(own, right)...), later),
		Conditions: own,
		Lateral:    j.Lateral,
	}
	if yieldsNothing(pushed.Left) || yieldsNothing(pushed.Right) {
		return tree.Empty(j)
	}
	pushed.Conditions = p.withPlainEquality(pushed)
	return pushed
}

// leftJoin handles the kinds that put out each left row on its own merits.
func (p *pusher) leftJoin(j *plan.Join, conditions, later []plan.Expr) plan.Node {
	left, right := p.Outputs(j.Left), p.Outputs(j.Right)
	toLeft, above := split(conditions, readsOnly(left))
	moving, staying := p.movable(j.Conditions, left.Union(right))
	if slices.ContainsFunc(moving, isFalse) {
		moving = []plan.Expr{tree.False}
	}
	derived := p.transitive(slices.Concat(moving, toLeft), j.Left, j.Right)
	toRight, own := tree.Partition(moving, readsOnly(right))
	toRight = slices.Concat(toRight, tree.Keep(derived, readsOnly(right)), p.implied(own, right))
	later = slices.Concat(later, above)
	if j.Kind == plan.SemiJoin {
		var fromOwn []plan.Expr
		fromOwn, own = tree.Partition(own, func(e plan.Expr) bool { return tree.ReadsOnly(e, left) && !tree.Risky(e) })
		toLeft = slices.Concat(toLeft, fromOwn, tree.Keep(derived, readsOnly(left)), p.implied(own, left))
		later = append(later, own...)
	}
	own = append(own, staying...)
	pushed := tree.Edit(j, func(j *plan.Join) {
		j.Left = p.push(j.Left, append(toLeft, p.implied(above, left)...), later)
		j.Right, j.Conditions = p.push(j.Right, toRight, own), own
	})
	if yieldsNothing(pushed.Left) {
		return tree.Empty(j)
	}
	pushed.Conditions = p.withPlainEquality(pushed)
	return tree.Filter(pushed, above...)
}

func readsOnly(columns tree.Set) func(plan.Expr) bool {
	return func(e plan.Expr) bool { return tree.ReadsOnly(e, columns) }
}

// withPlainEquality returns the conditions of j, with = for IS NOT DISTINCT FROM where one
// side is never NULL.
func (p *pusher) withPlainEquality(j *plan.Join) []plan.Expr {
	return tree.Map(j.Conditions, func(e plan.Expr) plan.Expr {
		if test, ok := e.(*plan.NotDistinct); ok &&
			slices.ContainsFunc(test.Equal.Args, func(arg plan.Expr) bool { return p.NeverNull(arg, j.Left, j.Right) }) {
			return test.Equal
		}
		return e
	})
}
