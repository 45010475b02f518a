package regroup

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// dependency says that rows which are equal in some columns are equal in others.
type dependency struct{ from, to tree.Set }

// withFewestKeys carries along the keys that the others determine, so that they are not hashed.
func withFewestKeys(c *tree.Context, n *plan.Aggregate) *plan.Aggregate {
	if len(n.Keys) < 2 {
		return n
	}
	known := appendDependencies(c, nil, n.Input)
	keys, carried := n.Keys, slices.Clip(n.Carried)
	others, integers := tree.Partition(n.Keys, func(key plan.Item) bool { return key.Column.Type.Class() != types.IntClass })
	for _, key := range slices.Concat(others, integers) {
		rest := tree.Keep(keys, func(other plan.Item) bool { return other.Column.ID != key.Column.ID })
		if column, ok := tree.BareColumn(key.Expr); ok && len(rest) > 0 && closure(rest, known).Has(column.ID) {
			keys, carried = rest, append(carried, key)
		}
	}
	return tree.Edit(n, func(n *plan.Aggregate) { n.Keys, n.Carried = keys, carried })
}

// closure returns the columns that the keys determine.
func closure(keys []plan.Item, known []dependency) (columns tree.Set) {
	for _, key := range keys {
		if column, ok := tree.BareColumn(key.Expr); ok {
			columns = columns.With(column.ID)
		}
	}
	for before := -1; before < len(columns); {
		before = len(columns)
		for _, d := range known {
			if d.from.SubsetOf(columns) {
				columns = columns.Union(d.to)
			}
		}
	}
	return columns
}

// appendDependencies adds those that hold for the rows of n. Each also holds where an outer
// join has made both its sides NULL, since its first side is otherwise not NULL or equals the second.
func appendDependencies(c *tree.Context, known []dependency, n plan.Node) []dependency {
	equate := func(a, b plan.Column) {
		known = append(known, dependency{tree.Set{a.ID}, tree.Set{b.ID}}, dependency{tree.Set{b.ID}, tree.Set{a.ID}})
	}
	var conditions []plan.Expr
	switch n := n.(type) {
	case *plan.Scan:
		for _, key := range tree.UniqueKeys(n) {
			known = append(known, dependency{tree.SetOf(key), c.Outputs(n)})
		}
	case *plan.Project:
		for _, item := range n.Items {
			if source, ok := tree.BareColumn(item.Expr); ok {
				equate(source, item.Column)
			}
		}
	case *plan.Filter:
		conditions = n.Conditions
	case *plan.Join:
		if n.Kind == plan.InnerJoin {
			conditions = n.Conditions
		}
	}
	for _, condition := range conditions {
		if a, b, ok := tree.EqualColumns(condition); ok {
			equate(a, b)
		}
	}
	for _, input := range plan.PassedInputs(n) {
		known = appendDependencies(c, known, input)
	}
	return known
}
