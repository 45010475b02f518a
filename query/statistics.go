package query

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pilaster/query/pgcatalog"
)

const (
	// slow is the time from which a statement is remembered, and keptSlow how many are.
	slow     = time.Second
	keptSlow = 20
)

// SlowStatement is one that took a second or more, with the time that its client took to read the rows.
type SlowStatement struct {
	pgcatalog.Activity
	Took time.Duration
}

// Statistics is an engine's work since its start.
type Statistics struct {
	Sessions           []pgcatalog.Activity
	Slow               []SlowStatement // the newest first
	Statements, Errors int64
	Busy               time.Duration
	MemoryUsed         int64
	GrantsAge          map[string]time.Duration // by database
}

type statistics struct {
	statements, errors, busy atomic.Int64

	mu   sync.Mutex
	slow []SlowStatement
}

// noteRequest counts a step of a client's work.
func (s *Session) noteRequest(err error) {
	all, took := &s.engine.statistics, time.Since(s.statementStart)
	if all.busy.Add(int64(took)); err != nil && !errors.Is(err, ErrEnough) && !isDetour(err) {
		all.errors.Add(1)
	}
	if took >= slow {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.slow = slices.Insert(all.slow[:min(len(all.slow), keptSlow-1)], 0, SlowStatement{s.shown(), took})
	}
}

// Statistics returns what operators are shown.
func (e *Engine) Statistics() Statistics {
	all := &e.statistics
	all.mu.Lock()
	defer all.mu.Unlock()
	return Statistics{
		Sessions: e.roster.Sessions(), Slow: slices.Clone(all.slow), Statements: all.statements.Load(), Errors: all.errors.Load(),
		Busy: time.Duration(all.busy.Load()), MemoryUsed: e.options.Budget.Used(), GrantsAge: e.grantsAges(),
	}
}
