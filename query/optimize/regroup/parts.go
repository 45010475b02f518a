package regroup

import (
	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// combiners names, for each aggregate that can be computed in parts, the one that joins them.
var combiners = map[string]string{
	"count": "sum", "sum": "sum", "min": "min", "max": "max", "bool_and": "bool_and", "bool_or": "bool_or",
}

func combinable(call plan.AggregateCall) bool {
	return combiners[call.Fn.Name] != "" && call.Column.Type.OID == call.Fn.Result && !call.Distinct && len(call.OrderBy) == 0
}

// inParts adds combinable calls to one aggregation, and what joins their parts to another
// above it. The items make the calls' results of that.
func inParts(c *tree.Context, calls []plan.AggregateCall, parts, whole *plan.Aggregate) (results []plan.Item) {
	for _, call := range calls {
		result := call.Column
		call.Column = c.NewColumn(result.Name, result.Type)
		fn, t := tree.Overload(combiners[call.Fn.Name], result.Type), result.Type
		if t.OID == types.Int8OID {
			t = types.Of(fn.Result)
		}
		combined := plan.AggregateCall{Column: c.NewColumn(result.Name, t), Fn: fn, Args: []plan.Expr{tree.Ref(call.Column)}}
		value := tree.Cast(tree.Ref(combined.Column), result.Type)
		if tree.Counts(call.Fn) {
			value = &plan.Coalesce{Args: []plan.Expr{value, tree.Word(types.Int8, 0)}, T: types.Int8}
		}
		parts.Calls, whole.Calls, results = append(parts.Calls, call), append(whole.Calls, combined), append(results, plan.Item{Column: result, Expr: value})
	}
	return results
}
