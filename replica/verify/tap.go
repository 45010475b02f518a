package verify

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
	"pilaster/safets"
)

// maxHold is how long the stream waits to hear where the position is. After that it goes on,
// and may pass it.
const maxHold = time.Second

// Tap stands between a follower and its sink, and pins a snapshot at an exact position. Readers
// see only the ends of batches, so it divides the batch in which that position lies.
type Tap struct {
	capture.Sink
	clock   *safets.Clock
	reaches func(position, target capture.Position) bool
	cut     atomic.Pointer[cut]
}

// NewTap returns a tap on a sink whose snapshots come from clock.
func NewTap(sink capture.Sink, clock *safets.Clock, source capture.Auditor) *Tap {
	return &Tap{Sink: sink, clock: clock, reaches: source.Reaches}
}

// Apply implements capture.Sink.
func (t *Tap) Apply(ctx context.Context, batch *capture.Batch) error {
	c := t.cut.Load()
	if c == nil || batch.Resume == nil {
		return t.Sink.Apply(ctx, batch)
	}
	c.applying.Lock()
	defer c.applying.Unlock()
	at := c.await(ctx, batch.Resume)
	if at == nil || !t.reaches(batch.Resume, at) {
		if c.passed = batch.Resume; len(batch.Commits) > 0 {
			c.committed = batch.Commits[len(batch.Commits)-1].Position
		}
		return t.Sink.Apply(ctx, batch)
	}
	before := slices.IndexFunc(batch.Commits, func(commit capture.Commit) bool { return !t.reaches(at, commit.Position) })
	exact := c.isBefore(at)
	switch {
	case before == 0 || len(batch.Commits) == 0:
		c.end(exact)
	case before < 0:
		err := t.Sink.Apply(ctx, batch)
		c.end(exact && err == nil)
		return err
	case batch.Edit != nil:
		c.end(false)
	default:
		first, rest := batch.Split(before)
		err := t.Sink.Apply(ctx, first)
		if c.end(exact && err == nil); err != nil {
			return err
		}
		batch = rest
	}
	return t.Sink.Apply(ctx, batch)
}

// Find implements capture.Finder, as the sink does.
func (t *Tap) Find(table catalog.TableID, filters []capture.Filter, each func([]*vector.Vector, int) error) error {
	return t.Sink.(capture.Finder).Find(table, filters, each)
}

// cut is one attempt to pin a snapshot. It implements capture.Approach.
type cut struct {
	tap  *Tap
	news chan struct{}

	mu        sync.Mutex
	after, at capture.Position
	abandoned bool

	applying sync.Mutex // guards the rest
	late     bool       // the stream has waited enough
	// The end of the last batch that was let through, and of its last transaction.
	passed, committed capture.Position
	ended             bool
	snapshot          *safets.Snapshot
}

func (t *Tap) newCut() *cut { return &cut{tap: t, news: make(chan struct{}, 1)} }

func (c *cut) Begin()                   { c.tap.cut.Store(c) }
func (c *cut) After(p capture.Position) { c.learn(func() { c.after = p }) }
func (c *cut) At(p capture.Position)    { c.learn(func() { c.at = p }) }

func (c *cut) learn(note func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	note()
	select {
	case c.news <- struct{}{}:
	default:
	}
}

// await returns the position, or nil if the stream may go as far as end without knowing it.
func (c *cut) await(ctx context.Context, end capture.Position) capture.Position {
	for patience := time.After(maxHold); ; {
		c.mu.Lock()
		at, free := c.at, c.abandoned || c.after != nil && c.tap.reaches(c.after, end)
		c.mu.Unlock()
		if at != nil || free || c.late {
			return at
		}
		select {
		case <-c.news:
		case <-patience:
			c.late = true
		case <-ctx.Done():
			return nil
		}
	}
}

// isBefore reports whether readers see no transaction after a position. The sink may stand past it
// all the same, within the next one.
func (c *cut) isBefore(at capture.Position) bool {
	applied := c.tap.Applied()
	return c.tap.reaches(at, applied) || bytes.Equal(applied, c.passed) && c.tap.reaches(at, c.committed)
}

// end takes the snapshot if the sink stands exactly at the position, and frees the stream.
func (c *cut) end(exact bool) {
	if exact && !c.ended {
		c.snapshot = c.tap.clock.Pin()
	}
	c.ended = true
	c.tap.cut.CompareAndSwap(c, nil)
}

// finish returns the snapshot, or nil if the position was missed. If reached is set, the stream
// has come as far as the position, though it may have had nothing to apply there.
func (c *cut) finish(reached bool) *safets.Snapshot {
	c.learn(func() { c.abandoned = true })
	c.applying.Lock()
	defer c.applying.Unlock()
	c.end(reached && c.isBefore(c.at))
	return c.snapshot
}
