package estimate

import (
	"math"
	"slices"

	"pilaster/columnstore"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/scan"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/safets"
)

// A sample is short runs of rows from all over some row groups, spread over those not skipped.
const (
	sampleGroups = 6
	sampleRows   = 3072
	runRows      = 8
	// Fewer rows than this that pass may be one run.
	fewPassing = 3 * runRows
)

// sampled is a row group with all but one in so many runs of rows hidden.
type sampled struct {
	safets.RowGroup
	every int
}

func (s sampled) Visible(mask []uint64) {
	var runs [columnstore.BlockRows / 64]uint64
	for row := s.every / 2 * runRows; row < s.Len(); row += s.every * runRows {
		runs[row/64] |= (1<<runRows - 1) << (row % 64)
	}
	s.RowGroup.Visible(mask)
	for i := range mask {
		mask[i] &= runs[i]
	}
}

func (e *Estimator) scan(n *plan.Scan) float64 {
	table := e.snapshot.Table(n.Table.ID)
	rows, passing := float64(table.Rows()), 1.0
	var parts []safets.RowGroup
	if len(n.Filter) > 0 && rows > 0 {
		passing, parts = e.sample(n, table)
	}
	for i, column := range n.Columns {
		e.setDomain(column, func() Domain {
			// The column's own conditions take their share of what the scan drops.
			own := 0.0
			for _, condition := range n.Filter {
				if sole, ok := eval.SoleColumn(condition); ok && sole.ID == column.ID {
					own += 1 / float64(len(n.Filter))
				}
			}
			all := table.Distinct(n.StoredOrdinal(i))
			// Others may confine it too, as a year does the keys of a calendar.
			return Domain{min(all*math.Pow(passing, own), max(e.spread(n, column, parts), all*passing)), rows}
		})
	}
	return rows * passing
}

// sample returns the share of the rows that pass the scan's conditions, and the rows that it tried.
func (e *Estimator) sample(n *plan.Scan, table *safets.Table) (passing float64, parts []safets.RowGroup) {
	scanner, err := scan.New(n, nil, nil, nil, e.c.Session)
	if err != nil {
		return unknownSelectivity, nil
	}
	// A table without a key is indexed by whole rows, which may repeat.
	if keys := scanner.SoughtKeys(table); keys != nil && len(n.Table.Key) > 0 {
		return float64(keys[0].Len()) / float64(table.Rows()), nil
	}
	if e.Blind {
		return unknownSelectivity, nil
	}
	var candidates []safets.RowGroup
	var all, unskipped int
	for _, group := range scan.WithPaths(n, table.Groups()) {
		if all += group.Len(); !scanner.Skips(group) {
			candidates, unskipped = append(candidates, group), unskipped+group.Len()
		}
	}
	count := min(len(candidates), sampleGroups)
	for i := range count {
		group := candidates[(2*i+1)*len(candidates)/(2*count)]
		// An odd step seldom keeps pace with a pattern in the data.
		parts = append(parts, sampled{group, group.Len()*count/sampleRows | 1})
	}
	seen, passed, err := tryOn(scanner, parts)
	if err == nil && passed < fewPassing && seen < unskipped && unskipped <= 2*columnstore.BlockRows && !slices.ContainsFunc(n.Filter, isCostly) {
		parts = candidates
		seen, passed, err = tryOn(scanner, parts)
	}
	if err != nil { // the query itself will meet the error, if it reads that row
		return unknownSelectivity, nil
	}
	return float64(unskipped) / float64(all) * max(float64(passed), 0.3) / float64(max(seen, 1)), parts
}

// isCostly reports whether a condition does more than compare.
func isCostly(condition plan.Expr) bool {
	return plan.Contains(condition, func(e plan.Expr) bool {
		call, ok := e.(*plan.Call)
		return ok && tree.Comparison(call) == nil
	})
}

func tryOn(scanner *scan.Scanner, parts []safets.RowGroup) (seen, passed int, err error) {
	var mask [columnstore.BlockRows / 64]uint64
	for i := 0; i < len(parts) && err == nil; i++ {
		own := mask[:kernel.MaskWords(parts[i].Len())]
		parts[i].Visible(own)
		seen += kernel.CountMask(own)
		err = scanner.Read(parts[i], func(batch *vector.Batch) error {
			passed += batch.Rows
			return nil
		})
	}
	return seen, passed, err
}

// spread returns about how many integers lie between the least and the greatest that a column
// has in the sampled rows that pass. It is infinite if they do not tell.
func (e *Estimator) spread(n *plan.Scan, column plan.Column, parts []safets.RowGroup) float64 {
	// A few of many row groups say little of the range.
	if len(parts) == 0 || len(parts) == sampleGroups || column.Type.Class() != types.IntClass {
		return math.Inf(1)
	}
	scanner, err := scan.New(n, []plan.Column{column}, nil, nil, e.c.Session)
	least, greatest, passed := int64(math.MaxInt64), int64(math.MinInt64), 0
	for i := 0; i < len(parts) && err == nil; i++ {
		err = scanner.Read(parts[i], func(batch *vector.Batch) error {
			lo, hi := kernel.MinMax(batch.Columns[0].Words)
			least, greatest, passed = min(least, lo), max(greatest, hi), passed+batch.Rows
			return nil
		})
	}
	if err != nil || passed < fewPassing {
		return math.Inf(1)
	}
	return float64(greatest) - float64(least) + 1
}
