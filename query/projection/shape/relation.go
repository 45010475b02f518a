package shape

import (
	"slices"

	"pilaster/internal/catalog"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// Relation is a table as a plan reads it: with its partitions or inheritors, if it has any.
type Relation struct {
	Table   *catalog.Table
	Members []*plan.Scan
	Columns []plan.Column // parallel to those of each member
}

// relationOf returns nil if n is not the plain reading of a table.
func relationOf(n plan.Node) *Relation {
	switch n := n.(type) {
	case *plan.Scan:
		if !n.Projection {
			return &Relation{Table: n.Table, Members: []*plan.Scan{n}, Columns: n.Columns}
		}
	case *plan.Union:
		r := &Relation{Table: n.Table, Columns: n.Columns}
		for _, input := range n.Inputs {
			if scan, ok := input.(*plan.Scan); ok && len(scan.Columns) == len(n.Columns) {
				r.Members = append(r.Members, scan)
			}
		}
		if n.Table != nil && len(r.Members) == len(n.Inputs) {
			return r
		}
	}
	return nil
}

// Same reports whether both have the same rows, with their columns in the same places.
func (r *Relation) Same(other *Relation) bool {
	return other != nil && slices.EqualFunc(r.Members, other.Members, func(a, b *plan.Scan) bool {
		return a.Table == b.Table && slices.Equal(a.Ordinals, b.Ordinals)
	})
}

// Unique returns the sets of positions in Columns that no two rows share.
func (r *Relation) Unique() (sets [][]int) {
	if len(r.Members) > 1 {
		if r.Table.Virtual { // inheritors may repeat their parent's keys
			return r.Table.Unique
		}
		return nil
	}
	for _, ordinals := range r.Table.Unique {
		set := tree.Map(ordinals, func(ordinal int) int { return slices.Index(r.Members[0].Ordinals, ordinal) })
		if !slices.Contains(set, -1) {
			sets = append(sets, set)
		}
	}
	return sets
}

// Pick returns the columns at some positions.
func (r *Relation) Pick(positions []int) []plan.Column {
	return tree.Map(positions, func(at int) plan.Column { return r.Columns[at] })
}
