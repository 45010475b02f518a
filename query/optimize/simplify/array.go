package simplify

import (
	"pilaster/internal/types"
	"pilaster/query/function/array"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// arrayCall turns = ANY and <> ALL over a constant array into IN, which scans can test, and
// takes a field straight from the constructor of its row. It returns nil for any other call.
func (s *Simplifier) arrayCall(call *plan.Call) plan.Expr {
	if call.Fn == array.Field {
		if row, ok := call.Args[0].(*plan.Call); ok && array.IsRow(row.Fn) {
			return tree.As(row.Args[call.Args[1].(*plan.Const).Value.Word], call.T)
		}
	}
	q, _ := array.QuantifierOf(call.Fn)
	if !q.Membership || !tree.IsConst(call.Args[1]) {
		return nil
	}
	list, in := call.Args[1].(*plan.Const), &plan.In{Arg: call.Args[0]}
	var elements types.Array
	switch {
	case list.Value.Null:
		return tree.Null(types.Bool)
	case elements.Read(list.T, list.Value.Bytes) != nil:
		return nil
	case len(elements.Items) == 0:
		return boolean(q.All)
	}
	for _, item := range elements.Items {
		value, err := types.ParseItem(in.Arg.Type(), item)
		if err != nil {
			return nil
		}
		in.List = append(in.List, &plan.Const{Value: value, T: in.Arg.Type()})
	}
	if q.All {
		return not(s.in(in))
	}
	return s.in(in)
}
