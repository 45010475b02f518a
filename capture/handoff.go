package capture

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
)

// copyRounds is how many snapshots a table gets before it is stopped for changing too often.
const copyRounds = 4

// work is the copying that is due. It outlives a failed attempt.
type work struct {
	restart        bool // there is no stream to resume: copy every table
	everyIdleTable bool // copy every table that is not Streaming
	tables         map[catalog.TableID]bool
	failures       map[catalog.TableID]error
	requests       []*request // answered when tables is empty
}

// request is a call of Recopy.
type request struct {
	table  catalog.TableID
	tables []catalog.TableID // table, and those of its descendants that need a copy
	done   chan error
}

// Recopy copies a table again, with those of its descendants that are not Streaming, and
// returns when they can be read. The other tables can be read meanwhile, but do not advance.
func (f *Follower) Recopy(ctx context.Context, find func(*catalog.Catalog) (*catalog.Table, error)) error {
	schema, err := f.source.Inspect(ctx, nil)
	if err != nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "%v", err)
	}
	table, err := find(schema.Catalog())
	if err != nil {
		return err
	}
	if table.State == catalog.Excluded {
		return notCopied(excluded(table))
	}
	r := &request{table: table.ID, tables: []catalog.TableID{table.ID}, done: make(chan error, 1)}
	seen, known := map[catalog.TableID]bool{}, f.sink.Catalog()
	for queue := slices.Clone(table.Children); len(queue) > 0; queue = queue[1:] {
		child := schema.Catalog().Table(queue[0])
		if child == nil || seen[child.ID] {
			continue
		}
		seen[child.ID] = true
		if !isStreaming(known.Table(child.ID)) || changed(schema, known.Table(child.ID)) {
			r.tables = append(r.tables, child.ID)
		}
		queue = append(queue, child.Children...)
	}

	f.mu.Lock()
	f.requests = append(f.requests, r)
	f.mu.Unlock()
	signal(f.requested)
	select {
	case err := <-r.done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func isStreaming(table *catalog.Table) bool { return table != nil && table.State == catalog.Streaming }

func changed(schema Schema, table *catalog.Table) bool {
	followed, _ := schema.Follow(table)
	return followed == nil
}

func notCopied(table *catalog.Table) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %s cannot be copied: %s", table.QualifiedName(), table.Reason).
		WithHint("%s", table.Remedy)
}

// copyDue copies the tables that are due, and answers those who asked for them.
func (f *Follower) copyDue(ctx context.Context, w *work) error {
	if w.tables == nil {
		w.tables, w.failures = map[catalog.TableID]bool{}, map[catalog.TableID]error{}
	}
	f.mu.Lock()
	for _, r := range f.requests {
		for _, id := range r.tables {
			w.tables[id] = true
		}
	}
	w.requests, f.requests = append(w.requests, f.requests...), nil
	f.mu.Unlock()

	for round := 1; w.restart || w.everyIdleTable || len(w.tables) > 0; round++ {
		if err := f.announce(ctx, w); err != nil {
			return err
		}
		if w.restart || len(w.tables) > 0 {
			if err := f.copyRound(ctx, w, round == copyRounds); err != nil {
				return err
			}
		}
	}
	for _, r := range w.requests {
		r.done <- f.outcome(r, w)
	}
	*w = work{}
	return nil
}

func (f *Follower) outcome(r *request, w *work) error {
	for _, id := range r.tables {
		table := f.sink.Catalog().Table(id)
		switch {
		case table == nil && id == r.table:
			return sqlerr.New(sqlerr.UndefinedTable, "the table was dropped on the source")
		case table == nil:
		case table.State != catalog.Streaming:
			return notCopied(table)
		case w.failures[id] != nil:
			return notCopied(refused(table, w.failures[id]))
		}
	}
	return nil
}

