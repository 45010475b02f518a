package exec

import (
	"pilaster/query/exec/scan"
	"pilaster/query/plan"
)

// keyFilter says that only rows whose integer column holds one of some keys can matter,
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

// throughItems returns the filters on items that merely read a column, for that column.
func throughItems(filters []keyFilter, items []plan.Item) []keyFilter {
	return renamed(filters, func(id plan.ColumnID) (plan.Column, bool) {
		for _, item := range items {
			if item.Column.ID == id {
				return referenced(item.Expr)
			}
		}
		return plan.Column{}, false
	})
}
