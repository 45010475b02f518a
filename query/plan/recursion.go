package plan

import "slices"

// Recursion is a Union of two inputs whose second runs again and again. Each time it reads,
// through Work, the rows that were added the time before, until none are.
type Recursion struct {
	Union
	Work     *Work
	Distinct bool // a row that was put out before is not added again
}

// Work ties a WorkScan to the nearest Recursion around it that has the same.
type Work struct{ Name string }

// WorkScan reads the rows of a Recursion's last step. Its Columns are parallel to that one's.
type WorkScan struct {
	Work    *Work
	Columns []Column
}

func (*WorkScan) node() {}

// ReadsWork reports whether n's rows depend on work. It does not enter subqueries.
func ReadsWork(n Node, work *Work) bool {
	seen := map[*Shared]bool{}
	var reads func(Node) bool
	reads = func(n Node) bool {
		switch n := n.(type) {
		case *WorkScan:
			return n.Work == work
		case *SharedScan:
			first := !seen[n.Source]
			seen[n.Source] = true
			return first && reads(n.Source.Input)
		default:
			return slices.ContainsFunc(Inputs(n), reads)
		}
	}
	return reads(n)
}
