package apply

import (
	"testing"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

func TestNoNullsHoldsOfTheRowsThatCameBefore(t *testing.T) {
	empty, filled := row{integer(1), types.Null}, row{integer(1), integer(7)}
	for name, c := range map[string]struct {
		stored        int
		before, after []row
		holds         bool
	}{
		"stored":                 {stored: 1},
		"in the same batch":      {before: []row{empty}},
		"stored and then filled": {stored: 1, before: []row{filled}, holds: true},
		"made and then filled":   {before: []row{empty, filled}, holds: true},
		"made later":             {after: []row{empty}, holds: true},
	} {
		s, err := Open(Options{Dir: t.TempDir()})
		must(t, err)
		table, b := newTable(1, []int{0}, types.Int8, types.Int8), new(batcher)
		loadTable(t, s, table, c.stored, func(int) row { return empty })
		for _, r := range append(append(c.before, row{integer(2), integer(7)}), c.after...) {
			b.add(table, capture.Update, r, r)
			b.commit()
		}
		b.changes[table.ID].Premises = []capture.Premise{{
			Cell: capture.Cell{Row: int32(len(c.before)), Column: 1}, NoNulls: true, Explain: func(int32, int64) string { return name },
		}}
		applyLeniently(t, s, b)
		if got := s.Catalog().Table(table.ID); (got.State == catalog.Streaming) != c.holds {
			t.Errorf("with a NULL %s, the table is %s", name, got.State)
		}
		must(t, s.Close())
	}
}
