package apply

import (
	"context"
	"errors"
	"fmt"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// load is a capture.Load. Its containers are in no manifest until Commit, so a restart removes them.
type load struct {
	store  *Store
	tables map[catalog.TableID]*mover.Bulk
}

// BeginLoad implements capture.Sink.
func (s *Store) BeginLoad(tables []*catalog.Table) (capture.Load, error) {
	l := &load{s, map[catalog.TableID]*mover.Bulk{}}
	for _, table := range tables {
		l.tables[table.ID] = s.mover.NewBulk(table)
	}
	return l, nil
}

func (l *load) Writer(table catalog.TableID) capture.RowWriter {
	if bulk := l.tables[table]; bulk != nil {
		return bulk.Writer()
	}
	return refusingWriter{fmt.Errorf("table %d is not part of the load", table)}
}

type refusingWriter struct{ err error }

func (w refusingWriter) Write(context.Context, *vector.Batch) error { return w.err }
func (w refusingWriter) Close(context.Context) error                { return w.err }

func (l *load) Commit(_ context.Context, edit catalog.Edit, resume capture.Position) error {
	defer l.Abort()
	err := l.store.state.Update(func(w *state.Writer) error {
		if w.Head.Open && resume == nil {
			return errors.New("a copy cannot be put in place in the middle of a transaction")
		}
		if resume == nil {
			resume = w.Head.Resume
		}
		advance(w, []capture.Commit{{Position: resume}}, resume)
		for _, table := range edit.Put {
			if bulk := l.tables[table.ID]; bulk != nil && table.State == catalog.Streaming && !table.Virtual {
				if err := bulk.Install(w, w.Head.Epoch); err != nil {
					return err
				}
			}
		}
		w.Edit(edit)
		return nil
	})
	if err != nil {
		return err
	}
	l.store.mover.Wake()
	return l.store.state.Sync()
}

func (l *load) Abort() {
	for _, bulk := range l.tables {
		bulk.Discard()
	}
}
