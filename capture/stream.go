package capture

import (
	"context"
	"time"
)

// idleSaveInterval is how often a position that brings no changes is stored, so that the
// source can free its log while only other tables are written.
const idleSaveInterval = time.Second

// stream applies the source's changes until it reaches until, fails, or receives an interrupt.
// An interrupt ends the reading only: a batch is never abandoned half applied.
func (f *Follower) stream(ctx context.Context, until Position, interrupt <-chan struct{}) error {
	feed := NewFeed(f.sink)
	from := f.sink.Applied()
	f.reach(from, time.Time{})

	reading, stopReading := context.WithCancel(ctx)
	var readErr error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		readErr = f.source.Stream(reading, feed, from, until)
	}()
	defer func() {
		stopReading()
		<-ended
	}()

	applier := applier{follower: f, feed: feed, spare: newBuilder()}
	idle := time.NewTicker(idleSaveInterval)
	defer idle.Stop()
	for {
		var err error
		select {
		case <-feed.due:
			err = applier.applyDue(ctx)
		case <-idle.C:
			err = applier.save(ctx)
		case done := <-feed.syncs:
			if err = applier.sync(ctx); err == nil {
				close(done)
			}
		case <-interrupt:
			return nil
		case <-ended:
			if readErr != nil {
				return readErr
			}
			return applier.sync(ctx)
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
	unsaved  Position // reached, but not yet given to the sink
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
		if err := f.review(ctx, filled.doubts, filled.stops); err != nil {
			return err
		}
	}
	batch := filled.Batch()
	if filled.positionOnly() {
		a.unsaved = batch.Resume
	} else {
		a.unsaved = nil
		if err := f.apply(ctx, batch); err != nil {
			return err
		}
	}
	var committed time.Time
	if n := len(batch.Commits); n > 0 {
		committed = batch.Commits[n-1].Time
	}
	f.reach(batch.Resume, committed)
	f.setPhase(Following, nil)
	return nil
}

func (a *applier) save(ctx context.Context) error {
	if a.unsaved == nil {
		return nil
	}
	batch := &Batch{Resume: a.unsaved}
	a.unsaved = nil
	return a.follower.apply(ctx, batch)
}

func (a *applier) sync(ctx context.Context) error {
	if err := a.applyDue(ctx); err != nil {
		return err
	}
	if err := a.save(ctx); err != nil {
		return err
	}
	return a.follower.write(func() error { return a.follower.sink.Sync(ctx) })
}

func (f *Follower) apply(ctx context.Context, batch *Batch) error {
	return f.write(func() error { return f.sink.Apply(ctx, batch) })
}

// write runs a step as the sink's one writer. Nothing here can mend a sink that fails.
func (f *Follower) write(step func() error) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return Fatal(step())
}
