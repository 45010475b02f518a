package scan

import (
	"slices"
	"sync/atomic"

	"pilaster/columnstore"
	"pilaster/internal/types"
	"pilaster/query/plan"
	"pilaster/safets"
)

// Cutoff lets a scan drop the rows that sort after a value in one column of integers or
// numerics, because a sort above has all the rows that it needs before that.
type Cutoff struct {
	Column                 plan.Column
	Descending, NullsFirst bool
	// Last is the value, once there is one. It only ever moves toward the start.
	Last *atomic.Pointer[types.Value]
}

// Tighten offers a new last value.
func (c *Cutoff) Tighten(value types.Value) {
	for {
		last := c.Last.Load()
		if last != nil && c.compare(value, *last) >= 0 || c.Last.CompareAndSwap(last, &value) {
			return
		}
	}
}

func (c *Cutoff) compare(a, b types.Value) int {
	if c.Descending {
		a, b = b, a
	}
	return (&bounds{column: c.Column}).compare(a, b)
}

// bounds returns those of the rows that can still matter in a block, or nil.
func (c *Cutoff) bounds(stats columnstore.Stats) *bounds {
	switch last := c.Last.Load(); {
	case last == nil || c.NullsFirst && stats.Nulls != 0:
		return nil
	case c.Descending:
		return &bounds{column: c.Column, lo: &bound{value: *last}}
	default:
		return &bounds{column: c.Column, hi: &bound{value: *last}}
	}
}

// Order returns the groups with the most promising first.
func (c *Cutoff) Order(n *plan.Scan, groups []safets.RowGroup) []safets.RowGroup {
	ordinal := ordinalOf(n, c.Column.ID)
	if ordinal < 0 {
		return groups
	}
	type ranked struct {
		safets.RowGroup
		best types.Value
	}
	var known []ranked
	var ordered []safets.RowGroup
	for _, group := range groups {
		switch stats := group.Stats(ordinal); {
		case !stats.HasRange:
			ordered = append(ordered, group)
		case c.Descending:
			known = append(known, ranked{group, stats.Max})
		default:
			known = append(known, ranked{group, stats.Min})
		}
	}
	slices.SortFunc(known, func(a, b ranked) int { return c.compare(a.best, b.best) })
	for _, group := range known {
		ordered = append(ordered, group.RowGroup)
	}
	return ordered
}
