package unnest

import (
	"cmp"
	"slices"

	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// Postgres runs a subquery for one row after another, so they keep their order. Queries count
// on that to map an array's elements, or to nest sorted results. A join keeps no order, so
// here the rows are sorted again after it.

// inOrder returns n with keys for the order of its rows, if they have one: that of a sort, of
// a list, or of a function's results.
func (u *unnester) inOrder(n plan.Node) (plan.Node, []plan.SortKey) {
	by := func(position plan.Column) []plan.SortKey { return []plan.SortKey{{Expr: tree.Ref(position)}} }
	if keys := tree.Ordering(n); keys != nil {
		return n, keys
	}
	switch n := n.(type) {
	case *plan.Project, *plan.Filter:
		if input, keys := u.inOrder(plan.Inputs(n)[0]); keys != nil {
			return tree.WithInputs(n, input), keys
		}
	case *plan.Expand:
		if tree.ExactlyOneRow(n.Input) {
			position := cmp.Or(n.Ordinality, new(u.NewColumn("position", types.Int8)))
			return tree.Edit(n, func(n *plan.Expand) { n.Ordinality = position }), by(*position)
		}
	case *plan.Values:
		if len(n.Rows) > 1 {
			position := u.NewColumn("position", types.Int8)
			numbered := &plan.Values{Columns: append(slices.Clip(n.Columns), position)}
			for i, row := range n.Rows {
				numbered.Rows = append(numbered.Rows, append(slices.Clip(row), tree.Word(types.Int8, int64(i))))
			}
			return numbered, by(position)
		}
	}
	return n, nil
}

// ignoresOrder reports whether an aggregate's result is the same for any order of its input.
func ignoresOrder(n *plan.Aggregate) bool {
	return len(n.Calls) > 0 && !slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool {
		return call.Fn.OrderSensitive && len(call.OrderBy) == 0
	})
}

// unordered strips from n the sorts that only order its result.
func unordered(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Sort:
		return unordered(n.Input)
	case *plan.Project, *plan.Filter:
		return tree.MapInputs(n, unordered)
	default:
		return n
	}
}
