package capture

import (
	"context"
	"errors"
	"slices"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
)

// Recopy copies a table again, with those of its descendants that are not Streaming, and returns
// when they can be read. A table that is Streaming stays so until its copy takes its place.
func (f *Follower) Recopy(ctx context.Context, find func(*catalog.Catalog) (*catalog.Table, error)) error {
	f.level(ctx, maxPause) // so that history has the table's present rows until now
	if err := f.review(ctx, nil); err != nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "%v", err)
	}
	known := f.sink.Catalog()
	table, err := find(known)
	if err != nil {
		return err
	}
	family := []catalog.TableID{table.ID}
	for i := 0; i < len(family); i++ {
		f.copier.forgive(family[i])
		for _, child := range known.Table(family[i]).Children {
			if known.Table(child) != nil && !slices.Contains(family, child) {
				family = append(family, child)
			}
		}
	}
	f.reviewing.Lock()
	f.reviewed.catalog = nil // so that the tables that were given up are listed for a copy
	f.reviewing.Unlock()
	if err := f.review(ctx, nil); err != nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "%v", err)
	}
	if isStreaming(table) {
		if err := f.ask(ctx, table); err != nil {
			return err
		}
	}
	for _, id := range family {
		if err := f.AwaitTable(ctx, id); err != nil {
			return err
		}
		switch table := f.sink.Catalog().Table(id); {
		case table == nil && id == family[0]:
			return sqlerr.New(sqlerr.UndefinedTable, "the table was dropped on the source")
		case table != nil && table.State != catalog.Streaming && !table.Pending():
			return notCopied(table)
		}
	}
	return nil
}

// ask returns when a table that is Streaming has been copied from a snapshot later than the call.
func (f *Follower) ask(ctx context.Context, table *catalog.Table) error {
	outcome := make(chan error, 1)
	f.copier.with(table.ID, func(r *copyRecord) { r.asked = append(r.asked, outcome) })
	signal(f.copier.wake)
	select {
	case failure := <-outcome:
		return copyFailure(table, failure)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// AwaitTable returns once a table is not Pending. It fails if the table's copies keep failing, or
// if the source has been away for as long as a strong read waits.
func (f *Follower) AwaitTable(ctx context.Context, id catalog.TableID) error {
	for alive := time.Now(); ; {
		_, changed := f.watchPosition()
		table := f.sink.Catalog().Table(id)
		if table == nil || !table.Pending() {
			return nil
		}
		if failure := f.copier.stuck(id); failure != nil && table.State == catalog.Copying {
			return copyFailure(table, failure)
		}
		if status := f.Status(); status.Err == nil {
			alive = time.Now()
		} else if time.Since(alive) > strongReadTimeout {
			return notCaughtUp(status.Err)
		}
		select {
		case <-changed:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		// Under load the position changes with every batch.
		sleep(ctx, time.Millisecond)
	}
}

func copyFailure(table *catalog.Table, failure error) error {
	if failure == nil {
		return nil
	}
	remedy := ""
	if refusal, ok := errors.AsType[*Refusal](failure); ok {
		remedy = refusal.Remedy
	}
	return notCopied(idle(table, table.State, failure.Error(), remedy))
}

func notCopied(table *catalog.Table) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %s cannot be copied: %s", table.QualifiedName(), table.Reason).
		WithHint("%s", table.Remedy)
}
