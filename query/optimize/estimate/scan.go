package estimate

import (
	"math"

	"pilaster/columnstore"
	"pilaster/internal/kernel"
	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/scan"
	"pilaster/query/plan"
	"pilaster/safets"
)

// A sample is a run of rows from each of some row groups, spread over those not skipped.
const (
	sampleGroups = 6
	sampleRows   = 3072
)

func (e *Estimator) scan(n *plan.Scan) float64 {
	table := e.snapshot.Table(n.Table.ID)
	rows, passing := float64(table.Rows()), 1.0
	for i, column := range n.Columns {
		e.setDomain(column, func() Domain {
			// The column's own conditions take their share of what the scan drops.
			own := 0.0
			for _, condition := range n.Filter {
				if sole, ok := eval.SoleColumn(condition); ok && sole.ID == column.ID {
					own += 1 / float64(len(n.Filter))
				}
			}
			return Domain{table.Distinct(n.Ordinals[i]) * math.Pow(passing, own), rows}
		})
	}
	if len(n.Filter) > 0 && rows > 0 {
		passing = e.sample(n, table)
	}
	return rows * passing
}

// sample returns the share of the rows that pass the scan's conditions.
func (e *Estimator) sample(n *plan.Scan, table *safets.Table) float64 {
	scanner, err := scan.New(n, nil, nil, nil, e.c.Session)
	if err != nil {
		return unknownSelectivity
	}
	if keys := scanner.SoughtKeys(table); keys != nil {
		return float64(keys[0].Len()) / float64(table.Rows())
	}
	var candidates []safets.RowGroup
	var all, unskipped, passed float64
	for _, group := range table.Groups() {
		if all += float64(group.Len()); !scanner.Skips(group) {
			candidates, unskipped = append(candidates, group), unskipped+float64(group.Len())
		}
	}
	count := min(len(candidates), sampleGroups)
	seen, mask := 0, make([]uint64, kernel.MaskWords(columnstore.BlockRows))
	for i := range count {
		group, rows := candidates[(2*i+1)*len(candidates)/(2*count)], sampleRows/count
		from := max(group.Len()-rows, 0) / 2
		part, own := scan.Piece{RowGroup: group, From: from, To: from + rows}, mask[:kernel.MaskWords(group.Len())]
		part.Visible(own)
		seen += kernel.CountMask(own)
		err := scanner.Read(part, func(batch *vector.Batch) error {
			passed += float64(batch.Rows)
			return nil
		})
		if err != nil { // the query itself will meet the error, if it reads that row
			return unknownSelectivity
		}
	}
	return unskipped / all * max(passed, 0.3) / float64(max(seen, 1))
}
