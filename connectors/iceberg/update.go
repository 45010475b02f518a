package iceberg

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"pilaster/connectors/iceberg/table"
	"pilaster/internal/catalog"
	"pilaster/internal/parquetfile"
)

// outlet is an Iceberg table that is open.
type outlet struct {
	table    *table.Table
	record   record
	censuses map[catalog.TableID]census
	// untidy says that it may have files to sweep, and swept when that was last done.
	untidy bool
	swept  time.Time
}

// update is one attempt to bring an outlet to a cut.
type update struct {
	*Publisher
	table  *table.Table
	draft  *table.Draft
	schema *schema
	since  catalog.Epoch
	parts  []*partUpdate
}

// publish gives a table the cut's rows and its tag, in one commit.
func (c *cut) publish(ctx context.Context, o *outlet, t *target) error {
	misfits, mended := map[catalog.ColumnID]string{}, false
	for {
		u, err := c.plan(o, t, misfits)
		if err == nil {
			err = inParallel(ctx, requests, u.parts, func(ctx context.Context, part *partUpdate) error { return part.run(ctx) })
		}
		if err != nil && u != nil {
			u.draft.Abandon(ctx)
		}
		if misfit, ok := errors.AsType[*parquetfile.MisfitError](err); ok {
			misfits[t.source.Columns[misfit.Column].ID] = misfit.Reason
		} else if errors.Is(err, table.ErrDamaged) && !mended {
			c.reset(o, err)
			mended = true
		} else if err != nil {
			return err
		} else {
			return c.commit(ctx, o, u)
		}
	}
}

// reset has a table written in full.
func (p *Publisher) reset(o *outlet, cause error) {
	p.options.Log.Warn("an Iceberg table will be written again in full", "location", o.table.Location(), "reason", cause)
	o.table.Reset()
	o.record.Parts, o.censuses = nil, nil
}

// plan decides which files can stay. misfits has the columns that have been found to need text.
func (c *cut) plan(o *outlet, t *target, misfits map[catalog.ColumnID]string) (*update, error) {
	files, err := dataFiles(o.table)
	if err != nil {
		return nil, err
	}
	was := &o.record
	continues, former := c.lineage.passed(was.Mark) && was.Root == t.source.ID, map[catalog.TableID]partRecord{}
	for _, p := range was.Parts {
		if continues && c.snapshot.Table(p.Table).Generation() == p.Generation {
			former[p.Table] = p
		}
	}
	// A column stays text until the table is to be written in full anyway.
	misfits = maps.Clone(misfits)
	for _, f := range was.Fields {
		same := func(column catalog.Column) bool { return column.ID == f.Column && column.Type.String() == f.Source }
		if f.Misfit != "" && len(former) > 0 && slices.ContainsFunc(t.source.Columns, same) {
			misfits[f.Column] = f.Misfit
		}
	}
	u := &update{Publisher: c.Publisher, table: o.table, draft: o.table.NewDraft(c.number), since: was.Epoch}
	u.schema = evolve(was.Fields, o.table.Metadata().LastColumnID, t.source, continues, misfits)
	for _, source := range t.parts {
		part := &partUpdate{update: u, source: source, stored: c.stored(source)}
		if part.ordinals, err = u.schema.ordinalsIn(source); err != nil {
			return nil, readError{err}
		}
		if p, ok := former[source.ID]; ok && was.serves(p, u.schema.fields, source, part.ordinals) {
			part.files, part.census = files[source.ID], o.censuses[source.ID]
			delete(files, source.ID)
		}
		u.parts = append(u.parts, part)
	}
	for _, stale := range files {
		for _, f := range stale {
			u.draft.Remove(f.File, f.deletes)
		}
	}
	return u, nil
}

func (c *cut) commit(ctx context.Context, o *outlet, u *update) error {
	next := record{Cut: c.number, Tag: c.tag, Mark: c.mark, Epoch: c.snapshot.Epoch(), Root: u.schema.source.ID, Fields: u.schema.fields}
	censuses := map[catalog.TableID]census{}
	for _, part := range u.parts {
		next.Parts, censuses[part.source.ID] = append(next.Parts, part.record()), part.census
	}
	change := c.change(o, next)
	change.Fields, change.LastFieldID, change.Tag = u.schema.described(), u.schema.lastID, c.tag
	// A tag is read under its snapshot's schema, so a new schema takes a new snapshot.
	if metadata := o.table.Metadata(); !u.draft.Empty() || metadata.Current() == nil || !metadata.HasSchema(change.Fields) {
		change.Summary = c.summary()
	}
	if err := u.draft.Commit(ctx, change); err != nil {
		return err
	}
	for _, f := range next.Fields {
		if f.Misfit != "" && !slices.ContainsFunc(o.record.Fields, func(old field) bool { return old.ID == f.ID && old.Misfit != "" }) {
			c.options.Log.Warn("a column is published as text, since its Iceberg type cannot hold one of its values",
				"table", u.schema.source.QualifiedName(), "column", f.Name, "has", f.Misfit)
		}
	}
	o.record, o.censuses, o.untidy = next, censuses, true
	return nil
}

func (u *partUpdate) record() partRecord {
	r := partRecord{Table: u.source.ID, Generation: u.stored.Generation()}
	used := make([]bool, len(u.source.Columns))
	for _, ordinal := range u.ordinals {
		r.Columns, used[ordinal] = append(r.Columns, u.source.Columns[ordinal].ID), true
	}
	for ordinal, column := range u.source.Columns {
		if !used[ordinal] {
			r.Columns = append(r.Columns, column.ID)
		}
	}
	if slices.Equal(r.Columns, columnsOf(u.schema.fields)) {
		r.Columns = nil
	}
	return r
}
