package tree

import (
	"slices"

	"pilaster/query/plan"
)

// Set is a set of columns, in rising order. Its methods never modify it.
type Set []plan.ColumnID

// SetOf returns the set of the given columns.
func SetOf(columns []plan.Column) Set {
	set := Map(columns, func(column plan.Column) plan.ColumnID { return column.ID })
	slices.Sort(set)
	return slices.Compact(set)
}

// Has reports whether s holds the column.
func (s Set) Has(id plan.ColumnID) bool {
	_, found := slices.BinarySearch(s, id)
	return found
}

// With returns s and one more column.
func (s Set) With(id plan.ColumnID) Set {
	at, found := slices.BinarySearch(s, id)
	if found {
		return s
	}
	return slices.Insert(slices.Clip(s), at, id)
}

// Union returns the columns in either set.
func (s Set) Union(other Set) Set {
	if len(s) == 0 {
		return other
	}
	if len(other) == 0 {
		return s
	}
	union := make(Set, 0, len(s)+len(other))
	for len(s) > 0 && len(other) > 0 {
		least := min(s[0], other[0])
		union = append(union, least)
		if s[0] == least {
			s = s[1:]
		}
		if other[0] == least {
			other = other[1:]
		}
	}
	return append(append(union, s...), other...)
}

// Without returns the columns of s that other lacks.
func (s Set) Without(other Set) Set {
	if !s.Intersects(other) {
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), other.Has)
}

// Intersect returns the columns in both sets.
func (s Set) Intersect(other Set) Set {
	both, _ := Partition(s, other.Has)
	return both
}

// Intersects reports whether the sets share a column.
func (s Set) Intersects(other Set) bool { return slices.ContainsFunc(s, other.Has) }

// SubsetOf reports whether other holds every column of s.
func (s Set) SubsetOf(other Set) bool { return All(s, other.Has) }
