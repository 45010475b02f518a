package match

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// groupingSets is an aggregation by several sets of which one is empty, as in ROLLUP and CUBE. The
// binder joins the rows to the right of the sets, where no region sees them.
type groupingSets struct {
	// plain groups the rows themselves, by all the keys.
	plain *plan.Aggregate

	whole  *plan.Aggregate
	filter *plan.Filter
	pairs  *plan.Join
	// input is NULL in the row that the empty set has when there is no other.
	input plan.Item
}

// groupingSetsOf returns nil if n is no such aggregation.
func groupingSetsOf(n *plan.Aggregate) *groupingSets {
	s := &groupingSets{whole: n}
	if s.filter, _ = n.Input.(*plan.Filter); s.filter == nil {
		return nil
	}
	if s.pairs, _ = s.filter.Input.(*plan.Join); s.pairs == nil || s.pairs.Kind != plan.LeftJoin || s.pairs.Lateral || len(s.pairs.Conditions) > 0 {
		return nil
	}
	sets, _ := s.pairs.Left.(*plan.Values)
	rows, _ := s.pairs.Right.(*plan.Project)
	if sets == nil || rows == nil {
		return nil
	}
	last := len(rows.Items) - 1
	s.input = rows.Items[last]
	// The sets see nothing of a row but its keys.
	read := tree.Set{}
	for _, node := range []plan.Node{s.filter, &plan.Aggregate{Keys: n.Keys, Carried: n.Carried}} {
		tree.EachExpr(node, func(e plan.Expr) { plan.EachRef(e, func(column plan.Column) { read = read.With(column.ID) }) })
		if tree.HasExpr(node, tree.HasSubquery) {
			return nil
		}
	}
	keys := tree.Keep(rows.Items[:last], func(item plan.Item) bool { return read.Has(item.Column.ID) })
	seen := tree.SetOf(slices.Concat(sets.Columns, plan.Defined(&plan.Project{Items: keys}))).With(s.input.Column.ID)
	bindings, opaque := tree.Inline(rows.Items[:last])
	if !tree.IsBool(s.input.Expr, true) || !read.SubsetOf(seen) || len(opaque) > 0 {
		return nil
	}
	s.plain = &plan.Aggregate{Input: rows.Input, Keys: keys}
	for _, call := range n.Calls {
		if call.Filter == nil || !plan.Equal(tree.Conjuncts(call.Filter)[0], s.isInput()) {
			return nil
		}
		rest := tree.Conjuncts(call.Filter)[1:]
		if call.Filter = nil; len(rest) > 0 {
			call.Filter = tree.And(rest)
		}
		s.plain.Calls = append(s.plain.Calls, call)
	}
	fits := func(e plan.Expr) bool {
		return !tree.HasSubquery(e) && bindings.Fits(e) && !tree.ReadsAny(e, tree.SetOf(sets.Columns).With(s.input.Column.ID))
	}
	if tree.HasExpr(s.plain, func(e plan.Expr) bool { return !fits(e) }) {
		return nil
	}
	s.plain = tree.MapExprs(s.plain, bindings.Apply).(*plan.Aggregate)
	return s
}

func (s *groupingSets) isInput() plan.Expr {
	return &plan.IsNull{Arg: tree.Ref(s.input.Column), Negated: true}
}

// around returns the aggregation by the sets, given what has taken the place of plain.
func (s *groupingSets) around(plain *plan.Aggregate) *plan.Aggregate {
	rows := tree.Project(plain.Input, append(slices.Clip(plain.Keys), s.input)...)
	return tree.Edit(s.whole, func(n *plan.Aggregate) {
		n.Input = tree.WithInputs(s.filter, tree.WithInputs(s.pairs, s.pairs.Left, rows))
		n.Calls = tree.Map(plain.Calls, func(call plan.AggregateCall) plan.AggregateCall {
			if call.Filter == nil {
				call.Filter = s.isInput()
			} else {
				call.Filter = tree.And([]plan.Expr{s.isInput(), call.Filter})
			}
			return call
		})
	})
}
