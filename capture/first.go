package capture

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"pilaster/internal/catalog"
)

// commitInterval spaces the commits of a first copy, each of which costs a sync.
const commitInterval = time.Second

// firstCopy copies every table at the start of a new stream.
type firstCopy struct {
	*round
	begun bool // the sink stands at the new stream
}

// copyAll begins a new stream, and copies the tables at its start. It commits them as they finish,
// so that a crash costs only the others, which are then copied beside the stream. But tables that
// can still be read from an older stream are all replaced at once.
func (f *Follower) copyAll(ctx context.Context) (begun bool, err error) {
	f.setPhase(Loading, nil)
	if err := f.review(ctx, nil); err != nil {
		return false, err
	}
	var ids []catalog.TableID
	replacing := false
	for _, table := range f.sink.Catalog().Tables() {
		if table.State != catalog.Excluded {
			ids, replacing = append(ids, table.ID), replacing || isStreaming(table)
		}
	}
	r, err := f.beginRound(ctx, ids, true)
	if err != nil {
		return false, err
	}
	first := &firstCopy{round: r}
	defer func() { r.close(first.begun) }()

	group, copying := errgroup.WithContext(ctx)
	copied := make(chan struct{})
	group.Go(func() error {
		defer close(copied)
		return r.copyTables(copying)
	})
	group.Go(func() error {
		for !replacing {
			select {
			case <-copied:
				return nil
			case <-time.After(commitInterval):
			}
			if err := first.commit(ctx, false); err != nil {
				return err
			}
		}
		return nil
	})
	if err = group.Wait(); err == nil {
		err = first.commit(ctx, true)
	}
	if err == nil {
		r.logEnd()
	}
	return first.begun, err
}

// commit puts the finished tables in place.
func (c *firstCopy) commit(ctx context.Context, last bool) error {
	f := c.follower
	finished := slices.DeleteFunc(c.listed(), func(t *tableCopy) bool { return t.settled || !t.finished() })
	if len(finished) == 0 && !last {
		return nil
	}
	f.reviewing.Lock()
	defer f.reviewing.Unlock()
	return f.write(func() error {
		var resume Position
		var edit catalog.Edit
		if !c.begun {
			resume = c.snapshot.Position()
			for table := range f.sink.Catalog().All() {
				if isStreaming(table) && !slices.ContainsFunc(finished, func(t *tableCopy) bool { return t.table.ID == table.ID && t.failure() == nil }) {
					edit.Put = append(edit.Put, Due(table, "changes to it were missed"))
				}
			}
			f.freshness.note(c.began)
		}
		err := c.settle(ctx, finished, edit, resume)
		c.begun = c.begun || err == nil
		return err
	})
}