// announce settles which tables the next round copies, and lists them as Copying. Those
// that are Streaming stay so until their copy replaces them.
func (f *Follower) announce(ctx context.Context, w *work) error {
	f.reviewing.Lock()
	defer f.reviewing.Unlock()
	schema, err := f.source.Inspect(ctx, nil)
	if err != nil {
		return err
	}
	return f.write(func() error {
		known, current := f.sink.Catalog(), schema.Catalog()
		edit := catalog.Edit{Database: &current.Database}
		for _, table := range known.Tables() {
			if current.Table(table.ID) == nil {
				edit.Drop = append(edit.Drop, table.ID)
			}
		}
		due := map[catalog.TableID]bool{}
		for _, table := range current.Tables() {
			before := known.Table(table.ID)
			readable := isStreaming(before) && !changed(schema, before)
			if !w.restart && !w.tables[table.ID] && (readable || !w.everyIdleTable) {
				continue
			}
			switch {
			case table.State == catalog.Excluded:
				edit.Put = append(edit.Put, excluded(table))
				continue
			case !readable:
				edit.Put = append(edit.Put, table)
			}
			due[table.ID] = true
		}
		w.tables, w.everyIdleTable = due, false
		return f.edit(ctx, edit)
	})
}

// copyRound copies the due tables from one snapshot, and puts them in place when the
// stream stands exactly at that snapshot. It leaves due those that need another round.
func (f *Follower) copyRound(ctx context.Context, w *work, last bool) error {
	began := time.Now()
	f.setPhase(Loading, nil)
	ids := slices.Sorted(maps.Keys(w.tables))
	snapshot, err := f.source.Snapshot(ctx, ids, w.restart)
	if refusal, ok := errors.AsType[*Refusal](err); ok && !w.restart {
		return f.refuse(ctx, w, refusal)
	}
	if err != nil {
		return err
	}
	used := false
	defer func() { snapshot.Close(used) }()

	current := snapshot.Schema().Catalog()
	edit := catalog.Edit{}
	var tables []*catalog.Table
	for _, id := range ids {
		switch table := current.Table(id); {
		case table == nil:
			edit.Drop = append(edit.Drop, id)
		case table.State == catalog.Excluded:
			edit.Put = append(edit.Put, excluded(table))
		default:
			streaming := *table
			streaming.State = catalog.Streaming
			tables = append(tables, &streaming)
		}
	}
	load, err := f.sink.BeginLoad(tables)
	if err != nil {
		return Fatal(err)
	}
	defer load.Abort()
	copies, err := f.copyTables(ctx, snapshot, load, tables)
	if err != nil {
		return err
	}

	again, rows := map[catalog.TableID]bool{}, int64(0)
	for _, c := range copies {
		failure := c.failure()
		// Without a restart, the rows that a table already has stay right.
		keep := !w.restart && isStreaming(f.sink.Catalog().Table(c.table.ID))
		switch {
		case failure == nil:
			edit.Put = append(edit.Put, c.table)
			rows += c.rows.Load()
		case errors.Is(failure, ErrMoved) && !last:
			f.log.Info("table will be copied again", "table", c.table.QualifiedName(), "cause", failure)
			again[c.table.ID] = true
			if !keep {
				edit.Put = append(edit.Put, current.Table(c.table.ID))
			}
		case keep:
			w.failures[c.table.ID] = failure
		default:
			edit.Put = append(edit.Put, refused(c.table, failure))
		}
	}
	if err := f.handOff(ctx, load, edit, snapshot.Position(), w.restart); err != nil {
		return err
	}
	used, w.restart, w.tables = true, false, again
	f.log.Info("copy finished", "tables", len(copies)-len(again), "rows", rows, "took", time.Since(began).Round(time.Millisecond))
	return nil
}

// handOff commits a load at the position of its snapshot.
func (f *Follower) handOff(ctx context.Context, load Load, edit catalog.Edit, at Position, restart bool) error {
	resume := at
	if !restart {
		resume = nil
		if err := f.stream(ctx, at, nil); err != nil {
			return err
		}
	}
	f.reviewing.Lock()
	defer f.reviewing.Unlock()
	return f.write(func() error {
		f.logEdit(edit)
		return load.Commit(ctx, edit, resume)
	})
}

// refuse gives up the due tables.
func (f *Follower) refuse(ctx context.Context, w *work, refusal *Refusal) error {
	return f.write(func() error {
		var edit catalog.Edit
		for id := range w.tables {
			w.failures[id] = refusal
			if table := f.sink.Catalog().Table(id); table != nil && table.State == catalog.Copying {
				edit.Put = append(edit.Put, refused(table, refusal))
			}
		}
		clear(w.tables)
		return f.edit(ctx, edit)
	})
}

func refused(table *catalog.Table, failure error) *catalog.Table {
	if refusal, ok := errors.AsType[*Refusal](failure); ok {
		return idle(table, catalog.Stopped, refusal.Reason, refusal.Remedy)
	}
	return idle(table, catalog.Stopped, failure.Error(), "")
}
