package optimize

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// pruner drops the columns that nothing reads, and the outer joins that add only such columns.
type pruner struct {
	*tree.Context
	// read holds the columns that the nodes seen until now read. A column's readers all lie
	// above the node that defines it, so they have been seen by the time that it is.
	read map[plan.ColumnID]bool
}

func prune(c *tree.Context, root plan.Node, result []plan.Column) plan.Node {
	p := &pruner{Context: c, read: make(map[plan.ColumnID]bool, c.NextColumn())}
	p.use(result...)
	// A shared plan is pruned after all its readers.
	var sources []*plan.Shared
	inputs := map[*plan.Shared]plan.Node{}
	tree.Walk(root, func(n plan.Node) {
		if scan, ok := n.(*plan.SharedScan); ok && inputs[scan.Source] == nil {
			sources, inputs[scan.Source] = append(sources, scan.Source), scan.Source.Input
		}
	})
	if root = p.node(root); len(sources) == 0 {
		return root
	}
	kept := map[*plan.Shared]tree.Set{}
	for _, source := range slices.Backward(sources) {
		kept[source] = tree.Keep(tree.SetOf(source.Columns), p.isRead) // now, since a variant of it may have the same columns
		inputs[source] = p.node(source.Input)
	}
	pruned := map[*plan.Shared]*plan.Shared{}
	var relink func(plan.Node) plan.Node
	relink = func(n plan.Node) plan.Node {
		scan, ok := n.(*plan.SharedScan)
		if !ok {
			return tree.MapInputs(n, relink)
		}
		return &plan.SharedScan{Source: pruned[scan.Source], Columns: keep(scan.Columns, scan.Source.Columns, kept[scan.Source])}
	}
	for _, source := range sources {
		pruned[source] = &plan.Shared{Name: source.Name, Input: relink(inputs[source]), Columns: keep(source.Columns, source.Columns, kept[source])}
	}
	return relink(root)
}

// keep returns the columns whose parallel source is wanted.
func keep(columns, sources []plan.Column, wanted tree.Set) (kept []plan.Column) {
	for i, source := range sources {
		if wanted.Has(source.ID) {
			kept = append(kept, columns[i])
		}
	}
	return kept
}

func (p *pruner) use(columns ...plan.Column) {
	for _, column := range columns {
		p.read[column.ID] = true
	}
}

func (p *pruner) useExpr(e plan.Expr) { plan.EachRef(e, func(column plan.Column) { p.use(column) }) }

func (p *pruner) isRead(id plan.ColumnID) bool { return p.read[id] }

func (p *pruner) node(n plan.Node) plan.Node {
	trimmed := p.trim(n)
	if slices.Contains(plan.Inputs(n), trimmed) {
		return p.node(trimmed)
	}
	tree.EachExpr(trimmed, p.useExpr)
	return tree.MapInputs(trimmed, p.node)
}

// trim returns n without the columns that it defines in vain, or its input if n is of no use.
func (p *pruner) trim(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		items := make([]plan.Item, 0, len(n.Items))
		for _, item := range slices.Backward(n.Items) {
			if p.read[item.Column.ID] {
				p.useExpr(item.Expr)
				items = append(items, item)
			}
		}
		if slices.Reverse(items); len(items) == 0 {
			return n.Input
		}
		return &plan.Project{Input: n.Input, Items: items}
	case *plan.Aggregate:
		return tree.Edit(n, func(n *plan.Aggregate) {
			n.Calls = tree.Keep(n.Calls, func(call plan.AggregateCall) bool { return p.read[call.Column.ID] })
			n.Carried = tree.Keep(n.Carried, func(item plan.Item) bool { return p.read[item.Column.ID] })
		})
	case *plan.Window:
		calls := tree.Keep(n.Calls, func(call plan.WindowCall) bool { return p.read[call.Column.ID] })
		if len(calls) == 0 {
			return n.Input
		}
		return tree.Edit(n, func(n *plan.Window) { n.Calls = calls })
	case *plan.Join:
		if n.Kind == plan.MarkJoin && !p.read[n.Mark.ID] ||
			n.Kind == plan.SingleJoin && !slices.ContainsFunc(p.Outputs(n.Right), p.isRead) ||
			n.Kind == plan.LeftJoin && !slices.ContainsFunc(p.Outputs(n.Right), p.isRead) && p.MatchesOnce(n) {
			return n.Left
		}
	case *plan.Union:
		return p.trimUnion(n)
	case *plan.Recursion:
		p.use(slices.Concat(n.Sources...)...)
	case *plan.SharedScan:
		for i, column := range n.Columns {
			if p.read[column.ID] {
				p.use(n.Source.Columns[i])
			}
		}
	}
	return n
}

func (p *pruner) trimUnion(n *plan.Union) plan.Node {
	trimmed := &plan.Union{Inputs: n.Inputs, Sources: make([][]plan.Column, len(n.Inputs))}
	for at, column := range n.Columns {
		if !p.read[column.ID] {
			continue
		}
		trimmed.Columns = append(trimmed.Columns, column)
		for i, sources := range n.Sources {
			trimmed.Sources[i] = append(trimmed.Sources[i], sources[at])
			p.use(sources[at])
		}
	}
	return trimmed
}
