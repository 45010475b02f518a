package optimize

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// maxMerged is how many nodes beneath a guard are searched for what it guards.
const maxMerged = 16

// computeUnderGuards copies a risky column's expression to where a CASE or FILTER guards
// its use. Postgres merges a subquery into the query around it, so there the guard holds.
func computeUnderGuards(n plan.Node) plan.Node {
	var guarded tree.Set
	note := func(exprs []plan.Expr) {
		for _, e := range exprs {
			plan.EachRef(e, func(column plan.Column) { guarded = guarded.With(column.ID) })
		}
	}
	switch n := n.(type) {
	case *plan.Project:
	case *plan.Aggregate:
		for _, call := range n.Calls {
			if call.Filter != nil {
				note(call.Args)
			}
		}
	default:
		return n
	}
	var visit func(plan.Expr)
	visit = func(e plan.Expr) {
		operands := plan.Operands(e)
		switch e.(type) {
		case *plan.Case, *plan.Coalesce, *plan.And, *plan.Or:
			if len(operands) > 0 {
				note(operands[1:])
				operands = operands[:1]
			}
		}
		for _, operand := range operands {
			visit(operand)
		}
	}
	if tree.EachExpr(n, visit); len(guarded) == 0 {
		return n
	}
	bindings, _ := tree.Inline(lastItems(n))
	for id, e := range bindings {
		if !guarded.Has(id) || !tree.Risky(e) {
			delete(bindings, id)
		}
	}
	return tree.MapExprs(n, bindings.Apply)
}

// lastItems returns, in order, the columns that are computed by n or just before it.
func lastItems(n plan.Node) (items []plan.Item) {
	for depth := range maxMerged {
		if project, ok := n.(*plan.Project); ok {
			items = slices.Concat(project.Items, items)
		} else if _, ok := n.(*plan.Filter); !ok && depth > 0 {
			break
		}
		n = plan.Inputs(n)[0]
	}
	return items
}

// computeAfterFilters moves the columns that satisfy risky above the filters and joins that do not
// read them, since Postgres computes a merged subquery's columns only for the rows that those keep.
func computeAfterFilters(c *tree.Context, n plan.Node, risky func(plan.Expr) bool) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		return tree.Project(n.Input, n.Items...) // merged, so that all can move on
	case *plan.Filter:
		input, late := postpone(c, n.Input, risky, n)
		return tree.Project(tree.WithInputs(n, input), late...)
	case *plan.Join:
		if n.Kind == plan.FullJoin || n.Lateral {
			return n
		}
		// A join that repeats a row would repeat the work, so only cheap work passes it.
		passing := func(j *plan.Join) func(plan.Expr) bool {
			return func(e plan.Expr) bool {
				return risky(e) && (j.Kind > plan.FullJoin || plan.Contains(e, isCastOrDivision) || c.MatchesOnce(j))
			}
		}
		left, late := postpone(c, n.Left, passing(n), n)
		right, more := n.Right, []plan.Item(nil)
		if n.Kind == plan.InnerJoin {
			right, more = postpone(c, right, passing(&plan.Join{Left: n.Right, Right: n.Left, Conditions: n.Conditions}), n)
		}
		return tree.Project(tree.WithInputs(n, left, right), slices.Concat(late, more)...)
	default:
		return n
	}
}

func isCastOrDivision(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && tree.IsRiskyCall(call) && (tree.IsCast(call) || call.Fn.Name == "/" || call.Fn.Name == "%")
}

// computeAfterLimit computes the columns that satisfy risky only for the rows that a limit keeps.
// That saves work, and Postgres does the same for costly ones, or if it reads an index.
func computeAfterLimit(c *tree.Context, n plan.Node, risky func(plan.Expr) bool) plan.Node {
	limit, ok := n.(*plan.Limit)
	if !ok || limit.Count == nil {
		return n
	}
	if sort, ok := limit.Input.(*plan.Sort); ok {
		if input, late := postpone(c, sort.Input, risky, sort, limit); len(late) > 0 {
			return tree.Project(tree.WithInputs(limit, tree.WithInputs(sort, input)), late...)
		}
	} else if input, late := postpone(c, limit.Input, risky, limit); len(late) > 0 {
		return tree.Project(tree.WithInputs(limit, input), late...)
	}
	return n
}

// postpone takes out of a projection the items that satisfy moves, and those computed from
// them, unless the readers need them.
func postpone(c *tree.Context, n plan.Node, moves func(plan.Expr) bool, readers ...plan.Node) (rest plan.Node, late []plan.Item) {
	project, ok := n.(*plan.Project)
	if !ok || !tree.HasExpr(project, moves) {
		return n, nil
	}
	needed := map[plan.ColumnID]bool{}
	need := func(e plan.Expr) {
		for _, id := range c.Reads(e) {
			needed[id] = true
		}
	}
	for _, reader := range readers {
		tree.EachExpr(reader, need)
	}
	for _, item := range slices.Backward(project.Items) {
		if needed[item.Column.ID] || plan.IsVolatile(item.Expr) {
			needed[item.Column.ID] = true
			need(item.Expr)
		}
	}
	var early []plan.Item
	var moved tree.Set
	for _, item := range project.Items {
		if !needed[item.Column.ID] && (c.Reads(item.Expr).Intersects(moved) || moves(item.Expr)) {
			late, moved = append(late, item), moved.With(item.Column.ID)
		} else {
			early = append(early, item)
		}
	}
	if len(late) == 0 {
		return n, nil
	}
	return tree.Project(project.Input, early...), late
}
