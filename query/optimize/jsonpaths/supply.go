package jsonpaths

import (
	"fmt"
	"slices"

	"pilaster/columnstore"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// origin is a path of a scan.
type origin struct {
	scan      *plan.Scan
	documents int // an ordinal
	path      columnstore.PathColumn
}

// supplier traces an access back to its scans, and rebuilds the nodes between so that they pass on a new column.
type supplier struct {
	*tree.Context
	origins []origin
}

// reader supplies a to the expressions of n.
func (s *supplier) reader(n plan.Node, a access) (_ plan.Node, column plan.Column, ok bool) {
	switch n := n.(type) {
	case *plan.Scan:
		return s.scan(n, a)
	case *plan.Project:
		for _, item := range slices.Backward(n.Items) {
			if item.Column.ID == a.from.ID {
				if a, ok = a.of(item.Expr); !ok {
					return nil, column, false
				}
			}
		}
	}
	inputs := slices.Clone(plan.Inputs(n))
	for i, input := range inputs {
		if s.Outputs(input).Has(a.from.ID) {
			inputs[i], column, ok = s.output(input, a)
			return tree.WithInputs(n, inputs...), column, ok
		}
	}
	return nil, column, false
}

// output has n put out a. An outer join on the way makes that NULL exactly where it does the document.
func (s *supplier) output(n plan.Node, a access) (plan.Node, plan.Column, bool) {
	switch n := n.(type) {
	case *plan.Union:
		return s.union(n, a)
	case *plan.Scan:
	default:
		if len(plan.PassedInputs(n)) == 0 {
			return nil, plan.Column{}, false
		}
	}
	return s.reader(n, a)
}

func (s *supplier) union(n *plan.Union, a access) (_ plan.Node, column plan.Column, ok bool) {
	at := tree.Position(n.Columns, a.from.ID)
	wider := &plan.Union{Inputs: slices.Clone(n.Inputs), Sources: slices.Clone(n.Sources)}
	for i, sources := range n.Sources {
		a.from = sources[at]
		if wider.Inputs[i], column, ok = s.output(n.Inputs[i], a); !ok {
			break
		}
		wider.Sources[i] = append(slices.Clip(sources), column)
	}
	column = s.NewColumn(column.Name, a.t)
	wider.Columns = append(slices.Clip(n.Columns), column)
	return wider, column, ok
}

func (s *supplier) scan(n *plan.Scan, a access) (plan.Node, plan.Column, bool) {
	at := tree.Position(n.Columns, a.from.ID)
	if at < 0 {
		return nil, plan.Column{}, false
	}
	if further := n.Ordinals[at] - plan.FirstPathOrdinal; further >= 0 {
		a.keys = slices.Concat(n.Paths[further].Path.Keys(), a.keys)
	} else if !isJSONB(n.Columns[at]) || len(a.keys) == 0 {
		return nil, plan.Column{}, false
	}
	path := plan.PathColumn{Documents: n.StoredOrdinal(at), PathColumn: columnstore.PathColumn{Path: columnstore.PathOf(a.keys), Form: a.form}}
	s.origins = append(s.origins, origin{n, path.Documents, path.PathColumn})
	ordinal := slices.Index(n.Paths, path)
	if ordinal < 0 {
		ordinal, n = len(n.Paths), tree.Edit(n, func(n *plan.Scan) { n.Paths = append(slices.Clip(n.Paths), path) })
	}
	ordinal += plan.FirstPathOrdinal
	for i, column := range n.Columns {
		if n.Ordinals[i] == ordinal && tree.SameType(column.Type, a.t) {
			return n, column, true
		}
	}
	column := s.NewColumn(fmt.Sprintf("%s%s::%s", n.Table.Columns[path.Documents].Name, path.Path, a.t), a.t)
	return tree.Edit(n, func(n *plan.Scan) {
		n.Columns, n.Ordinals = append(slices.Clip(n.Columns), column), append(slices.Clip(n.Ordinals), ordinal)
	}), column, true
}
