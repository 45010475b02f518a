package schema

import (
	"context"
	_ "embed" // for the query
)

//go:embed stamp.sql
var stampSQL string

// SpellsAsBefore reports whether the enums and composite types of the tables are still as the schema has
// them. It reads only their own rows of the catalog, so it can be asked for every batch.
func (s *Schema) SpellsAsBefore(ctx context.Context, q Querier) (same bool, err error) {
	err = q.QueryRow(ctx, stampSQL, s.spelled.enums, s.spelled.composites, s.spelled.stamp).Scan(&same)
	return same, err
}

// spelled is the types whose text a migration can change.
type spelled struct {
	enums, composites []uint32 // the latter by their relations
	stamp             int64
}

func (d *description) spelledTypes() (s spelled) {
	for oid, t := range d.Types {
		switch {
		case t == nil:
			continue
		case t.Relation != 0:
			s.composites = append(s.composites, t.Relation)
		case t.Category == "E":
			s.enums = append(s.enums, uint32(oid))
		}
		s.stamp += t.Stamp
	}
	return s
}
