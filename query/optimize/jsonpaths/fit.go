package jsonpaths

import (
	"slices"

	"pilaster/query/exec/scan"
	"pilaster/query/optimize/tree"
	"pilaster/safets"
)

// maxExamined bounds the rows whose documents are read to see that a cast fits them, because their row groups
// do not store its path. That is enough for full delta trees, and the scan finds the blocks so made in memory.
const maxExamined = 1 << 20

// isStored reports whether any row group has the path as a block of its own.
func (r *rewriter) isStored(o origin) bool {
	return slices.ContainsFunc(r.snapshot.Table(o.scan.Table.ID).Groups(), func(group safets.RowGroup) bool {
		stored, _ := safets.HasPath(group, o.documents, o.path)
		return stored
	})
}

// allFit reports whether a cast succeeds on every row of the groups that its scans will not skip.
func (r *rewriter) allFit(origins []origin) bool {
	unknown, rows := make([][]safets.RowGroup, len(origins)), 0
	for i, o := range origins {
		var ok bool
		if unknown[i], ok = r.unproven(o); !ok {
			return false
		}
		for _, group := range unknown[i] {
			rows += group.Len()
		}
	}
	if rows > maxExamined {
		return false
	}
	for i, o := range origins {
		for _, group := range unknown[i] {
			r.Poll()
			// The query itself will meet an error, if it reads that block.
			if block, err := safets.PathBlock(group, o.documents, o.path); err != nil || block.Misfit() {
				return false
			}
		}
	}
	return true
}

// unproven returns the groups to be read whose statistics do not tell whether the cast fits.
// It reports false if those of some group say that it does not, or if it is not worth finding out.
func (r *rewriter) unproven(o origin) (unknown []safets.RowGroup, ok bool) {
	table := r.snapshot.Table(o.scan.Table.ID)
	doubtful := tree.Keep(table.Groups(), func(group safets.RowGroup) bool {
		_, fits := safets.HasPath(group, o.documents, o.path)
		return !fits
	})
	if len(doubtful) == 0 {
		return nil, true
	}
	scanner, err := scan.New(o.scan, nil, nil, nil, r.Session)
	if err != nil || scanner.SoughtKeys(table) != nil {
		return nil, false
	}
	for i, scanned := range scan.WithPaths(o.scan, doubtful) {
		switch stored, _ := safets.HasPath(doubtful[i], o.documents, o.path); {
		case scanner.Skips(scanned):
		case stored:
			return nil, false
		default:
			unknown = append(unknown, doubtful[i])
		}
	}
	return unknown, true
}
