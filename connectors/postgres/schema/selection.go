package schema

import (
	"pilaster/capture"
	"pilaster/internal/catalog"
)

// Selection chooses tables by patterns.
type Selection = capture.Selection

// outlines returns as much of each table as a Selection looks at.
func (d *description) outlines() (tables []*catalog.Table) {
	for _, r := range d.Relations {
		if r.isTable() {
			tables = append(tables, &catalog.Table{ID: r.OID, Schema: r.Schema, Name: r.Name, Children: r.Children})
		}
	}
	return tables
}

// Unmatched returns the patterns that match no table.
func (s *Schema) Unmatched() []string { return s.options.Selection.Unmatched(s.outlines()) }
