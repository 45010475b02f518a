package tree

import (
	"slices"

	"pilaster/query/plan"
)

// uniqueSteps bounds one proof of uniqueness, which branches at each inner join.
const uniqueSteps = 256

// Unique reports whether no two rows of n are equal in all of columns, counting NULLs as
// equal. With no columns, it reports whether n has at most one row.
func (c *Context) Unique(n plan.Node, columns Set) bool {
	proof := uniqueProof{c, uniqueSteps}
	return proof.unique(n, columns)
}

// MatchesOnce reports whether each left row of j has at most one match.
func (c *Context) MatchesOnce(j *plan.Join) bool {
	return c.Unique(j.Right, c.pin(nil, j.Conditions, c.Outputs(j.Right)))
}

type uniqueProof struct {
	*Context
	steps int
}

func (p *uniqueProof) unique(n plan.Node, fixed Set) bool {
	if p.steps--; p.steps < 0 {
		return false
	}
	switch n := n.(type) {
	case *plan.Scan:
		fixed = p.pin(fixed, n.Filter, p.Outputs(n))
		return slices.ContainsFunc(UniqueKeys(n), func(key []plan.Column) bool { return SetOf(key).SubsetOf(fixed) })
	case *plan.Values:
		return len(n.Rows) <= 1
	case *plan.Filter:
		return p.unique(n.Input, p.pin(fixed, n.Conditions, p.Outputs(n)))
	case *plan.Project:
		return p.unique(n.Input, fixed.Union(sourcesOf(n.Items, fixed)))
	case *plan.Sort, *plan.Window, *plan.Barrier:
		return p.unique(plan.Inputs(n)[0], fixed)
	case *plan.Limit:
		count, ok := IntConst(n.Count)
		return ok && count <= 1 && n.Ties == nil || p.unique(n.Input, fixed)
	case *plan.Aggregate:
		return All(n.Keys, func(key plan.Item) bool { return fixed.Has(key.Column.ID) }) ||
			p.unique(n.Input, sourcesOf(slices.Concat(n.Keys, n.Carried), fixed))
	case *plan.SharedScan:
		return p.unique(n.Source.Input, sourcesOf(Aliases(n.Columns, n.Source.Columns), fixed))
	case *plan.Join:
		return !n.Lateral && p.uniqueJoin(n, fixed)
	default:
		return false
	}
}

func (p *uniqueProof) uniqueJoin(j *plan.Join, fixed Set) bool {
	// Once the row of one side is known, so are the columns equated with its own.
	matchesOnce := func(side plan.Node) bool { return p.unique(side, p.pin(fixed, j.Conditions, p.Outputs(side))) }
	switch j.Kind {
	case plan.InnerJoin:
		fixed = p.pin(fixed, j.Conditions, p.Outputs(j))
		return matchesOnce(j.Right) && p.unique(j.Left, fixed) || p.unique(j.Right, fixed) && matchesOnce(j.Left)
	case plan.LeftJoin:
		return matchesOnce(j.Right) && p.unique(j.Left, fixed)
	case plan.FullJoin:
		return false
	default:
		return p.unique(j.Left, fixed)
	}
}

// pin adds to fixed each column of own that a condition equates with a column of fixed, or
// with an expression that reads nothing of own.
func (c *Context) pin(fixed Set, conditions []plan.Expr, own Set) Set {
	pinned := func(column, other plan.Expr) {
		if ref, ok := column.(*plan.Ref); ok && own.Has(ref.Column.ID) {
			if source, ok := other.(*plan.Ref); ok && fixed.Has(source.Column.ID) || Repeatable(other) && !ReadsAny(other, own) {
				fixed = fixed.With(ref.Column.ID)
			}
		}
	}
	for _, condition := range conditions {
		if key, ok := Equality(condition); ok {
			pinned(key.Left, key.Right)
			pinned(key.Right, key.Left)
		}
	}
	return fixed
}

// sourcesOf returns the columns of which the items in columns are copies.
func sourcesOf(items []plan.Item, columns Set) (sources Set) {
	for _, item := range items {
		if source, ok := BareColumn(item.Expr); ok && columns.Has(item.Column.ID) {
			sources = sources.With(source.ID)
		}
	}
	return sources
}

// UniqueKeys returns the table's unique keys of which the scan reads every column.
func UniqueKeys(scan *plan.Scan) (keys [][]plan.Column) {
	for _, ordinals := range scan.Table.Unique {
		if All(ordinals, func(ordinal int) bool { return slices.Contains(scan.Ordinals, ordinal) }) {
			keys = append(keys, Map(ordinals, func(ordinal int) plan.Column { return scan.Columns[slices.Index(scan.Ordinals, ordinal)] }))
		}
	}
	return keys
}

// ExactlyOneRow reports whether n always puts out one row.
func ExactlyOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Values:
		return len(n.Rows) == 1
	case *plan.Project, *plan.Sort, *plan.Window:
		return ExactlyOneRow(plan.Inputs(n)[0])
	case *plan.SharedScan:
		return ExactlyOneRow(n.Source.Input)
	case *plan.Join:
		return n.Kind == plan.InnerJoin && len(n.Conditions)+len(n.Keys) == 0 && ExactlyOneRow(n.Left) && ExactlyOneRow(n.Right)
	default:
		return false
	}
}
