package state

import (
	"slices"

	"pilaster/columnstore"
	"pilaster/safets"
)

// Reshape gives other columns to a generation that has no delta trees, and copies no row. The
// result has the same ID and files, through new views of them. Snapshots keep the old views, and
// the mover's jobs on g come to nothing, as g counts as dropped.
//
// It reports whether the identity has changed, in which case the locator needs new runs.
func (w *Writer) Reshape(g *Generation, schema *Schema) (next *Generation, recode bool) {
	next = &Generation{
		ID: g.ID, Table: g.Table, Schema: schema, NextKey: g.NextKey, Runs: g.Runs, Purged: g.Purged,
		writer: w, from: g.from, files: map[*Container]bool{},
	}
	all := w.GenerationsOf(g.Table)
	w.continueSeries(g, next, g == all[0])
	for _, run := range g.Runs {
		next.files[run] = true
	}
	views := map[*Container]*Container{}
	for _, p := range g.Partitions {
		// The log's rows have the old columns, and a replay must pass over them all.
		part := &Partition{Range: Range{Low: p.Low}, moved: g.NextKey}
		for _, s := range p.Slices {
			if views[s.Container] == nil {
				views[s.Container] = w.view(s.Container, schema)
				next.files[views[s.Container]] = true
			}
			part.Slices = append(part.Slices, Slice{views[s.Container], s.From, s.To})
		}
		next.Partitions = append(next.Partitions, part)
	}
	all[slices.Index(all, g)], g.Dropped = next, true
	next.edited()
	return next, !g.sameIdentity(schema)
}

// view returns what takes a container's place under another schema. It shares the delete vectors.
func (w *Writer) view(c *Container, schema *Schema) *Container {
	view := *c
	view.Container = &safets.Container{Container: c.As(schema.Stored(), schema.Missing), Deletes: c.Deletes, Unborn: c.Unborn, Born: c.Born, Newest: c.Newest}
	view.Sorted = columnstore.NewSorted(view.Container.Container, schema.Order(), !schema.KeyOrder)
	if since, unsaved := w.unsaved[c]; unsaved {
		delete(w.unsaved, c)
		w.unsaved[&view] = since
	}
	return &view
}
