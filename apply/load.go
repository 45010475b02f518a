package apply

import (
	"context"
	"fmt"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// load is a capture.Load. A table's containers are in no manifest until it takes changes, and
// then in one that is marked as aside, so a restart removes them either way.
type load struct {
	store  *Store
	tables map[catalog.TableID]*loadedTable
}

type loadedTable struct {
	bulk       *mover.Bulk
	generation *state.Generation // once the copied rows are installed
}

// BeginLoad implements capture.Sink.
func (s *Store) BeginLoad(tables []*catalog.Table) (capture.Load, error) {
	l := &load{s, map[catalog.TableID]*loadedTable{}}
	for _, table := range tables {
		l.tables[table.ID] = &loadedTable{bulk: s.mover.NewBulk(table)}
	}
	return l, nil
}

func (l *load) Writer(table catalog.TableID) capture.RowWriter {
	if t := l.tables[table]; t != nil {
		return t.bulk.Writer()
	}
	return refusingWriter{fmt.Errorf("table %d is not part of the load", table)}
}

type refusingWriter struct{ err error }

func (w refusingWriter) Write(context.Context, *vector.Batch) error { return w.err }
func (w refusingWriter) Close(context.Context) error                { return w.err }

// install returns the generation that has the table's rows, or nil if that is spoilt.
func (t *loadedTable) install(w *state.Writer) (g *state.Generation, err error) {
	if t.generation == nil {
		t.generation, err = t.bulk.Install(w)
		err = w.Contain(t.generation, err)
	}
	if err != nil || t.generation.Dropped {
		return nil, err
	}
	return t.generation, nil
}

// Apply stores the changes under the next epoch, as it would those of an open transaction: the
// mover then keeps track of deletions that come while it works.
func (l *load) Apply(ctx context.Context, changes []*capture.Changes) error {
	if err := l.store.mover.Admit(ctx); err != nil {
		return err
	}
	return l.apply(changes)
}

func (l *load) apply(changes []*capture.Changes) error {
	return l.store.state.Update(func(w *state.Writer) error {
		for _, c := range changes {
			t := l.tables[c.Table]
			g, err := t.install(w)
			if g != nil {
				clear(c.Transactions)
				t.generation, err = l.store.applier.apply(w, g, c, w.Head.Epoch+1)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *load) Commit(ctx context.Context, edit catalog.Edit, loaded []catalog.TableID, resume capture.Position) error {
	if err := l.store.prepareReshapes(ctx, &edit); err != nil {
		return err
	}
	err := l.store.state.Update(func(w *state.Writer) error {
		// Within a transaction the tables are ahead of the stream, and its commit makes the epoch.
		if resume != nil || !w.Head.Open {
			position := resume
			if position == nil {
				position = w.Head.Resume
			}
			advance(w, []capture.Commit{{Position: position}}, resume)
			w.NoteCopyEpoch()
		}
		var spoilt []*state.Generation
		for _, id := range loaded {
			switch g, err := l.tables[id].install(w); {
			case err != nil:
				return err
			case g == nil:
				spoilt = append(spoilt, l.tables[id].generation)
			default:
				w.Replace(g)
			}
		}
		l.store.edit(w, edit)
		for _, g := range spoilt {
			w.Recopy(g.Table, g.Failure)
		}
		return nil
	})
	if err != nil {
		return err
	}
	l.store.mover.Wake()
	return l.store.state.Sync()
}

func (l *load) Abort() {
	var installed []*state.Generation
	for _, t := range l.tables {
		if t.bulk.Discard(); t.generation != nil {
			installed = append(installed, t.generation)
		}
	}
	if len(installed) == 0 {
		return
	}
	// A store that fails here has failed for all, and the next start drops what is left.
	_ = l.store.state.Update(func(w *state.Writer) error {
		for _, g := range installed {
			w.DropAside(g)
		}
		return nil
	})
}
