package pgcatalog

import (
	"slices"

	"pilaster/internal/catalog"
)

// Generated is a generated column that the source does not send.
type Generated struct {
	catalog.Column
	SQL    string // for an empty search path
	Stored bool
}

// Generated returns those of a table's omitted columns whose expressions are known.
func (s *System) Generated(t *catalog.Table) (columns []Generated) {
	if !s.Agrees(t) {
		return nil
	}
	for _, a := range s.attributes(oidText(t.ID)) {
		if a.text("attgenerated") == "" || !slices.Contains(t.Omitted, a.text("attname")) {
			continue
		}
		tree := s.table("pg_attrdef").find("adrelid", a.text("attrelid"), "adnum", a.text("attnum")).text("adbin")
		if sql, ok := s.definition(tree, false); ok {
			columns = append(columns, Generated{s.column(a), sql, a.text("attgenerated") == "s"})
		}
	}
	return columns
}
