package tree

import (
	"slices"

	"pilaster/query/plan"
)

// EachExpr calls visit for each of n's own expressions.
func EachExpr(n plan.Node, visit func(plan.Expr)) {
	MapExprs(n, func(e plan.Expr) plan.Expr {
		visit(e)
		return e
	})
}

// MapExprs returns n with each of its own expressions passed through f, in the order in
// which they are evaluated, or n itself if none changes.
func MapExprs(n plan.Node, f func(plan.Expr) plan.Expr) plan.Node {
	m := exprMapper{f: f}
	switch n := n.(type) {
	case *plan.Scan:
		c := *n
		c.Filter = m.exprs(c.Filter)
		return m.result(n, func() plan.Node { return new(c) })
	case *plan.Values:
		rows := mapList(&m, n.Rows, m.exprs)
		return m.result(n, func() plan.Node { return &plan.Values{Columns: n.Columns, Rows: rows} })
	case *plan.Filter:
		conditions := m.exprs(n.Conditions)
		return m.result(n, func() plan.Node { return &plan.Filter{Input: n.Input, Conditions: conditions} })
	case *plan.Project:
		items := m.items(n.Items)
		return m.result(n, func() plan.Node { return &plan.Project{Input: n.Input, Items: items} })
	case *plan.Expand:
		c := *n
		c.Calls = mapList(&m, c.Calls, m.setCall)
		return m.result(n, func() plan.Node { return new(c) })
	case *plan.Join:
		c := *n
		c.Keys, c.Conditions, c.Test = mapList(&m, c.Keys, m.joinKey), m.exprs(c.Conditions), m.expr(c.Test)
		return m.result(n, func() plan.Node { return new(c) })
	case *plan.Aggregate:
		c := *n
		c.Keys, c.Carried, c.Calls = m.items(c.Keys), m.items(c.Carried), mapList(&m, c.Calls, m.aggregateCall)
		return m.result(n, func() plan.Node { return new(c) })
	case *plan.Sort:
		keys := m.sortKeys(n.Keys)
		return m.result(n, func() plan.Node { return &plan.Sort{Input: n.Input, Keys: keys} })
	case *plan.Limit:
		c := *n
		c.Offset, c.Count, c.Ties = m.expr(c.Offset), m.expr(c.Count), m.exprs(c.Ties)
		return m.result(n, func() plan.Node { return new(c) })
	case *plan.Window:
		c := *n
		c.PartitionBy, c.OrderBy, c.Calls = m.exprs(c.PartitionBy), m.sortKeys(c.OrderBy), mapList(&m, c.Calls, m.windowCall)
		return m.result(n, func() plan.Node { return new(c) })
	default:
		return n
	}
}

// exprMapper copies only the lists in which an expression changes, so that a pass with
// nothing to do allocates nothing.
type exprMapper struct {
	f       func(plan.Expr) plan.Expr
	changes int
}

func (m *exprMapper) result(n plan.Node, changed func() plan.Node) plan.Node {
	if m.changes == 0 {
		return n
	}
	return changed()
}

func mapList[T any](m *exprMapper, list []T, f func(T) T) []T {
	copied := false
	for i, element := range list {
		before := m.changes
		if mapped := f(element); m.changes != before {
			if !copied {
				list, copied = slices.Clone(list), true
			}
			list[i] = mapped
		}
	}
	return list
}

func (m *exprMapper) expr(e plan.Expr) plan.Expr {
	if e == nil {
		return nil
	}
	mapped := m.f(e)
	if mapped != e {
		m.changes++
	}
	return mapped
}

func (m *exprMapper) exprs(list []plan.Expr) []plan.Expr { return mapList(m, list, m.expr) }

func (m *exprMapper) items(items []plan.Item) []plan.Item {
	return mapList(m, items, func(item plan.Item) plan.Item {
		item.Expr = m.expr(item.Expr)
		return item
	})
}

// setCall maps the arguments only, since the call itself is not a scalar expression.
func (m *exprMapper) setCall(item plan.Item) plan.Item {
	item.Expr = plan.MapOperands(item.Expr, m.expr)
	return item
}

func (m *exprMapper) sortKeys(keys []plan.SortKey) []plan.SortKey {
	return mapList(m, keys, func(key plan.SortKey) plan.SortKey {
		key.Expr = m.expr(key.Expr)
		return key
	})
}

func (m *exprMapper) joinKey(key plan.JoinKey) plan.JoinKey {
	key.Left, key.Right = m.expr(key.Left), m.expr(key.Right)
	return key
}

func (m *exprMapper) aggregateCall(call plan.AggregateCall) plan.AggregateCall {
	call.Filter, call.Args, call.OrderBy = m.expr(call.Filter), m.exprs(call.Args), m.sortKeys(call.OrderBy)
	return call
}

func (m *exprMapper) windowCall(call plan.WindowCall) plan.WindowCall {
	call.Filter, call.Args = m.expr(call.Filter), m.exprs(call.Args)
	call.Frame.Start, call.Frame.End = m.bound(call.Frame.Start), m.bound(call.Frame.End)
	return call
}

func (m *exprMapper) bound(bound plan.FrameBound) plan.FrameBound {
	bound.Offset, bound.Edge = m.expr(bound.Offset), m.expr(bound.Edge)
	return bound
}
