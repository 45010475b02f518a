package shape

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// Live has the columns that a statement reads anywhere.
type Live map[plan.ColumnID]bool

// Trim returns a query's plan without the computed columns that nothing reads, as a view has many. Scans keep all of theirs.
func Trim(q *plan.Query) (plan.Node, Live) {
	live := liveIn(q)
	return tree.RewriteNested(q.Root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Project:
			return tree.Project(n.Input, tree.Keep(n.Items, func(item plan.Item) bool { return live[item.Column.ID] })...)
		case *plan.Union:
			if relationOf(n) == nil {
				return live.Narrow(n)
			}
		}
		return n
	}), live
}

// Narrow returns a union of only those columns that are read, so that its inputs need have no others.
func (live Live) Narrow(n *plan.Union) *plan.Union {
	narrow := &plan.Union{Inputs: n.Inputs, Sources: make([][]plan.Column, len(n.Inputs))}
	for at, column := range n.Columns {
		if live[column.ID] {
			narrow.Columns = append(narrow.Columns, column)
			for i, sources := range n.Sources {
				narrow.Sources[i] = append(narrow.Sources[i], sources[at])
			}
		}
	}
	return narrow
}

func liveIn(q *plan.Query) Live {
	live, defined, unvisited := Live{}, map[plan.ColumnID][]plan.Expr{}, slices.Clone(q.Result)
	read := func(e plan.Expr) { plan.EachRef(e, func(column plan.Column) { unvisited = append(unvisited, column) }) }
	define := func(items []plan.Item) {
		for _, item := range items {
			defined[item.Column.ID] = append(defined[item.Column.ID], item.Expr)
		}
	}
	tree.RewriteNested(q.Root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Project:
			define(n.Items)
		case *plan.Union:
			for _, sources := range n.Sources {
				define(tree.Aliases(n.Columns, sources))
			}
		case *plan.Recursion:
			unvisited = append(unvisited, slices.Concat(n.Sources...)...)
		case *plan.SharedScan:
			unvisited = append(unvisited, n.Source.Columns...)
		default:
			tree.EachExpr(n, read)
		}
		return n
	})
	for len(unvisited) > 0 {
		id := unvisited[0].ID
		if unvisited = unvisited[1:]; !live[id] {
			live[id] = true
			for _, e := range defined[id] {
				read(e)
			}
		}
	}
	return live
}
