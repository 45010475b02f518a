package exec

import (
	"math"
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/scan"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// keyFilter says that only rows whose column holds one of some keys can matter,
// because a join above has found no others. NULL is never one of them.
type keyFilter = scan.KeyFilter

// renamed returns the filters on the columns that rename maps, under their new names.
func renamed(filters []keyFilter, rename func(plan.ColumnID) (plan.Column, bool)) []keyFilter {
	var result []keyFilter
	for _, filter := range filters {
		if column, ok := rename(filter.Column); ok {
			result = append(result, keyFilter{Column: column.ID, Keys: filter.Keys})
		}
	}
	return result
}

// equalAsHeld reports whether values of e, if they are strings, are equal only where their bytes are.
func equalAsHeld(e plan.Expr) bool {
	canonical, err := function.EqualityKey(e.Type())
	return e.Type().Class() != types.BytesClass || canonical == nil && err == nil
}

// belowGroups returns the filters on the keys of some groups as filters on their rows.
func belowGroups(filters []keyFilter, keys []plan.Item) []keyFilter {
	return renamed(filters, sourceAmong(slices.DeleteFunc(slices.Clone(keys), func(key plan.Item) bool { return !equalAsHeld(key.Expr) })...))
}

// renamedCutoff returns the cutoff under its column's new name, if it has one.
func renamedCutoff(cutoff *scan.Cutoff, rename func(plan.ColumnID) (plan.Column, bool)) *scan.Cutoff {
	if cutoff != nil {
		if column, ok := rename(cutoff.Column.ID); ok {
			return &scan.Cutoff{Column: column, Descending: cutoff.Descending, NullsFirst: cutoff.NullsFirst, Last: cutoff.Last}
		}
	}
	return cutoff
}

// sourceAmong maps each item that merely reads a column to that column.
func sourceAmong(items ...plan.Item) func(plan.ColumnID) (plan.Column, bool) {
	return func(id plan.ColumnID) (plan.Column, bool) {
		for _, item := range items {
			if item.Column.ID == id {
				return referenced(item.Expr)
			}
		}
		return plan.Column{}, false
	}
}

// keyFilters returns the built keys as filters on the streamed side, and likewise the range
// that a comparison with a built column leaves.
func (j *hashJoin) keyFilters(keys []*vector.Vector) (filters []keyFilter) {
	if !j.dropsUnmatchedProbes() {
		return nil
	}
	for i, key := range j.Keys {
		column, ok := referenced(j.probe.keys[i])
		listable := keys[i].Class == types.IntClass ||
			keys[i].Class == types.BytesClass && keys[i].Len() <= scan.MaxStringKeys && equalAsHeld(key.Left) && equalAsHeld(key.Right)
		if ok && listable && (!key.NullsEqual || keys[i].Nulls == nil) {
			filters = append(filters, keyFilter{Column: column.ID, Keys: scan.NewKeySet(keys[i], j.index.Sets[i])})
		}
	}
	for _, condition := range j.Conditions {
		if call, ok := condition.(*plan.Call); ok && len(call.Args) == 2 {
			filters = append(filters, j.rangeFilter(call)...)
		}
	}
	return filters
}

func (j *hashJoin) rangeFilter(call *plan.Call) []keyFilter {
	streamed, leftOK := referenced(call.Args[0])
	built, rightOK := referenced(call.Args[1])
	above, below := call.Fn.Name == ">" || call.Fn.Name == ">=", call.Fn.Name == "<" || call.Fn.Name == "<="
	if j.built.columns.has(streamed.ID) {
		streamed, built, above, below = built, streamed, below, above
	}
	at := j.built.columns.index(built.ID)
	if !leftOK || !rightOK || at < 0 || !j.probe.columns.has(streamed.ID) || above == below ||
		built.Type.Class() != types.IntClass || !hashAlike(built.Type, streamed.Type) {
		return nil
	}
	lo, hi := j.rows.Columns[at].Bounds()
	if above {
		hi = math.MaxInt64
	} else {
		lo = math.MinInt64
	}
	return []keyFilter{{Column: streamed.ID, Keys: scan.NewKeyRange(lo, hi)}}
}
