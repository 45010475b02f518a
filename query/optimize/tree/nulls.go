package tree

import (
	"slices"

	"pilaster/query/plan"
)

// Strict reports whether e is NULL whenever all of columns are.
func Strict(e plan.Expr, columns Set) bool {
	strict := func(e plan.Expr) bool { return Strict(e, columns) }
	switch e := e.(type) {
	case *plan.Ref:
		return columns.Has(e.Column.ID)
	case *plan.Const:
		return e.Value.Null
	case *plan.Call:
		return !e.Fn.SeesNulls && slices.ContainsFunc(e.Args, strict)
	case *plan.Relabel:
		return strict(e.Arg)
	case *plan.In:
		return len(e.List) > 0 && strict(e.Arg)
	case *plan.And, *plan.Or, *plan.Coalesce:
		return All(plan.Operands(e), strict)
	case *plan.Case:
		return strict(e.Else) && All(e.Whens, func(when plan.When) bool { return strict(when.Then) })
	default:
		return false
	}
}

// Rejects reports whether condition cannot be true when all of columns are NULL.
func Rejects(condition plan.Expr, columns Set) bool {
	rejects := func(e plan.Expr) bool { return Rejects(e, columns) }
	switch e := condition.(type) {
	case *plan.And:
		return slices.ContainsFunc(e.Args, rejects)
	case *plan.Or:
		return All(e.Args, rejects)
	case *plan.IsNull:
		return e.Negated && Strict(e.Arg, columns)
	default:
		return Strict(e, columns)
	}
}

// AnyRejects reports whether one of the conditions Rejects the columns.
func AnyRejects(conditions []plan.Expr, columns Set) bool {
	return slices.ContainsFunc(conditions, func(e plan.Expr) bool { return Rejects(e, columns) })
}

// NeverNull reports whether e has a value on every row that inputs put out.
func (c *Context) NeverNull(e plan.Expr, inputs ...plan.Node) bool {
	neverNull := func(e plan.Expr) bool { return c.NeverNull(e, inputs...) }
	switch e := e.(type) {
	case *plan.Const:
		return !e.Value.Null
	case *plan.Ref:
		return slices.ContainsFunc(inputs, func(n plan.Node) bool { return c.columnNeverNull(n, e) })
	case *plan.IsNull, *plan.NotDistinct:
		return true
	case *plan.Relabel, *plan.And, *plan.Or:
		return All(plan.Operands(e), neverNull)
	case *plan.Coalesce:
		return slices.ContainsFunc(e.Args, neverNull)
	case *plan.Call:
		// Some strict functions give NULL of their own accord, as extract does for infinity.
		name := e.Fn.Name
		return (name == "+" || name == "-" || name == "*" || Comparison(e) != nil || Negated(e) != nil || Bare(e) != plan.Expr(e)) &&
			All(e.Args, neverNull)
	default:
		return false
	}
}

func (c *Context) columnNeverNull(n plan.Node, ref *plan.Ref) bool {
	id := ref.Column.ID
	if !c.Outputs(n).Has(id) {
		return false
	}
	switch n := n.(type) {
	case *plan.Scan:
		ordinal := n.Ordinals[Position(n.Columns, id)]
		return ordinal < plan.FirstPathOrdinal && n.Table.Columns[ordinal].NotNull || AnyRejects(n.Filter, Set{id})
	case *plan.Filter:
		return AnyRejects(n.Conditions, Set{id}) || c.columnNeverNull(n.Input, ref)
	case *plan.Project:
		if e := Definition(n.Items, id); e != nil {
			// Following computed items through one another could take exponential time.
			return Small(e, 2) && c.NeverNull(e, n.Input)
		}
		return c.columnNeverNull(n.Input, ref)
	case *plan.Aggregate:
		if e := Definition(slices.Concat(n.Keys, n.Carried), id); e != nil {
			return Small(e, 2) && c.NeverNull(e, n.Input)
		}
		return slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return call.Column.ID == id && Counts(call.Fn) })
	case *plan.Join:
		switch n.Kind {
		case plan.FullJoin:
			return false
		case plan.InnerJoin, plan.SemiJoin:
			return AnyRejects(n.Conditions, Set{id}) || c.columnNeverNull(n.Left, ref) || c.columnNeverNull(n.Right, ref)
		default:
			return c.columnNeverNull(n.Left, ref)
		}
	case *plan.Union:
		at := Position(n.Columns, id)
		for i, input := range n.Inputs {
			if !c.NeverNull(Ref(n.Sources[i][at]), input) {
				return false
			}
		}
		return true
	case *plan.Sort, *plan.Limit, *plan.Window, *plan.Expand, *plan.Barrier:
		return c.columnNeverNull(plan.Inputs(n)[0], ref)
	default:
		return false
	}
}

// Position returns the index of a column in a list, or -1.
func Position(columns []plan.Column, id plan.ColumnID) int {
	return slices.IndexFunc(columns, func(column plan.Column) bool { return column.ID == id })
}

// Definition returns the expression of the item that defines a column, or nil.
func Definition(items []plan.Item, id plan.ColumnID) plan.Expr {
	for _, item := range items {
		if item.Column.ID == id {
			return item.Expr
		}
	}
	return nil
}
