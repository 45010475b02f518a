package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"pilaster/internal/catalog"
)

// A table is copied beside the stream in three steps. Its rows are read from a snapshot. A second
// stream, from that snapshot on, then brings them as far as the first has come, while the first
// runs on. At last the first waits for a moment, so that the second is not behind it, and the table
// is put in place. It stays Ahead until the first stream has come as far, and that leaves out the
// changes that the table has. So the two need never stand at the same position.

const (
	// nearEnough is how short a lap of the second stream must be for the first to wait for the next.
	nearEnough = 200 * time.Millisecond
	// maxLaps is how many it may take before the first stream waits anyway, maxPause at a time.
	maxLaps  = 8
	maxPause = 2 * time.Second
)

// copyOnline copies tables while the others stream. It reports each one's outcome to the copier, unless it fails.
func (f *Follower) copyOnline(ctx context.Context, ids []catalog.TableID) error {
	ids, err := f.placeVacant(ctx, ids)
	if err != nil || len(ids) == 0 {
		return err
	}
	r, err := f.beginRound(ctx, ids, false)
	if err != nil {
		return err
	}
	defer r.close(false)
	if err := r.copyTables(ctx); err != nil {
		return err
	}
	c := &chase{round: r, changed: map[catalog.TableID]bool{}}
	c.position.Store(new(r.snapshot.Position()))
	defer func() { c.reading.stop() }()
	for lap, done := 1, false; !done; lap++ {
		began := time.Now()
		target := f.position()
		if target == nil { // the source may come back with another history
			if !sleep(ctx, nearEnough) {
				return context.Cause(ctx)
			}
			continue
		}
		if err := c.runTo(ctx, target, nil); err != nil {
			return err
		}
		if time.Since(began) < nearEnough || lap >= maxLaps {
			if done, err = c.finish(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// chase brings copied tables from their snapshot to where the stream is.
type chase struct {
	*round
	position atomic.Pointer[Position] // the tables have all before it

	feed    *Feed
	reading *reading
	spare   *Builder
	changed map[catalog.TableID]bool
	doubts  []TransactionID
}

func (c *chase) at() Position { return *c.position.Load() }

// reaches reports whether the tables that are left have all that target covers.
func (c *chase) reaches(target Position) bool {
	return c.follower.source.Reaches(c.at(), target) || len(c.intact()) == 0
}

func (r *round) intact() (tables []*catalog.Table) {
	for _, t := range r.copies {
		if t.failure() == nil {
			tables = append(tables, t.table)
		}
	}
	return tables
}

// runTo applies changes until the tables have all that target covers, or until the deadline.
func (c *chase) runTo(ctx context.Context, target Position, deadline <-chan time.Time) error {
	for !c.reaches(target) {
		if c.feed == nil {
			c.feed, c.spare = newFeed(new(catalog.Catalog).Apply(catalog.Edit{Put: c.intact()}), c.at), newBuilder()
			c.reading = startReading(ctx, func(ctx context.Context) error { return c.snapshot.Stream(ctx, c.feed) })
		}
		select {
		case <-c.feed.due:
			if err := c.applyDue(ctx); err != nil {
				return err
			}
		case <-c.reading.ended:
			return c.reading.err
		case <-deadline:
			return nil
		}
	}
	return nil
}

func (c *chase) applyDue(ctx context.Context) error {
	filled := c.feed.take(c.spare)
	if filled == nil {
		return nil
	}
	c.spare = filled
	defer filled.reset()
	c.doubts = append(c.doubts, filled.doubts...)
	filled.resolveCascades(c.load)
	for _, t := range c.copies {
		if reason, stopped := filled.stops[t.table.ID]; stopped {
			t.fail(fmt.Errorf("%w: %s", ErrMoved, reason))
		}
	}
	batch := filled.Batch()
	for _, changes := range batch.Tables {
		c.changed[changes.Table] = true
	}
	if len(batch.Tables) > 0 {
		if err := c.load.Apply(ctx, batch.Tables); err != nil {
			return sinkError(ctx, err)
		}
	}
	c.position.Store(new(batch.Resume))
	return nil
}

// finish holds up the stream, and puts the tables in place if they can be brought as far in a moment.
func (c *chase) finish(ctx context.Context) (done bool, err error) {
	f := c.follower
	feed, release := f.holdStream()
	defer release()
	target, deadline := f.position(), time.After(maxPause)
	if target == nil {
		return false, nil
	}
	for _, target := range []Position{target, feed.fed} {
		if target == nil {
			continue
		}
		if err := c.runTo(ctx, target, deadline); err != nil || !c.reaches(target) {
			return false, err
		}
	}
	if len(c.changed) > 0 {
		if err := c.judge(ctx); errors.Is(err, context.DeadlineExceeded) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, c.place(ctx, feed, c.at(), c.at())
}

// holdStream stops reviews and the stream. The connector stands still too, so that it can take up tables where it is.
func (f *Follower) holdStream() (feed *Feed, release func()) {
	f.reviewing.Lock()
	f.writing.Lock()
	feed = f.feed
	feed.mu.Lock()
	return feed, func() {
		feed.mu.Unlock()
		f.writing.Unlock()
		f.reviewing.Unlock()
	}
}

// place hands the round's tables to a stream that is held. They have the changes before copied, and can be read from ahead on.
func (r *round) place(ctx context.Context, feed *Feed, copied, ahead Position) error {
	f := r.follower
	r.checkNames()
	r.dropCarriers()
	for _, t := range r.copies {
		table := *t.table
		table.Copied, table.Ahead = slices.Clone(copied), slices.Clone(ahead)
		f.mu.Lock()
		t.table = &table
		f.mu.Unlock()
	}
	if err := r.settle(ctx, r.copies, catalog.Edit{}, nil); err != nil {
		return Fatal(err)
	}
	var placed catalog.Edit
	for _, table := range r.intact() {
		if table = f.sink.Catalog().Table(table.ID); table != nil {
			placed.Put = append(placed.Put, table)
		}
	}
	feed.catalog.Store(feed.Catalog().Apply(placed))
	r.logEnd()
	return nil
}

// judge gives up the tables whose changes may have been sent under another definition than the snapshot's.
func (c *chase) judge(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*maxPause)
	defer cancel()
	schema, err := c.follower.source.Inspect(ctx, c.doubts)
	if err != nil {
		return err
	}
	for _, t := range c.copies {
		if change := schema.Follow(t.table); c.changed[t.table.ID] && (change.Table == nil || change.Table.Revision != t.table.Revision) {
			t.fail(ErrMoved)
		}
	}
	return nil
}
