package apply

import (
	"context"
	"slices"

	"pilaster/apply/locator"
	"pilaster/apply/state"
	"pilaster/internal/catalog"
)

// maxRecodedRows bounds how long the stream waits while a table without a key, whose rows are found
// by all their values, is indexed under other columns. A larger one is copied again, beside the stream.
const maxRecodedRows = 1 << 24

// reshaped returns the schema that a table's stored rows can take in place, if they need another.
func reshaped(w *state.Writer, table *catalog.Table) *state.Schema {
	g := w.Generation(table.ID)
	if g == nil || table.State != catalog.Streaming || g.Holds(table) {
		return nil
	}
	var rows int64
	for _, run := range g.Runs {
		rows += run.Rows()
	}
	if len(table.Key) == 0 && rows > maxRecodedRows {
		return nil
	}
	return g.Reshaped(table)
}

// prepareReshapes empties the delta trees of the tables to which an edit gives other columns,
// since only containers can be read under columns that they were not written with.
func (s *Store) prepareReshapes(ctx context.Context, edit *catalog.Edit) error {
	if edit == nil {
		return nil
	}
	var tables []*catalog.Table
	err := s.state.View(func(w *state.Writer) {
		tables = slices.DeleteFunc(slices.Clone(edit.Put), func(t *catalog.Table) bool { return reshaped(w, t) == nil })
	})
	for _, table := range tables {
		if failure := s.mover.FlushTable(ctx, table.ID); failure != nil {
			s.state.Log.Warn("could not move out a table whose columns change", "table", table.QualifiedName(), "cause", failure)
		}
	}
	return err
}

// edit changes the catalog. A table that cannot take its new columns in place is listed for another copy.
func (s *Store) edit(w *state.Writer, edit catalog.Edit) {
	for _, table := range edit.Put {
		all := slices.Clone(w.GenerationsOf(table.ID))
		if reshaped(w, table) == nil || slices.ContainsFunc(all, func(g *state.Generation) bool { return g.HasDeltas() || g.Reshaped(table) == nil }) {
			continue
		}
		for _, g := range all {
			if g, recode := w.Reshape(g, g.Reshaped(table)); recode {
				if err := locator.Recode(s.state.Files, g); err != nil {
					w.Spoil(g, err)
					edit.Put = slices.DeleteFunc(slices.Clone(edit.Put), func(t *catalog.Table) bool { return t == table })
					break
				}
			}
		}
	}
	w.Edit(edit)
}
