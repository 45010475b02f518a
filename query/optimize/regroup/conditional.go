package regroup

import (
	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// conditionalSum rewrites sum(CASE WHEN c THEN x ELSE 0 END) of numerics with a FILTER, since
// the 0 has a scale of its own and would keep the sum from adding plain words. It returns
// nil for any other call.
func (s *sharing) conditionalSum(call plan.AggregateCall) plan.Expr {
	if call.Fn.Name != "sum" || call.Distinct || call.Filter != nil || len(call.OrderBy) > 0 {
		return nil
	}
	choice, ok := call.Args[0].(*plan.Case)
	if !ok || choice.T.OID != types.NumericOID || len(choice.Whens) != 1 || !isPlainZero(choice.Else) {
		return nil
	}
	when := choice.Whens[0]
	call.Column, call.Args, call.Filter = s.NewColumn("sum", call.Column.Type), []plan.Expr{when.Then}, when.If
	// Without a value to add, the sum is 0 if any row gives the 0. That is any row at all, unless x can be NULL.
	zeros := plan.AggregateCall{Column: s.NewColumn("count", types.Int8), Fn: tree.Builtin("count")}
	if !s.NeverNull(when.Then, s.input) {
		zeros.Filter = tree.Not(&plan.Coalesce{Args: []plan.Expr{when.If, tree.False}, T: types.Bool})
	}
	otherwise := tree.When(tree.Compare(">", s.add(zeros), tree.Word(types.Int8, 0), ""), choice.Else)
	return &plan.Coalesce{Args: []plan.Expr{s.add(call), otherwise}, T: call.Column.Type}
}

func isPlainZero(e plan.Expr) bool {
	constant, ok := e.(*plan.Const)
	if !ok || constant.Value.Null {
		return false
	}
	value := types.DecodeDecimal(constant.Value.Bytes)
	return value.IsZero() && value.Scale() == 0
}
