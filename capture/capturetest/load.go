package capturetest

import (
	"context"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// load keeps its tables in a sink of their own.
type load struct{ sink, aside *Sink }

// BeginLoad implements capture.Sink.
func (s *Sink) BeginLoad(tables []*catalog.Table) (capture.Load, error) {
	l := &load{s, NewSink()}
	l.aside.catalog = l.aside.catalog.Apply(catalog.Edit{Put: tables})
	for _, table := range tables {
		l.aside.tables[table.ID] = map[string][][]string{}
	}
	return l, nil
}

func (l *load) Writer(table catalog.TableID) capture.RowWriter {
	return writer{l, l.aside.Catalog().Table(table)}
}

func (l *load) Apply(ctx context.Context, changes []*capture.Changes) error {
	for _, c := range changes {
		clear(c.Transactions)
	}
	return l.aside.Apply(ctx, &capture.Batch{Commits: make([]capture.Commit, 1), Tables: changes})
}

func (l *load) Commit(_ context.Context, edit catalog.Edit, loaded []catalog.TableID, resume capture.Position) error {
	rows := map[catalog.TableID][][]string{}
	for _, id := range loaded {
		rows[id] = l.aside.Rows(l.aside.Catalog().Table(id).QualifiedName())
	}
	l.sink.mu.Lock()
	defer l.sink.mu.Unlock()
	return l.sink.play(record{edit: &edit, loaded: rows, restart: resume != nil, resume: resume})
}

func (l *load) Abort() {}

type writer struct {
	*load
	table *catalog.Table
}

func (w writer) Write(ctx context.Context, batch *vector.Batch) error {
	if w.sink.Gate != nil {
		w.sink.Gate(ctx, true)
	}
	rows := text(w.table.Columns, batch.Columns)
	w.aside.mu.Lock()
	defer w.aside.mu.Unlock()
	for _, row := range rows {
		w.aside.insert(w.table, row)
	}
	return ctx.Err()
}

func (w writer) Close(context.Context) error { return nil }
