package mover

import (
	"pilaster/apply/locator"
	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// output is a container of rows being written, and then its result.
type output struct {
	files   *state.Files
	schema  *state.Schema
	id      columnstore.ContainerID
	writer  *columnstore.Writer
	entries *locator.Entries // set if the locator needs a run for the rows

	rows, run *state.Container
}

// newOutput starts a container. Its rows are fresh unless they come from other containers.
func newOutput(files *state.Files, schema *state.Schema, fresh bool) (o *output, err error) {
	o = &output{files: files, schema: schema}
	if fresh && !schema.KeyOrder {
		o.entries = new(locator.Entries)
	}
	if o.id, o.writer, err = files.Create(schema.Stored()); err != nil {
		return nil, err
	}
	o.writer.StorePaths(schema.Documents)
	return o, nil
}

func (o *output) append(rows []*vector.Vector, sel []int32) error {
	if o.entries != nil {
		o.entries.Add(o.schema, rows, sel)
	}
	return o.writer.AppendRows(rows, sel)
}

// finish makes the files durable, and opens them for snapshots from the given epoch on.
func (o *output) finish(safe catalog.Epoch) (err error) {
	if err = o.writer.Commit(); err == nil {
		o.rows, err = o.files.OpenRows(o.id, o.schema, safe)
	}
	if err != nil {
		o.files.Abandon(o.id)
	} else if o.entries != nil {
		o.run, err = o.entries.Write(o.files)
	}
	o.writer, o.entries = nil, nil
	return err
}

// install hands the files to a generation, and leaves discard nothing to do.
func (o *output) install(g *state.Generation) error {
	rows, run := o.rows, o.run
	o.rows, o.run = nil, nil
	if run != nil {
		g.ReplaceRuns(nil, []*state.Container{run})
	}
	return g.Add(state.Whole(rows))
}

// discard removes whatever has been written and not installed. It ignores errors, since the
// next start removes what it could not.
func (o *output) discard() {
	if o == nil {
		return
	}
	if o.writer != nil {
		o.writer.Abort()
	}
	for _, c := range [...]*state.Container{o.rows, o.run} {
		if c != nil {
			_ = o.files.Remove(c)
		}
	}
	o.rows, o.run = nil, nil
}
