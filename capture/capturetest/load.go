package capturetest

import (
	"context"
	"sync"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

type load struct {
	sink   *Sink
	tables *catalog.Catalog
	mu     sync.Mutex
	rows   map[catalog.TableID][][]string
}

// BeginLoad implements capture.Sink.
func (s *Sink) BeginLoad(tables []*catalog.Table) (capture.Load, error) {
	l := &load{sink: s, tables: new(catalog.Catalog).Apply(catalog.Edit{Put: tables}), rows: map[catalog.TableID][][]string{}}
	for _, table := range tables {
		l.rows[table.ID] = nil
	}
	return l, nil
}

func (l *load) Writer(table catalog.TableID) capture.RowWriter {
	return writer{l, l.tables.Table(table)}
}

func (l *load) Commit(_ context.Context, edit catalog.Edit, resume capture.Position) error {
	l.sink.mu.Lock()
	defer l.sink.mu.Unlock()
	return l.sink.play(record{edit: &edit, loaded: l.rows, restart: resume != nil, resume: resume})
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
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rows[w.table.ID] = append(w.rows[w.table.ID], rows...)
	return ctx.Err()
}

func (w writer) Close(context.Context) error { return nil }
