package tree

import (
	"slices"

	"pilaster/query/plan"
)

// Edit returns a shallow copy of n after change has been applied to it.
func Edit[T any](n *T, change func(*T)) *T {
	edited := *n
	change(&edited)
	return &edited
}

// WithInputs returns a copy of n over other inputs, in the order of plan.Inputs.
func WithInputs(n plan.Node, inputs ...plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		return &plan.Filter{Input: inputs[0], Conditions: n.Conditions}
	case *plan.Project:
		return &plan.Project{Input: inputs[0], Items: n.Items}
	case *plan.Sort:
		return &plan.Sort{Input: inputs[0], Keys: n.Keys}
	case *plan.Expand:
		return Edit(n, func(n *plan.Expand) { n.Input = inputs[0] })
	case *plan.Join:
		return Edit(n, func(n *plan.Join) { n.Left, n.Right = inputs[0], inputs[1] })
	case *plan.Aggregate:
		return Edit(n, func(n *plan.Aggregate) { n.Input = inputs[0] })
	case *plan.Limit:
		return Edit(n, func(n *plan.Limit) { n.Input = inputs[0] })
	case *plan.Barrier:
		return Edit(n, func(n *plan.Barrier) { n.Input = inputs[0] })
	case *plan.Recursion:
		return Edit(n, func(n *plan.Recursion) { n.Inputs = inputs })
	case *plan.Union:
		return Edit(n, func(n *plan.Union) { n.Inputs = inputs })
	case *plan.Window:
		return Edit(n, func(n *plan.Window) { n.Input = inputs[0] })
	default:
		return n
	}
}

// MapInputs returns n with each input passed through f, or n itself if none changes.
func MapInputs(n plan.Node, f func(plan.Node) plan.Node) plan.Node {
	inputs := plan.Inputs(n)
	if mapped := Map(inputs, f); !slices.Equal(mapped, inputs) {
		return WithInputs(n, mapped...)
	}
	return n
}

// Sources rewrites each Shared once, however many scans read it. The zero value is ready.
type Sources struct{ done map[*plan.Shared]*plan.Shared }

// MapInputs is the package's MapInputs, where a SharedScan's source counts as its input.
func (s *Sources) MapInputs(n plan.Node, f func(plan.Node) plan.Node) plan.Node {
	scan, ok := n.(*plan.SharedScan)
	if !ok {
		return MapInputs(n, f)
	}
	return s.MapSource(scan, func(source *plan.Shared) *plan.Shared {
		if input := f(source.Input); input != source.Input {
			return &plan.Shared{Name: source.Name, Input: input, Columns: source.Columns}
		}
		return source
	})
}

// MapSource returns scan with its source passed through f.
func (s *Sources) MapSource(scan *plan.SharedScan, f func(*plan.Shared) *plan.Shared) *plan.SharedScan {
	source, ok := s.done[scan.Source]
	if !ok {
		source = f(scan.Source)
		if s.done == nil {
			s.done = map[*plan.Shared]*plan.Shared{}
		}
		s.done[scan.Source] = source
	}
	if source == scan.Source {
		return scan
	}
	return &plan.SharedScan{Source: source, Columns: scan.Columns}
}

// Rewrite passes every node through rule, inputs first. It enters shared subplans, but not
// subqueries.
func Rewrite(root plan.Node, rule func(plan.Node) plan.Node) plan.Node {
	var sources Sources
	var visit func(plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node { return rule(sources.MapInputs(n, visit)) }
	return visit(root)
}

// Walk calls visit once for each node that Rewrite would reach, inputs first.
func Walk(root plan.Node, visit func(plan.Node)) {
	Rewrite(root, func(n plan.Node) plan.Node {
		visit(n)
		return n
	})
}

// AnyExpr reports whether an expression of a node that Walk reaches satisfies test.
func AnyExpr(root plan.Node, test func(plan.Expr) bool) (found bool) {
	Walk(root, func(n plan.Node) { found = found || HasExpr(n, test) })
	return found
}

// HasExpr reports whether one of n's own expressions satisfies test.
func HasExpr(n plan.Node, test func(plan.Expr) bool) (found bool) {
	EachExpr(n, func(e plan.Expr) { found = found || test(e) })
	return found
}

// Filter returns input with the conditions, if any, applied to it.
func Filter(input plan.Node, conditions ...plan.Expr) plan.Node {
	if len(conditions) == 0 {
		return input
	}
	return &plan.Filter{Input: input, Conditions: conditions}
}

// Project returns input with the items, if any, added to it.
func Project(input plan.Node, items ...plan.Item) plan.Node {
	if len(items) == 0 {
		return input
	}
	if project, ok := input.(*plan.Project); ok {
		return &plan.Project{Input: project.Input, Items: slices.Concat(project.Items, items)}
	}
	return &plan.Project{Input: input, Items: items}
}

// Empty returns a node with the columns of n and no rows.
func Empty(n plan.Node) plan.Node { return &plan.Values{Columns: plan.Outputs(n)} }

// IsEmpty reports whether n is such as Empty returns.
func IsEmpty(n plan.Node) bool {
	values, ok := n.(*plan.Values)
	return ok && len(values.Rows) == 0
}

// Ordering returns the order of n's rows, or nil if they have none.
func Ordering(n plan.Node) []plan.SortKey {
	switch n := n.(type) {
	case *plan.Sort:
		return n.Keys
	case *plan.Project, *plan.Filter, *plan.Expand, *plan.Limit, *plan.Barrier:
		return Ordering(plan.Inputs(n)[0])
	default:
		return nil
	}
}

// Sort returns input in the order of keys, if there are any.
func Sort(input plan.Node, keys []plan.SortKey) plan.Node {
	if len(keys) == 0 {
		return input
	}
	return &plan.Sort{Input: input, Keys: keys}
}

// RewriteNested is Rewrite that enters subqueries too.
func RewriteNested(root plan.Node, rule func(plan.Node) plan.Node) plan.Node {
	var sources Sources
	var visit func(plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node { return rule(MapSubqueries(sources.MapInputs(n, visit), visit)) }
	return visit(root)
}

// MapSubqueries returns n with the Query of each subquery in its expressions passed through f.
func MapSubqueries(n plan.Node, f func(plan.Node) plan.Node) plan.Node {
	var visit func(plan.Expr) plan.Expr
	visit = func(e plan.Expr) plan.Expr {
		e = plan.MapOperands(e, visit)
		if subquery, ok := e.(*plan.Subquery); ok {
			if query := f(subquery.Query); query != subquery.Query {
				return &plan.Subquery{Kind: subquery.Kind, Query: query, Value: subquery.Value}
			}
		}
		return e
	}
	return MapExprs(n, visit)
}

// Carried returns the columns of a query that are read anywhere but in their own scan.
func Carried(root plan.Node, result []plan.Column) map[plan.ColumnID]bool {
	carried := map[plan.ColumnID]bool{}
	carry := func(columns ...plan.Column) {
		for _, column := range columns {
			carried[column.ID] = true
		}
	}
	carry(result...)
	Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
		case *plan.Union:
			carry(slices.Concat(n.Sources...)...)
		default:
			EachExpr(n, func(e plan.Expr) { plan.EachRef(e, func(column plan.Column) { carry(column) }) })
		}
	})
	return carried
}
