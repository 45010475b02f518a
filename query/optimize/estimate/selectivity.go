package estimate

import (
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

const (
	unknownSelectivity = 0.3
	nullSelectivity    = 0.1
	// leastUnmatched keeps an anti join from being taken for empty.
	leastUnmatched = 0.1
)

// Selectivity returns the share of rows that pass all the conditions.
func (e *Estimator) Selectivity(conditions ...plan.Expr) float64 {
	share := 1.0
	for _, condition := range conditions {
		share *= e.selectivity(condition)
	}
	return share
}

func (e *Estimator) selectivity(condition plan.Expr) float64 {
	switch c := condition.(type) {
	case *plan.And:
		return e.Selectivity(c.Args...)
	case *plan.Or:
		failing := 1.0
		for _, arg := range c.Args {
			failing *= 1 - e.selectivity(arg)
		}
		return 1 - failing
	case *plan.IsNull:
		if c.Negated {
			return 1 - nullSelectivity
		}
		return nullSelectivity
	case *plan.In:
		return min(1, float64(len(c.List))/e.Domain(c.Arg).Distinct)
	case *plan.NotDistinct:
		return e.selectivity(c.Equal)
	}
	if negated := tree.Negated(condition); negated != nil {
		return max(1-e.selectivity(negated), leastUnmatched)
	}
	switch call := tree.Comparison(condition); {
	case call != nil && call.Fn.Name == "=":
		return 1 / max(e.Domain(call.Args[0]).Distinct, e.Domain(call.Args[1]).Distinct)
	case call != nil && call.Fn.Name == "<>":
		return 1 - nullSelectivity
	default:
		return unknownSelectivity
	}
}

// KeySelectivity returns the share of pairs that are equal in some keys, given the domain
// of each on either side. The columns of a compound key go together, so it is taken to
// have no more values than the smaller side has rows.
func KeySelectivity(left, right []Domain) float64 {
	product, largest, leftRows, rightRows := 1.0, 1.0, 1.0, 1.0
	for i := range left {
		values := max(left[i].Distinct, right[i].Distinct)
		product, largest = product*values, max(largest, values)
		leftRows, rightRows = max(leftRows, left[i].Rows), max(rightRows, right[i].Rows)
	}
	return 1 / max(largest, min(product, leftRows, rightRows))
}

// Matches describes what a join finds for each left row.
type Matches struct {
	Pairs float64 // on average
	Any   float64 // the chance of at least one
}

// Matches returns those of a join with the given keys and other conditions.
func (e *Estimator) Matches(keys []plan.JoinKey, conditions []plan.Expr, rightRows float64) Matches {
	left := tree.Map(keys, func(key plan.JoinKey) Domain { return e.Domain(key.Left) })
	right := tree.Map(keys, func(key plan.JoinKey) Domain { return e.Domain(key.Right) })
	rest := e.Selectivity(conditions...)
	pairs := rightRows * KeySelectivity(left, right) * rest
	covered := 1.0
	for i := range keys {
		covered = min(covered, right[i].Distinct/left[i].Distinct)
	}
	return Matches{pairs, min(pairs, covered*max(rest, 0.5))}
}

// Factor returns the rows that a join of the given kind puts out for each left row.
func (m Matches) Factor(kind plan.JoinKind) float64 {
	switch kind {
	case plan.InnerJoin:
		return m.Pairs
	case plan.LeftJoin, plan.FullJoin:
		return m.Pairs + 1 - m.Any
	case plan.SemiJoin:
		return m.Any
	case plan.AntiJoin:
		return max(1-m.Any, leastUnmatched)
	default:
		return 1
	}
}

func (e *Estimator) join(j *plan.Join) float64 {
	left, right := e.Rows(j.Left), e.Rows(j.Right)
	keys, rest := e.c.SplitKeys(j)
	rows := left * e.Matches(keys, rest, right).Factor(j.Kind)
	if j.Kind == plan.FullJoin {
		return max(rows, right)
	}
	return rows
}
