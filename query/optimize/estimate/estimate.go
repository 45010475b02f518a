// Package estimate guesses how many rows each node of a plan puts out.
//
// A replica has its data at hand, so a scan's conditions are tried on a sample, and need no
// histograms. Joins and groups go by each column's count of distinct values.
package estimate

import (
	"cmp"
	"math"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/safets"
)

// Estimator remembers its estimates for one statement.
type Estimator struct {
	// Blind keeps it from trying conditions on rows, for estimates that are shown to someone who may not see them all.
	Blind bool

	c        *tree.Context
	snapshot *safets.Snapshot
	rows     map[plan.Node]float64
	domains  map[plan.ColumnID]func() Domain
}

// Domain describes the values from which a column draws. Conditions on other columns thin
// out the rows and leave the domain as it is.
type Domain struct {
	Distinct float64
	Rows     float64 // of the table or the groups that the column comes from
}

// Guesses for what has no statistics.
const (
	unknownDistinct = 200
	systemRows      = 100
	recursionSteps  = 10
	workRows        = 10
	valuesPerSet    = 100
)

// New returns an estimator over the tables of a snapshot.
func New(c *tree.Context, snapshot *safets.Snapshot) *Estimator {
	return &Estimator{c: c, snapshot: snapshot, rows: map[plan.Node]float64{}, domains: map[plan.ColumnID]func() Domain{}}
}

// Rows returns the estimate for n, which is at least 1. It also learns the domains of n's columns.
func (e *Estimator) Rows(n plan.Node) float64 {
	rows, known := e.rows[n]
	if !known {
		rows = e.Set(n, e.compute(n))
	}
	return rows
}

// Set records an estimate made elsewhere, and returns it as Rows will.
func (e *Estimator) Set(n plan.Node, rows float64) float64 {
	e.rows[n] = min(max(rows, 1), 1e30)
	return e.rows[n]
}

func (e *Estimator) compute(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Scan:
		return e.scan(n)
	case *plan.Values:
		return e.distinctRows(n.Columns, float64(len(n.Rows)))
	case *plan.SystemScan:
		return e.distinctRows(n.Columns, cmp.Or(float64(n.Rows), systemRows))
	case *plan.Filter:
		return e.Rows(n.Input) * e.Selectivity(n.Conditions...)
	case *plan.Project:
		rows := e.Rows(n.Input)
		e.define(n.Items)
		return rows
	case *plan.Expand:
		return e.distinctRows(plan.Defined(n), valuesPerSet) * e.Rows(n.Input)
	case *plan.Join:
		return e.join(n)
	case *plan.Aggregate:
		return e.aggregate(n)
	case *plan.Limit:
		if count, ok := tree.IntConst(n.Count); ok {
			return min(e.Rows(n.Input), float64(count))
		}
		return e.Rows(n.Input)
	case *plan.Union:
		return e.union(n)
	case *plan.Recursion:
		return e.union(&n.Union) * recursionSteps
	case *plan.WorkScan:
		return e.distinctRows(n.Columns, workRows)
	case *plan.SharedScan:
		rows := e.Rows(n.Source.Input)
		e.define(tree.Aliases(n.Columns, n.Source.Columns))
		return rows
	default:
		return e.Rows(plan.Inputs(n)[0])
	}
}

func (e *Estimator) setDomain(column plan.Column, compute func() Domain) {
	var known *Domain
	e.domains[column.ID] = func() Domain {
		if known == nil {
			known = new(compute())
			known.Distinct = max(known.Distinct, 1)
		}
		return *known
	}
}

func (e *Estimator) distinctRows(columns []plan.Column, rows float64) float64 {
	for _, column := range columns {
		e.setDomain(column, func() Domain { return Domain{rows, rows} })
	}
	return rows
}

func (e *Estimator) define(items []plan.Item) {
	for _, item := range items {
		e.setDomain(item.Column, func() Domain { return e.Domain(item.Expr) })
	}
}

// Domain returns that of an expression over nodes whose Rows have been asked for.
func (e *Estimator) Domain(expr plan.Expr) Domain {
	result := Domain{1, 1}
	plan.EachRef(expr, func(column plan.Column) {
		domain := Domain{unknownDistinct, unknownDistinct}
		if known := e.domains[column.ID]; known != nil {
			domain = known()
		}
		result = Domain{max(result.Distinct, domain.Distinct), max(result.Rows, domain.Rows)}
	})
	if values := coarseValues(expr); values > 0 {
		result.Distinct = min(result.Distinct, values)
	}
	return result
}

func (e *Estimator) aggregate(n *plan.Aggregate) float64 {
	rows, combinations := e.Rows(n.Input), 1.0
	for _, key := range n.Keys {
		combinations *= e.Domain(key.Expr).Distinct
	}
	groups := min(rows, combinations)
	e.define(n.Keys)
	e.define(n.Carried)
	for _, call := range n.Calls {
		e.distinctRows([]plan.Column{call.Column}, groups)
	}
	return groups
}

func (e *Estimator) union(n *plan.Union) (rows float64) {
	for _, input := range n.Inputs {
		rows += e.Rows(input)
	}
	for at, column := range n.Columns {
		e.setDomain(column, func() (total Domain) {
			var sum float64
			for _, sources := range n.Sources {
				part := e.Domain(tree.Ref(sources[at]))
				total, sum = Domain{max(total.Distinct, part.Distinct), total.Rows + part.Rows}, sum+part.Distinct
			}
			total.Distinct = math.Sqrt(total.Distinct * sum) // the inputs may or may not overlap
			return total
		})
	}
	return rows
}
