package scan

import (
	"pilaster/columnstore"
	"pilaster/query/plan"
	"pilaster/safets"
)

// withPaths is a row group that has a scan's paths as further columns.
type withPaths struct {
	safets.RowGroup
	paths []plan.PathColumn
}

// WithPaths returns a table's row groups as a Scanner of n must be given them.
func WithPaths(n *plan.Scan, groups []safets.RowGroup) []safets.RowGroup {
	if len(n.Paths) == 0 {
		return groups
	}
	wrapped, room := make([]safets.RowGroup, len(groups)), make([]withPaths, len(groups))
	for i, group := range groups {
		room[i] = withPaths{group, n.Paths}
		wrapped[i] = &room[i]
	}
	return wrapped
}

func (g *withPaths) Stats(ordinal int) columnstore.Stats {
	if ordinal < plan.FirstPathOrdinal {
		return g.RowGroup.Stats(ordinal)
	}
	p := g.paths[ordinal-plan.FirstPathOrdinal]
	return safets.PathStats(g.RowGroup, p.Documents, p.PathColumn)
}

func (g *withPaths) Column(ordinal int) (*columnstore.Block, error) {
	if ordinal < plan.FirstPathOrdinal {
		return g.RowGroup.Column(ordinal)
	}
	p := g.paths[ordinal-plan.FirstPathOrdinal]
	return safets.PathBlock(g.RowGroup, p.Documents, p.PathColumn)
}
