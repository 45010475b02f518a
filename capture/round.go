package capture

import (
	"context"
	"errors"
	"slices"
	"time"

	"pilaster/internal/catalog"
)

// round is the copy of some tables from one snapshot.
type round struct {
	follower *Follower
	began    time.Time
	online   bool // it runs beside the stream
	snapshot Snapshot
	load     Load
	tables   []*catalog.Table  // as the snapshot has them, and as they will be listed
	borrowed []catalog.TableID // those among them that only carry cascades to the others
	copies   []*tableCopy      // once they are split; guarded by the follower's mu
}

// beginRound takes a snapshot of those of the tables that can still be copied.
func (f *Follower) beginRound(ctx context.Context, ids []catalog.TableID, restart bool) (r *round, err error) {
	r = &round{follower: f, began: time.Now(), online: !restart}
	if r.snapshot, err = f.source.Snapshot(ctx, ids, restart); err != nil {
		return nil, err
	}
	for _, id := range ids {
		if table := r.snapshot.Schema().Catalog().Table(id); table != nil && table.State != catalog.Excluded {
			r.tables = append(r.tables, streaming(table))
		}
	}
	r.addCarriers()
	if r.load, err = f.sink.BeginLoad(r.tables); err != nil {
		r.snapshot.Close(false)
		return nil, Fatal(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rounds = append(f.rounds, r)
	return r, nil
}

func streaming(table *catalog.Table) *catalog.Table {
	after := *table
	after.State = catalog.Streaming
	return &after
}

func (r *round) close(used bool) {
	r.load.Abort()
	r.snapshot.Close(used)
	f := r.follower
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rounds = slices.DeleteFunc(f.rounds, func(other *round) bool { return other == r })
}

// listed returns a list of the copies that is the caller's own.
func (r *round) listed() []*tableCopy {
	r.follower.mu.Lock()
	defer r.follower.mu.Unlock()
	return slices.Clone(r.copies)
}

// settle commits an edit, with the tables whose copies succeeded put in place, and those that the
// source refused stopped. The caller is the sink's writer, and keeps reviews off.
func (r *round) settle(ctx context.Context, copies []*tableCopy, edit catalog.Edit, resume Position) error {
	f := r.follower
	known := f.sink.Catalog().Apply(edit)
	var loaded []catalog.TableID
	for _, c := range copies {
		id, failure := c.table.ID, c.failure()
		refusal, lasting := errors.AsType[*Refusal](failure)
		switch table := known.Table(id); {
		case table == nil:
		case failure == nil:
			named := *c.table // its old name may be another's by now
			named.Schema, named.Name = table.Schema, table.Name
			if edit.Put = append(edit.Put, &named); !named.Virtual {
				loaded = append(loaded, id)
			}
		case lasting && !isStreaming(table): // one that is streaming keeps the rows that it has
			edit.Put = append(edit.Put, refused(table, refusal))
		case !lasting:
			f.log.Info("table will be copied again", "table", c.table.QualifiedName(), "reason", failure)
		}
	}
	if r.online {
		f.awaitMetadata(loaded)
	}
	f.logEdit(edit)
	defer f.announceEdit()
	if err := r.load.Commit(context.WithoutCancel(ctx), edit, loaded, resume); err != nil {
		return err
	}
	for _, c := range copies {
		c.settled = true
		_, lasting := errors.AsType[*Refusal](c.failure())
		f.copier.finish(c.table.ID, c.failure(), lasting, time.Duration(c.busy.Load()))
	}
	return nil
}

func (r *round) logEnd() {
	var tables, rows int64
	for _, c := range r.listed() {
		if c.failure() == nil {
			tables, rows = tables+1, rows+c.rows.Load()
		}
	}
	r.follower.log.Info("copy finished", "tables", tables, "rows", rows, "took", time.Since(r.began).Round(time.Millisecond))
}
