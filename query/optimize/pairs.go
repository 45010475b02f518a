package optimize

import (
	"math"
	"slices"

	"pilaster/query/optimize/estimate"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// These rewrites tell a join that is ready to run which of its pairs cannot matter.

// hashRowTest gives (a, b) IN (SELECT ...) a condition by which pairs can be looked up. Any
// pair that differs in a field, with neither side NULL, has no part in the result.
func hashRowTest(estimator *estimate.Estimator, n plan.Node) plan.Node {
	j, ok := n.(*plan.Join)
	if !ok || j.Test == nil || len(j.Keys) > 0 || len(tree.Conjuncts(j.Test)) < 2 {
		return n
	}
	var best *plan.Call
	var most float64
	for _, field := range tree.Conjuncts(j.Test) {
		if equal := tree.Comparison(field); equal != nil && equal.Fn.Name == "=" && tree.Harmless(equal) {
			if distinct := min(estimator.Domain(equal.Args[0]).Distinct, estimator.Domain(equal.Args[1]).Distinct); distinct > most {
				best, most = equal, distinct
			}
		}
	}
	if best == nil {
		return n
	}
	undecided := &plan.Or{Args: []plan.Expr{best, &plan.IsNull{Arg: best.Args[0]}, &plan.IsNull{Arg: best.Args[1]}}}
	return tree.Edit(j, func(j *plan.Join) { j.Conditions = append(slices.Clip(j.Conditions), undecided) })
}

// pairsPerBuiltRow is from how many pairs for each row of a side it pays to build that side.
const pairsPerBuiltRow = 20

// nearestOnly finds the joins whose matches are read only for the first few in some order,
// as in a search for the latest price before each sale.
func nearestOnly(c *tree.Context, estimator *estimate.Estimator, n plan.Node) plan.Node {
	var mark func(n plan.Node, groups []plan.Expr, nearest plan.Nearest) plan.Node
	mark = func(n plan.Node, groups []plan.Expr, nearest plan.Nearest) plan.Node {
		switch n := n.(type) {
		case *plan.Sort:
			return tree.MapInputs(n, func(input plan.Node) plan.Node { return mark(input, groups, nearest) })
		case *plan.Project:
			bindings, opaque := tree.Inline(n.Items)
			if nearest.By = bindings.Apply(nearest.By); len(opaque) == 0 && bindings.Fits(&plan.And{Args: groups}) && tree.Small(nearest.By, maxKeySize) {
				return tree.MapInputs(n, func(input plan.Node) plan.Node { return mark(input, tree.Map(groups, bindings.Apply), nearest) })
			}
		case *plan.Join:
			if n.Kind > plan.LeftJoin || len(n.Conditions) == 0 {
				break
			}
			j := tree.Edit(n, func(j *plan.Join) { j.Nearest, j.BuildLeft = &nearest, tree.ReadsAny(nearest.By, c.Outputs(j.Left)) })
			built, streamed := sides(j)
			known := c.Outputs(*streamed)
			for _, key := range j.Keys { // the streamed row settles these too
				for _, side := range []plan.Expr{key.Left, key.Right} {
					if column, ok := tree.BareColumn(side); ok && j.Kind == plan.InnerJoin && tree.EqualMeansSame(column.Type) {
						known = known.With(column.ID)
					}
				}
			}
			if tree.ReadsOnly(&plan.And{Args: groups}, known) && tree.Repeatable(&plan.And{Args: groups}) && (j.Kind == plan.InnerJoin || !j.BuildLeft) &&
				(j.BuildLeft == n.BuildLeft || estimator.Rows(n) > pairsPerBuiltRow*estimator.Rows(*built)) {
				return j
			}
		}
		return n
	}
	within := func(n plan.Node, groups []plan.Expr, nearest plan.Nearest) plan.Node {
		return tree.MapInputs(n, func(input plan.Node) plan.Node { return mark(input, groups, nearest) })
	}
	switch n := n.(type) {
	case *plan.Aggregate:
		if len(n.Calls) == 1 && n.Calls[0].Filter == nil && (n.Calls[0].Fn.Name == "min" || n.Calls[0].Fn.Name == "max") {
			keys := tree.Map(n.Keys, func(key plan.Item) plan.Expr { return key.Expr })
			return within(n, keys, plan.Nearest{By: n.Calls[0].Args[0], Descending: n.Calls[0].Fn.Name == "max", Rows: 1})
		}
	case *plan.Filter:
		if w, ok := n.Input.(*plan.Window); ok && w.First > 0 && len(w.OrderBy) > 0 {
			nearest := plan.Nearest{By: w.OrderBy[0].Expr, Descending: w.OrderBy[0].Descending, Rows: int(min(w.First, math.MaxInt32))}
			return tree.WithInputs(n, within(w, w.PartitionBy, nearest))
		}
	}
	return n
}
