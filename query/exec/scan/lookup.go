package scan

import (
	"math"

	"pilaster/deltastore"
	"pilaster/internal/vector"
	"pilaster/safets"
)

// rowsPerLookUp is how many rows a scan tests in the time that finding one key takes.
const rowsPerLookUp = 1024

// Groups returns the row groups to read: by the table's index, if the conditions and filters name few enough keys.
func (s *Scanner) Groups(table *safets.Table) ([]safets.RowGroup, error) {
	if keys := s.SoughtKeys(table); keys != nil {
		groups, err := table.Holding(keys)
		return WithPaths(s.node, groups), err
	}
	return WithPaths(s.node, table.Spanning(s.rangeOf)), nil
}

// rangeOf returns the range that the conditions leave to a column of integers.
func (s *Scanner) rangeOf(ordinal int) (lo, hi int64, bounded bool) {
	lo, hi = math.MinInt64, math.MaxInt64
	for _, c := range s.conditions {
		if c.ordinal == ordinal && c.bounds != nil {
			if from, to, ok := c.bounds.words(0); ok {
				lo, hi, bounded = max(lo, from), min(hi, to), true
			}
		}
	}
	return lo, hi, bounded
}

// SoughtKeys returns all the keys that rows can have and pass, or nil if they are unknown or too many.
func (s *Scanner) SoughtKeys(table *safets.Table) deltastore.Identities {
	var choices []*vector.Vector
	count := 1
	for _, ordinal := range table.IndexedBy() {
		values := s.fewestValues(ordinal)
		if values == nil {
			return nil
		}
		if count *= values.Len(); count > 1 && int64(count)*rowsPerLookUp > table.Rows() {
			return nil
		}
		choices = append(choices, values)
	}
	var keys deltastore.Identities
	rows, repeats := make([]int32, count), count
	for _, values := range choices {
		repeats /= values.Len()
		for i := range rows {
			rows[i] = int32(i / repeats % values.Len())
		}
		column := vector.New(values.Class)
		column.AppendRows(values, rows)
		keys = append(keys, column)
	}
	return keys
}

// fewestValues returns the shortest list that has every value of a column that can pass, or nil.
func (s *Scanner) fewestValues(ordinal int) (fewest *vector.Vector) {
	consider := func(values *vector.Vector) {
		if values != nil && values.Len() > 0 && (fewest == nil || values.Len() < fewest.Len()) {
			fewest = values
		}
	}
	for _, c := range s.conditions {
		if c.ordinal == ordinal && c.bounds != nil {
			consider(c.bounds.values)
		}
	}
	for _, k := range s.keys {
		if k.ordinal == ordinal {
			consider(k.values)
		}
	}
	return fewest
}
