package exec

import (
	"slices"

	"pilaster/internal/vector"
	"pilaster/query/exec/grouping"
	"pilaster/query/plan"
)

// keepsRows reports whether a call holds on to its group's rows.
func keepsRows(call plan.AggregateCall) bool { return call.Distinct || len(call.OrderBy) > 0 }

// aggregateOneGroup runs an Aggregate whose input, which is on disk, is a single group. Each
// call runs on its own, over operators that can spill the work of its DISTINCT and ORDER BY.
func (r *run) aggregateOneGroup(n *plan.Aggregate, req request, out consumer) error {
	var row []*vector.Vector
	keep := func(_ int, batch *vector.Batch) error {
		for _, column := range batch.Columns {
			row = append(row, column.Clone())
		}
		return nil
	}
	if len(n.Keys)+len(n.Carried) > 0 {
		keys := &plan.Aggregate{Input: n.Input, Keys: n.Keys, Carried: n.Carried}
		if err := r.aggregate(keys, request{columns: plan.Defined(keys)}, keep); err != nil || row == nil {
			return err
		}
	}
	for _, call := range n.Calls {
		if err := r.aggregate(r.unfold(n.Input, call), request{columns: []plan.Column{call.Column}}, keep); err != nil {
			return err
		}
	}
	return out(0, &vector.Batch{Rows: 1, Columns: pick(row, columnList(plan.Defined(n)).positions(req.columns))})
}

func (r *run) unfold(input plan.Node, call plan.AggregateCall) *plan.Aggregate {
	// The filter also hides that the input is indivisible, which is so only by the group's keys.
	filter := &plan.Filter{Input: input}
	if input = filter; call.Filter != nil {
		filter.Conditions = []plan.Expr{call.Filter}
	}
	args, order := slices.Clone(call.Args), grouping.Order(call)
	if call.Distinct {
		distinct := &plan.Aggregate{Input: input}
		for i, e := range grouping.Inputs(plan.AggregateCall{Args: args, OrderBy: order}) {
			column := r.newColumn(e.Type())
			distinct.Keys = append(distinct.Keys, plan.Item{Column: column, Expr: e})
			if i < len(args) {
				args[i] = &plan.Ref{Column: column}
			} else {
				order[i-len(args)].Expr = &plan.Ref{Column: column}
			}
		}
		input = distinct
	}
	if len(order) > 0 {
		input = &plan.Sort{Input: input, Keys: order}
	}
	return &plan.Aggregate{Input: input, Calls: []plan.AggregateCall{{Column: call.Column, Fn: call.Fn, Args: args}}}
}
