// Package regroup rewrites aggregations to ones that keep less for each group.
package regroup

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// Plan rewrites every Aggregate under root.
func Plan(c *tree.Context, root plan.Node) plan.Node {
	return tree.Rewrite(root, func(n plan.Node) plan.Node {
		aggregate, ok := n.(*plan.Aggregate)
		if !ok || tree.HasExpr(n, plan.IsVolatile) {
			return n
		}
		shared, results := shareCalls(c, withFewestKeys(c, aggregate))
		whole, combined := deduplicateFirst(c, shared)
		return tree.Project(tree.Project(beforeRepeating(c, whole), combined...), results...)
	})
}

// deduplicateFirst runs calls on the DISTINCT values of one expression over an aggregation
// that has that expression as a further key. Any other calls are computed in parts there.
func deduplicateFirst(c *tree.Context, n *plan.Aggregate) (*plan.Aggregate, []plan.Item) {
	distinct, others := tree.Partition(n.Calls, func(call plan.AggregateCall) bool { return call.Distinct })
	if len(distinct) == 0 || !tree.All(others, combinable) || !tree.All(distinct, func(call plan.AggregateCall) bool {
		return len(call.Args) == 1 && call.Filter == nil && len(call.OrderBy) == 0 &&
			!call.Fn.OrderSensitive && plan.Equal(call.Args[0], distinct[0].Args[0])
	}) {
		return n, nil
	}
	value := c.NewItem("value", distinct[0].Args[0])
	inner, outer := &plan.Aggregate{Input: n.Input}, &plan.Aggregate{}
	inner.Keys, outer.Keys = relay(c, n.Keys)
	inner.Carried, outer.Carried = relay(c, n.Carried)
	inner.Keys = append(inner.Keys, value)
	outer.Calls = tree.Map(distinct, func(call plan.AggregateCall) plan.AggregateCall {
		call.Distinct, call.Args = false, []plan.Expr{tree.Ref(value.Column)}
		return call
	})
	results := inParts(c, others, inner, outer)
	outer.Input = withFewestKeys(c, inner)
	return outer, results
}

// relay splits items between two nodes: the lower computes them, and the upper names them as before.
func relay(c *tree.Context, items []plan.Item) (lower, upper []plan.Item) {
	for _, item := range items {
		computed := c.NewItem(item.Column.Name, item.Expr)
		computed.Column.Type = item.Column.Type
		lower, upper = append(lower, computed), append(upper, plan.Item{Column: item.Column, Expr: tree.Ref(computed.Column)})
	}
	return lower, upper
}

// sharing collects the calls of one Aggregate, each only once.
type sharing struct {
	*tree.Context
	input plan.Node
	calls []plan.AggregateCall
}

// shareCalls takes exact averages apart into sums and counts, which other calls often repeat.
// The items compute the results that are then missing.
func shareCalls(c *tree.Context, n *plan.Aggregate) (*plan.Aggregate, []plan.Item) {
	s := &sharing{Context: c, input: n.Input}
	var items []plan.Item
	for _, call := range n.Calls {
		if result := s.rewrite(call); !plan.Equal(result, tree.Ref(call.Column)) {
			items = append(items, plan.Item{Column: call.Column, Expr: result})
		}
	}
	return tree.Edit(n, func(n *plan.Aggregate) { n.Calls = s.calls }), items
}

// rewrite adds what call needs, and returns its result.
func (s *sharing) rewrite(call plan.AggregateCall) plan.Expr {
	if call.Fn.Name == "avg" && call.Column.Type.OID == types.NumericOID && !call.Distinct {
		args := []plan.Expr{tree.Cast(s.derive(call, "sum"), types.Numeric), tree.Cast(s.derive(call, "count"), types.Numeric)}
		return &plan.Call{Fn: function.Operator("/", types.Numeric, types.Numeric), Args: args, T: call.Column.Type}
	}
	if result := s.conditionalSum(call); result != nil {
		return result
	}
	return s.add(call)
}

// derive adds a call of another function on the same rows.
func (s *sharing) derive(call plan.AggregateCall, name string) plan.Expr {
	call.Fn = tree.Overload(name, call.Args[0].Type())
	call.Column, call.OrderBy = s.NewColumn(name, types.Of(call.Fn.Result)), nil
	return s.add(call)
}

func (s *sharing) add(call plan.AggregateCall) plan.Expr {
	switch name := call.Fn.Name; {
	case name == "min" || name == "max":
		call.Distinct = false
	case name == "count" && !call.Distinct && len(call.Args) == 1 && tree.Harmless(call.Args[0]) && s.NeverNull(call.Args[0], s.input):
		call.Fn, call.Args, call.OrderBy = tree.Builtin(name), nil, nil
	}
	for _, other := range s.calls {
		if other.Fn == call.Fn && other.Distinct == call.Distinct && len(other.OrderBy)+len(call.OrderBy) == 0 &&
			plan.Equal(other.Filter, call.Filter) && slices.EqualFunc(other.Args, call.Args, plan.Equal) &&
			tree.SameType(other.Column.Type, call.Column.Type) {
			return tree.Ref(other.Column)
		}
	}
	s.calls = append(s.calls, call)
	return tree.Ref(call.Column)
}
