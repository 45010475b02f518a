package optimize

import (
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// limitRanks tells a Window of row numbers and ranks how far the Filter above lets them go.
func limitRanks(n plan.Node) plan.Node {
	filter, ok := n.(*plan.Filter)
	if !ok {
		return n
	}
	window, ok := filter.Input.(*plan.Window)
	if !ok || !tree.All(window.Calls, func(call plan.WindowCall) bool { return call.Fn.Name == "row_number" || call.Fn.Name == "rank" }) {
		return n
	}
	for _, condition := range filter.Conditions {
		if column, most := upperBound(condition); most > 0 && tree.Position(plan.Defined(window), column.ID) >= 0 {
			return &plan.Filter{Input: tree.Edit(window, func(w *plan.Window) { w.First = most }), Conditions: filter.Conditions}
		}
	}
	return n
}

// upperBound returns an integer that a column cannot exceed where the condition holds, or 0.
func upperBound(condition plan.Expr) (plan.Column, int64) {
	call, ok := condition.(*plan.Call)
	if !ok || len(call.Args) != 2 {
		return plan.Column{}, 0
	}
	left, right, below := call.Args[0], call.Args[1], "<"
	if tree.IsConst(left) {
		left, right, below = right, left, ">"
	}
	column, isColumn := tree.BareColumn(left)
	bound, isConst := right.(*plan.Const)
	if name := call.Fn.Name; !isColumn || !isConst || bound.Value.Null || !bound.T.IsInteger() || name != "=" && name != below && name != below+"=" {
		return plan.Column{}, 0
	}
	return column, bound.Value.Word
}
