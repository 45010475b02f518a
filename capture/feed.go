package capture

import (
	"context"
	"sync"
	"sync/atomic"

	"pilaster/internal/catalog"
)

// Feed carries changes from a connector to the sink. The connector fills one batch while
// the one before is applied, and the applier takes whatever has gathered when it is free.
// So a batch is one transaction when idle and thousands under load, with no timer.
type Feed struct {
	catalog atomic.Pointer[catalog.Catalog]
	durable func() Position

	mu      sync.Mutex
	filling *Builder
	fed     Position // how far the connector has come

	due   chan struct{} // filling may be worth applying
	taken chan struct{} // filling may have room

	amendments chan Amendment // nil unless the feed is the main stream's
}

// NewFeed returns a feed of changes to the sink's present tables.
func NewFeed(sink Sink) *Feed { return newFeed(sink.Catalog(), sink.Durable) }

func newFeed(tables *catalog.Catalog, durable func() Position) *Feed {
	f := &Feed{
		durable: durable,
		filling: newBuilder(),
		due:     make(chan struct{}, 1),
		taken:   make(chan struct{}, 1),
	}
	f.catalog.Store(tables)
	return f
}

// Catalog returns the tables as they were when the stream began, and those that were copied since. Changes
// are wanted for those that are Streaming. It never changes during a fill, which must look whether it has.
func (f *Feed) Catalog() *catalog.Catalog { return f.catalog.Load() }

// Durable returns the position that may be acknowledged to the source.
func (f *Feed) Durable() Position { return f.durable() }

// Fill waits until the batch has room, then calls fill, which adds what it has at hand
// without blocking, stops when the batch is Full, and leaves it advanced past all that it
// added. If fill fails, the batch is discarded, and the stream must end.
func (f *Feed) Fill(ctx context.Context, fill func(*Builder) error) error {
	f.mu.Lock()
	for f.filling.Full() {
		f.mu.Unlock()
		select {
		case <-f.taken:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		f.mu.Lock()
	}
	f.filling.conform(f.Catalog())
	err := fill(f.filling)
	if err != nil {
		f.filling = newBuilder()
	} else if resume := f.filling.batch.Resume; resume != nil {
		f.fed = resume
	}
	due := f.filling.due()
	f.mu.Unlock()
	if due {
		signal(f.due)
	}
	return err
}

// reading is a connector at work on a feed.
type reading struct {
	cancel context.CancelFunc
	ended  chan struct{}
	err    error // once it has ended
}

// startReading runs read, which returns only with an error, until the result is stopped.
func startReading(ctx context.Context, read func(context.Context) error) *reading {
	ctx, cancel := context.WithCancel(ctx)
	r := &reading{cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		r.err = read(ctx)
	}()
	return r
}

func (r *reading) stop() {
	if r != nil {
		r.cancel()
		<-r.ended
	}
}

// take exchanges an empty builder for the one being filled. It returns nil if that is not due.
func (f *Feed) take(empty *Builder) *Builder {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.filling.due() {
		return nil
	}
	filled := f.filling
	f.filling = empty
	signal(f.taken)
	return filled
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
