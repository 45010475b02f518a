package answer

import (
	"slices"

	pgquery "github.com/wasilibs/go-pgquery"
)

// sortColumns returns the result columns that the query's own ORDER BY names, or none if it has no ORDER BY.
// Known is false if it sorts by anything else, as then ties cannot be told from the result.
func sortColumns(sql string, columns []Column) (keys []int, known bool) {
	tree, err := pgquery.Parse(sql)
	if err != nil || len(tree.GetStmts()) != 1 {
		return nil, false
	}
	for _, item := range tree.GetStmts()[0].GetStmt().GetSelectStmt().GetSortClause() {
		node := item.GetSortBy().GetNode()
		key := int(node.GetAConst().GetIval().GetIval()) - 1
		if name := node.GetColumnRef().GetFields(); len(name) == 1 {
			key = slices.IndexFunc(columns, func(c Column) bool { return c.Name == name[0].GetString_().GetSval() })
		}
		if key < 0 || key >= len(columns) {
			return nil, false
		}
		keys = append(keys, key)
	}
	return keys, true
}
