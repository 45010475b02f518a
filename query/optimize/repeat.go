package optimize

import (
	"pilaster/query/optimize/estimate"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// markRepeated finds the shared plans that only join tables into many more rows than those have. Each
// reader then runs one anew, and can hand its keys down to the scans. Pruning made them for this run alone.
func markRepeated(estimator *estimate.Estimator, root plan.Node) {
	const leastGrowth, mostReaders = 2, 3
	var readers map[*plan.Shared]int
	recursive := false
	tree.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.SharedScan:
			if readers == nil {
				readers = map[*plan.Shared]int{}
			}
			readers[n.Source]++
		case *plan.Recursion:
			recursive = true
		}
	})
	for source, count := range readers {
		scanned, plain := 0.0, !recursive && count <= mostReaders
		tree.Walk(source.Input, func(n plan.Node) {
			switch n.(type) {
			case *plan.Scan:
				scanned += estimator.Rows(n)
			case *plan.Join, *plan.Project, *plan.Filter:
			default:
				plain = false
			}
			plain = plain && !tree.HasExpr(n, plan.IsVolatile)
		})
		source.Repeated = plain && estimator.Rows(source.Input) > leastGrowth*scanned
	}
}
