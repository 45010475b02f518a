package capture

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"pilaster/internal/catalog"
)

// idleSaveInterval is how often a position that brings no changes is stored, so that the
// source can free its log while only other tables are written.
const idleSaveInterval = time.Second

// Some workloads raise a doubt with every transaction. The stream then rests between its looks at
// the source's catalog, for so many times as long as one took, and its batches grow instead.
const (
	reviewRest    = 3
	maxReviewRest = 200 * time.Millisecond
)

// stream applies the source's changes until it fails.
func (f *Follower) stream(ctx context.Context) (err error) {
	if err := f.review(ctx, nil); err != nil {
		return err
	}
	f.writing.Lock()
	feed, from := NewFeed(f.sink), f.sink.Applied()
	f.feed, feed.amendments = feed, make(chan Amendment)
	f.writing.Unlock()
	reading := startReading(ctx, func(ctx context.Context) error { return f.source.Stream(ctx, feed, from) })
	defer reading.stop()

	a := applier{follower: f, feed: feed, spare: newBuilder()}
	// The next stream must not begin behind what readers were told that they have.
	defer func() { err = cmp.Or(f.write(func() error { return a.save(context.WithoutCancel(ctx)) }), err) }()
	idle := time.NewTicker(idleSaveInterval)
	defer idle.Stop()
	for {
		select {
		case <-feed.due:
			err = a.applyDue(ctx)
		case amendment := <-feed.amendments:
			err = a.amend(ctx, amendment)
		case <-idle.C:
			err = f.write(func() error { return a.save(ctx) })
		case <-f.edited:
			f.writing.Lock()
			err = a.checkTargets()
			f.writing.Unlock()
		case <-reading.ended:
			return reading.err
		}
		if err == nil && a.levelled() {
			err = f.review(ctx, nil)
		}
		if err != nil {
			return err
		}
	}
}

// applier is the sink's end of a Feed.
type applier struct {
	follower *Follower
	feed     *Feed
	spare    *Builder
	reached  Position
	unsaved  Position // reached, but not yet given to the sink

	rested time.Time // from when the next doubt may be looked into

	checked *catalog.Catalog // the last that was found to suit the feed
	ahead   []Position       // those of its tables
}

func (a *applier) applyDue(ctx context.Context) error {
	f := a.follower
	filled := a.feed.take(a.spare)
	if filled == nil {
		return nil
	}
	a.spare = filled
	defer filled.reset()

	if len(filled.doubts) > 0 || len(filled.stops) > 0 {
		// Should the review end a table's changes, it has all up to this batch.
		if commits := filled.Batch().Commits; len(commits) > 0 {
			f.sink.Level(commits[0].Time.Add(-time.Microsecond))
		}
		sleep(ctx, time.Until(a.rested))
		began := time.Now()
		if err := f.review(ctx, filled.doubts); err != nil {
			return err
		}
		a.rested = time.Now().Add(min(reviewRest*time.Since(began), maxReviewRest))
	}
	if err := a.apply(ctx, filled); err != nil {
		return err
	}
	f.setPhase(Following, nil)
	return nil
}

// apply gives a batch to the sink, without the tables that the connector could not follow.
func (a *applier) apply(ctx context.Context, filled *Builder) error {
	f := a.follower
	f.writing.Lock()
	defer f.writing.Unlock()
	if err := a.checkTargets(); err != nil {
		return err
	}
	filled.conform(a.feed.Catalog())
	filled.resolveCascades(f.sink)
	var edit catalog.Edit
	for id, reason := range filled.stops {
		switch table := a.checked.Table(id); {
		case !isStreaming(table):
		case table != a.feed.Catalog().Table(id): // the changes may suit the table as it is now
			return ErrRetarget
		default:
			edit.Put = append(edit.Put, Due(table, reason))
		}
	}
	if err := f.edit(ctx, edit); err != nil {
		return Fatal(err)
	}
	batch := filled.Batch()
	if a.unsaved = batch.Resume; !filled.positionOnly() {
		a.unsaved = nil
		if err := f.sink.Apply(ctx, batch); err != nil {
			return Fatal(err)
		}
	}
	var committed time.Time
	if n := len(batch.Commits); n > 0 {
		committed = batch.Commits[n-1].Time
	}
	a.reached = batch.Resume
	f.reach(batch.Resume, committed)
	return nil
}

// checkTargets fails unless the feed has the changes of every table that takes any, in its present
// shape. The caller is the sink's writer.
func (a *applier) checkTargets() error {
	current := a.follower.sink.Catalog()
	if current == a.checked {
		return nil
	}
	for table := range current.All() {
		if !isStreaming(table) || table.Virtual {
			continue
		}
		if fed := a.feed.Catalog().Table(table.ID); !isStreaming(fed) || fed.Revision != table.Revision || !bytes.Equal(fed.Copied, table.Copied) {
			return ErrRetarget
		}
	}
	a.checked, a.ahead = current, aheadOf(current)
	signal(a.follower.copier.wake)
	return nil
}

// levelled reports whether the stream has come as far as some table that was ahead of it.
func (a *applier) levelled() bool {
	if len(a.ahead) == 0 || a.reached == nil {
		return false
	}
	before := len(a.ahead)
	a.ahead = slices.DeleteFunc(a.ahead, func(p Position) bool { return a.follower.source.Reaches(a.reached, p) })
	return len(a.ahead) < before
}

// save stores the position. The caller is the sink's writer.
func (a *applier) save(ctx context.Context) error {
	if a.unsaved == nil {
		return nil
	}
	batch := &Batch{Resume: a.unsaved}
	a.unsaved = nil
	return a.follower.sink.Apply(ctx, batch)
}

// write runs a step as the sink's one writer. Nothing here can mend a sink that fails.
func (f *Follower) write(step func() error) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return Fatal(step())
}
