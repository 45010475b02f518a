package pgcatalog

import (
	"slices"

	"pilaster/internal/catalog"
)

// Generated is a generated column that the source does not send.
type Generated = catalog.Generated

// Generated returns those of a table's omitted columns whose expressions are known.
func (s *System) Generated(t *catalog.Table) (columns []Generated) {
	if t.Clone != nil {
		return t.Clone.Generated
	}
	if !s.Agrees(t) {
		return nil
	}
	for _, a := range s.attributes(oidText(t.ID)) {
		if a.text("attgenerated") == "" || !slices.Contains(t.Omitted, a.text("attname")) {
			continue
		}
		tree := s.table("pg_attrdef").find("adrelid", a.text("attrelid"), "adnum", a.text("attnum")).text("adbin")
		if sql, ok := s.definition(tree, false); ok {
			columns = append(columns, Generated{Column: s.column(a), SQL: sql, Stored: a.text("attgenerated") == "s"})
		}
	}
	return columns
}
