// Package gate admits the workers of all queries to the processors.
//
// Left to Go's scheduler, replication and short queries would wait behind every worker of
// every long query. The gate keeps only so many workers runnable, and passes the turns round.
package gate

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// quantum is how often a turn changes hands while some worker waits.
	quantum = time.Millisecond
	// patience is how long turns may stay put, as they do while their holders sleep or wait
	// for the disk, before one more worker is let in.
	patience = 10 * time.Millisecond
	// lull is the longest that a client who asks without pause leaves turns free.
	lull = 10 * time.Millisecond
)

// Gate has a number of turns. A nil Gate admits everyone.
type Gate struct {
	start   time.Time
	changed atomic.Int64 // when a turn last changed hands, since start
	crowded atomic.Bool

	mu   sync.Mutex
	full time.Time // when a worker last left with no turn free
	free int       // negative while extra workers are in
	// The line for urgent workers and the line for others are served alternately.
	lines [2][]chan struct{}
	next  int
	watch *time.Timer
}

// New returns a gate with so many turns.
func New(turns int) *Gate {
	g := &Gate{start: time.Now(), free: turns}
	g.watch = time.AfterFunc(patience, g.relieve)
	return g
}

// Enter waits for a turn. A query's first worker is urgent, since most queries end within
// one turn.
func (g *Gate) Enter(urgent bool) {
	if g == nil {
		return
	}
	g.mu.Lock()
	if g.free > 0 {
		g.free--
		g.mu.Unlock()
		return
	}
	if !g.crowded.Swap(true) {
		g.watch.Reset(patience)
	}
	turn, line := make(chan struct{}), &g.lines[0]
	if urgent {
		line = &g.lines[1]
	}
	*line = append(*line, turn)
	g.mu.Unlock()
	<-turn
}

// TryEnter takes a turn if one is free.
func (g *Gate) TryEnter() bool {
	if g == nil {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.free <= 0 {
		return false
	}
	g.free--
	return true
}

// Leave ends a turn.
func (g *Gate) Leave() {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.free <= 0 {
		g.full = time.Now()
	}
	if g.free++; g.free > 0 {
		g.admit()
	}
}

// Contended reports whether all turns are taken, or just were.
func (g *Gate) Contended() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.free <= 0 || time.Since(g.full) < lull
}

// Yield passes the caller's turn on, if that is due, and waits for another.
func (g *Gate) Yield() {
	if g != nil && g.crowded.Load() && g.unchangedFor() > quantum {
		g.Leave()
		g.Enter(false)
	}
}

func (g *Gate) unchangedFor() time.Duration {
	return time.Since(g.start) - time.Duration(g.changed.Load())
}

func (g *Gate) admit() {
	if !g.crowded.Load() {
		return
	}
	if len(g.lines[g.next]) == 0 {
		g.next ^= 1
	}
	line := &g.lines[g.next]
	close((*line)[0])
	g.free, *line, g.next = g.free-1, (*line)[1:], g.next^1
	g.changed.Store(int64(time.Since(g.start)))
	g.crowded.Store(len(g.lines[0])+len(g.lines[1]) > 0)
}

func (g *Gate) relieve() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.unchangedFor() >= patience {
		g.admit()
	}
	if g.crowded.Load() {
		g.watch.Reset(patience)
	}
}
