package capture

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"pilaster/internal/catalog"
)

const (
	firstRetryDelay = 50 * time.Millisecond
	maxRetryDelay   = 3 * time.Second
	// pollInterval spaces the checks for what the stream does not announce.
	pollInterval = time.Second
	// pollTimeout ends a check on a connection that has silently died.
	pollTimeout = 30 * time.Second
)

// Follower keeps a sink equal to a source: it copies the tables, streams their changes,
// and starts over from the right point after any failure.
type Follower struct {
	source  Source
	sink    Sink
	log     *slog.Logger
	workers int

	// Locks are taken in this order.
	describing sync.Mutex // from a look at the metadata to its edit
	reviewing  sync.Mutex // from an inspection to its edit, so that edits follow the source's order
	writing    sync.Mutex // held by the sink's one writer
	mu         sync.Mutex // guards the last group of fields

	reviewed struct { // the last pair found to agree
		schema  Schema
		catalog *catalog.Catalog
	}
	told      map[catalog.TableID]string // the reason last logged for each table, kept by the sink's writer
	requested chan struct{}              // requests is not empty

	status   Status
	advanced chan struct{} // if not nil, closed when status.Position changes
	copies   []*tableCopy
	requests []*request
	probes   struct{ running, next *probe }
}

// NewFollower returns a follower that copies with the given number of workers.
func NewFollower(source Source, sink Sink, workers int, log *slog.Logger) *Follower {
	return &Follower{
		source: source, sink: sink, log: log, workers: workers,
		told:      map[catalog.TableID]string{},
		requested: make(chan struct{}, 1),
		status:    Status{Phase: Connecting},
	}
}

// Run follows the source until ctx is done, when it returns nil, or until a Fatal error.
func (f *Follower) Run(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return f.follow(running) })
	group.Go(func() error { return f.poll(running, f.source.Guard) })
	group.Go(func() error {
		return f.poll(running, func(ctx context.Context) error { return f.review(ctx, nil, nil) })
	})
	group.Go(func() error { return f.pollMetadata(running) })
	err := group.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// poll repeats a check. It ignores passing errors, which the stream meets and reports too.
func (f *Follower) poll(ctx context.Context, check func(context.Context) error) error {
	for sleep(ctx, pollInterval) {
		checking, cancel := context.WithTimeout(ctx, pollTimeout)
		err := check(checking)
		cancel()
		if isFatal(err) {
			return err
		}
	}
	return nil
}

// follow runs one attempt after another, and waits longer while they keep failing.
func (f *Follower) follow(ctx context.Context) error {
	work := &work{restart: f.sink.Applied() == nil, everyIdleTable: true}
	delay := firstRetryDelay
	for {
		began := time.Now()
		err := f.attempt(ctx, work)
		if ctx.Err() != nil || isFatal(err) {
			return err
		}
		if errors.Is(err, ErrLost) {
			f.log.Warn("copying every table again", "cause", err)
			work.restart = true
		} else if last := f.Status().Err; last == nil || last.Error() != err.Error() {
			f.log.Warn("replication is interrupted; retrying", "cause", err)
		}
		f.setPhase(Retrying, err)
		f.reach(nil, time.Time{}) // the source may come back with another history, in which the position means nothing
		if time.Since(began) > maxRetryDelay {
			delay = firstRetryDelay
		}
		sleep(ctx, delay)
		delay = min(2*delay, maxRetryDelay)
	}
}

// attempt copies what is due and streams, in turns, until something fails.
func (f *Follower) attempt(ctx context.Context, work *work) error {
	// Clients should find the views along with the tables. The poll makes up for a failure.
	if err := f.describe(ctx); isFatal(err) {
		return err
	}
	if !work.restart {
		if err := f.source.Verify(ctx, f.sink.Applied()); err != nil {
			return err
		}
	}
	for {
		if err := f.copyDue(ctx, work); err != nil {
			return err
		}
		if err := f.stream(ctx, nil, f.requested); err != nil {
			return err
		}
	}
}

// sleep reports whether the time passed before ctx was done.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
