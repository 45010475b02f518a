package optimize

import (
	"slices"
	"sync"

	"pilaster/internal/types"
	"pilaster/query/optimize/estimate"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// Postgres pulls rows one by one, so it never makes those that nothing asks for. The executor
// here makes all of a join's built side and of a shared plan. These rewrites keep that from
// mattering where the rows may be endless, or are those of a large product.
const (
	largeProduct = 1e6
	maxUnshared  = 64 // copies of copies grow exponentially
)

type stopper struct {
	*tree.Context
	estimator *estimate.Estimator
	vast      map[plan.Node]bool
	works     map[plan.Node]float64
	unshared  int
}

// stopEarly rewrites a plan whose joins are ready to run.
func stopEarly(c *tree.Context, estimator *estimate.Estimator, root plan.Node) plan.Node {
	s := &stopper{Context: c, estimator: estimator, vast: map[plan.Node]bool{}, works: map[plan.Node]float64{}}
	if !s.isVast(root) {
		return root
	}
	return tree.Rewrite(root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Limit:
			if n.Count != nil {
				return tree.WithInputs(n, s.first(n.Input, rowsRead(n)))
			}
		case *plan.Join:
			if built, streamed := sides(n); s.isVast(*built) && s.work(*built) > max(largeProduct, 10*s.lead(*streamed)) {
				return tree.Edit(n, func(j *plan.Join) { j.ProbeFirst = true })
			}
		}
		return n
	})
}

// isVast reports whether n computes a recursion or a large product.
func (s *stopper) isVast(n plan.Node) bool {
	vast, known := s.vast[n]
	if known {
		return vast
	}
	switch n := n.(type) {
	case *plan.Recursion:
		vast = true
	case *plan.SharedScan:
		vast = s.isVast(n.Source.Input)
	case *plan.Join:
		if len(n.Keys) == 0 && n.Kind <= plan.FullJoin {
			left, right := s.estimator.Rows(n.Left), s.estimator.Rows(n.Right)
			vast = min(left, right) > 1 && left*right >= largeProduct
		}
	}
	s.vast[n] = vast || slices.ContainsFunc(plan.Inputs(n), s.isVast)
	return s.vast[n]
}

// work estimates the rows that n and all beneath it put out.
func (s *stopper) work(n plan.Node) float64 {
	total, known := s.works[n]
	if known {
		return total
	}
	inputs := plan.Inputs(n)
	if scan, ok := n.(*plan.SharedScan); ok {
		inputs = []plan.Node{scan.Source.Input}
	}
	total = s.estimator.Rows(n)
	for _, input := range inputs {
		total += s.work(input)
	}
	s.works[n] = total
	return total
}

// lead estimates the work before n's first chance to turn out empty.
func (s *stopper) lead(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Project, *plan.Filter:
		return s.lead(plan.Inputs(n)[0])
	case *plan.Join:
		built, streamed := sides(n)
		if n.ProbeFirst {
			return s.lead(*streamed)
		}
		return s.lead(*built)
	default:
		return s.work(n)
	}
}

// rowsRead returns how many rows a limit reads at most, or 0 if that is not known.
func rowsRead(n *plan.Limit) int64 {
	count, counted := tree.IntConst(n.Count)
	offset, skips := tree.IntConst(n.Offset)
	if !counted || n.Ties != nil || n.Offset != nil && !skips || min(count, offset, count+offset) < 0 {
		return 0
	}
	return count + offset
}

func sides(j *plan.Join) (built, streamed *plan.Node) {
	if j.BuildLeft {
		return &j.Left, &j.Right
	}
	return &j.Right, &j.Left
}

func isProduct(j *plan.Join) bool {
	return j.Kind <= plan.LeftJoin && len(j.Keys)+len(j.Conditions) == 0
}

func limited(n plan.Node, rows int64) plan.Node {
	if tree.ExactlyOneRow(n) {
		return n
	}
	return &plan.Limit{Input: n, Count: tree.Word(types.Int8, rows)}
}

// first rewrites n for a reader that stops after so many rows, or after some if rows is 0.
func (s *stopper) first(n plan.Node, rows int64) plan.Node {
	if !s.isVast(n) {
		return n
	}
	switch n := n.(type) {
	case *plan.Project, *plan.Union:
		return tree.MapInputs(n, func(input plan.Node) plan.Node { return s.first(input, rows) })
	case *plan.Filter, *plan.Expand:
		return tree.WithInputs(n, s.first(plan.Inputs(n)[0], 0))
	case *plan.Join:
		return tree.Edit(n, func(j *plan.Join) {
			if built, streamed := sides(j); isProduct(j) && rows > 0 {
				*built, *streamed = limited(s.first(*built, rows), rows), s.first(*streamed, rows)
			} else {
				*streamed = s.first(*streamed, 0)
			}
		})
	case *plan.SharedScan:
		if s.unshared < maxUnshared && repeats(n.Source.Input) {
			s.unshared++
			own := tree.Renaming{}
			input := s.Clone(n.Source.Input, own)
			return tree.Project(s.first(input, rows), tree.Aliases(n.Columns, own.Columns(n.Source.Columns))...)
		}
	}
	return n
}

// repeats reports whether n gives the same rows each time that it runs.
func repeats(n plan.Node) bool {
	same := true
	tree.Walk(n, func(n plan.Node) {
		switch n.(type) {
		case *plan.Limit, *plan.Window:
			same = false
		default:
			same = same && !tree.HasExpr(n, plan.IsVolatile)
		}
	})
	return same
}

// dropRepeats reads only one row of a side of a product that nothing reads, where it does not
// matter how often a row comes: in a subquery of EXISTS or IN, and under DISTINCT.
func dropRepeats(c *tree.Context, root plan.Node, result []plan.Column) plan.Node {
	read := sync.OnceValue(func() map[plan.ColumnID]bool { return tree.Carried(root, result) })
	var distinct func(plan.Node) plan.Node
	distinct = func(n plan.Node) plan.Node {
		j, joins := n.(*plan.Join)
		switch n.(type) {
		case *plan.Project, *plan.Filter:
		default:
			if !joins || j.Kind != plan.InnerJoin {
				return n
			}
		}
		if tree.HasExpr(n, plan.IsVolatile) {
			return n
		}
		return tree.MapInputs(n, func(input plan.Node) plan.Node {
			if input = distinct(input); joins && !slices.ContainsFunc(c.Outputs(input), func(id plan.ColumnID) bool { return read()[id] }) {
				return limited(input, 1)
			}
			return input
		})
	}
	return tree.Rewrite(root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Join:
			if n.Kind >= plan.SemiJoin && !tree.HasExpr(n, plan.IsVolatile) {
				return tree.WithInputs(n, n.Left, distinct(n.Right))
			}
		case *plan.Aggregate:
			if len(n.Calls) == 0 && !tree.HasExpr(n, plan.IsVolatile) {
				return tree.WithInputs(n, distinct(n.Input))
			}
		}
		return n
	})
}
