// Package pushdown moves each condition as near to the tables as it can go, derives further
// conditions on the way, and weakens joins where the conditions allow.
//
// A condition that moves goes after those that it meets, so that x <> 0 still guards 1/x.
// Conditions that hold subqueries or read an enclosing query stay where they are, which
// lets the pass run before decorrelation as well as after it.
package pushdown

import (
	"slices"

	"pilaster/query/optimize/simplify"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// Plan pushes down every condition under root.
func Plan(c *tree.Context, s *simplify.Simplifier, root plan.Node) plan.Node {
	p := pusher{Context: c, simplifier: s}
	return p.descend(root)
}

type pusher struct {
	*tree.Context
	simplifier *simplify.Simplifier
	sources    tree.Sources
}

func (p *pusher) descend(n plan.Node) plan.Node { return p.push(n, nil, nil) }

// push returns n with the conditions applied. They are repeatable and read only its
// outputs. Rows that fail one of later are dropped further up, so need not be produced.
func (p *pusher) push(n plan.Node, conditions, later []plan.Expr) plan.Node {
	if tree.IsEmpty(n) || slices.ContainsFunc(conditions, isFalse) {
		return tree.Empty(n)
	}
	switch n := tree.MapSubqueries(n, p.descend).(type) {
	case *plan.Scan:
		return p.scan(n, conditions)
	case *plan.Filter:
		moving, staying := p.movable(slices.Concat(n.Conditions, conditions), p.Outputs(n))
		return tree.Filter(p.push(n.Input, moving, slices.Concat(later, staying)), staying...)
	case *plan.Project:
		return p.project(n, conditions, later)
	case *plan.Join:
		return p.join(n, conditions, later)
	case *plan.Aggregate:
		return p.aggregate(n, conditions)
	case *plan.Union:
		return p.union(n, conditions)
	case *plan.Sort:
		return tree.WithInputs(n, p.push(n.Input, conditions, later))
	case *plan.Expand:
		return p.through(n, conditions, func(e plan.Expr) bool { return tree.ReadsOnly(e, p.Outputs(n.Input)) })
	case *plan.Barrier:
		return p.through(n, conditions, func(e plan.Expr) bool { return !n.Sealed && tree.Leakproof(e) })
	case *plan.Window:
		partition := exactColumns(n.PartitionBy)
		return p.through(n, conditions, func(e plan.Expr) bool { return tree.ReadsOnly(e, partition) })
	default:
		return tree.Filter(p.sources.MapInputs(n, p.descend), conditions...)
	}
}

func isFalse(e plan.Expr) bool { return tree.IsBool(e, false) }

func (p *pusher) movable(conditions []plan.Expr, columns tree.Set) (moving, staying []plan.Expr) {
	return split(conditions, func(e plan.Expr) bool { return tree.Repeatable(e) && tree.ReadsOnly(e, columns) })
}

// split is a Partition in which no risky condition overtakes one that stays.
func split(conditions []plan.Expr, moves func(plan.Expr) bool) (moving, staying []plan.Expr) {
	blocked := false
	return tree.Partition(conditions, func(e plan.Expr) bool {
		ok := moves(e) && (!blocked || !tree.Risky(e))
		blocked = blocked || !ok
		return ok
	})
}

// through pushes the conditions that satisfy moves to the only input of n.
func (p *pusher) through(n plan.Node, conditions []plan.Expr, moves func(plan.Expr) bool) plan.Node {
	moving, staying := split(conditions, moves)
	return tree.Filter(tree.WithInputs(n, p.push(plan.Inputs(n)[0], moving, nil)), staying...)
}

// exactColumns returns the keys that are columns and have one same value in each group.
func exactColumns(keys []plan.Expr) (columns tree.Set) {
	for _, key := range keys {
		if column, ok := tree.BareColumn(key); ok && tree.EqualMeansSame(column.Type) {
			columns = columns.With(column.ID)
		}
	}
	return columns
}

func (p *pusher) scan(scan *plan.Scan, conditions []plan.Expr) plan.Node {
	var added []plan.Expr
	for _, e := range conditions {
		if test, ok := e.(*plan.IsNull); !ok || !p.NeverNull(test.Arg, scan) {
			added = append(added, e)
		} else if !test.Negated {
			return tree.Empty(scan)
		}
	}
	if len(added) == 0 {
		return scan
	}
	return tree.Edit(scan, func(scan *plan.Scan) { scan.Filter = simplify.Distinct(slices.Concat(scan.Filter, added)) })
}

func (p *pusher) project(n *plan.Project, conditions, later []plan.Expr) plan.Node {
	if len(conditions)+len(later) == 0 {
		return tree.Project(p.descend(n.Input), n.Items...)
	}
	bindings, opaque := tree.Inline(n.Items)
	for id, e := range bindings {
		if !tree.ReadsOnly(e, p.Outputs(n.Input)) {
			opaque = opaque.With(id)
		}
	}
	moving, staying := split(conditions, func(e plan.Expr) bool { return !tree.ReadsAny(e, opaque) && bindings.Fits(e) })
	input := p.push(n.Input, p.substitute(moving, bindings), tree.Map(tree.Keep(later, bindings.Fits), bindings.Apply))
	return tree.Filter(tree.Project(input, n.Items...), staying...)
}

func (p *pusher) substitute(conditions []plan.Expr, bindings tree.Bindings) []plan.Expr {
	if substituted := tree.Map(conditions, bindings.Apply); !slices.Equal(substituted, conditions) {
		return p.simplifier.Conditions(substituted...)
	}
	return conditions
}

func (p *pusher) aggregate(n *plan.Aggregate, conditions []plan.Expr) plan.Node {
	bindings := tree.Bindings{}
	var keys, exact tree.Set
	for _, key := range n.Keys {
		if tree.Repeatable(key.Expr) && tree.ReadsOnly(key.Expr, p.Outputs(n.Input)) {
			bindings[key.Column.ID], keys = key.Expr, keys.With(key.Column.ID)
			if tree.EqualMeansSame(key.Column.Type) {
				exact = exact.With(key.Column.ID)
			}
		}
	}
	moving, staying := split(conditions, func(e plan.Expr) bool {
		_, isRange := rangeColumn(e)
		return (len(keys) > 0 && tree.ReadsOnly(e, exact) || isRange && tree.ReadsOnly(e, keys)) && bindings.Fits(e)
	})
	return tree.Filter(tree.WithInputs(n, p.push(n.Input, p.substitute(moving, bindings), nil)), staying...)
}

func (p *pusher) union(n *plan.Union, conditions []plan.Expr) plan.Node {
	result := &plan.Union{Columns: n.Columns}
	for i, input := range n.Inputs {
		moving, staying := conditions, []plan.Expr(nil)
		if len(conditions) > 0 {
			bindings, _ := tree.Inline(tree.Aliases(n.Columns, n.Sources[i]))
			moving, staying = p.movable(p.substitute(conditions, bindings), p.Outputs(input))
		}
		if input = p.push(input, moving, nil); !yieldsNothing(input) {
			result.Inputs, result.Sources = append(result.Inputs, tree.Filter(input, staying...)), append(result.Sources, n.Sources[i])
		}
	}
	switch len(result.Inputs) {
	case 0:
		return tree.Empty(n)
	case 1:
		return tree.Project(result.Inputs[0], tree.Aliases(n.Columns, result.Sources[0])...)
	default:
		return result
	}
}

func yieldsNothing(n plan.Node) bool {
	switch n.(type) {
	case *plan.Project, *plan.Filter, *plan.Sort:
		return yieldsNothing(plan.Inputs(n)[0])
	default:
		return tree.IsEmpty(n)
	}
}
