// Package mover turns deltas into columns, and keeps the read store in shape.
//
// Moveout writes a partition's delta tree as a sorted container. Mergeout combines a
// partition's slices in tiers, and both purge dead versions. A partition that grows is split,
// and neighbours that shrink are joined. Each of these is a Job, which works beside the
// writer and takes its lock only to switch the result in. When the mover falls behind, Admit
// holds the writer back, and so bounds memory, the log and the cost of a look-up.
//
// Purged versions that history needs go to parts of their own, which further jobs merge and, in time, remove.
package mover

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"pilaster/apply/state"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/vfs"
	"pilaster/safets"
)

const (
	// round is how often the mover looks for work that nothing has announced, or that failed.
	round = time.Second
	// mergers is two, so that a long merge of runs does not hold up all others.
	mergers = 2
	// patience is how many jobs of a kind may fail in a row before a writer stops waiting for them.
	patience = 3
)

// Mover looks after one data directory. It is safe for concurrent use.
type Mover struct {
	state  *state.State
	limits Limits

	moving  sync.Mutex   // held for a job of PlanMove's
	merging sync.RWMutex // held for reading during a merge, and for writing to keep merges off
	emptied *state.Partition

	tending      sync.Mutex // held for a job of PlanHistory's
	surveyed     atomic.Pointer[survey]
	journalBytes atomic.Int64 // that history has there
	sweep        *sweep       // that is under way; for within a View, as the next two are
	lastCut      time.Time
	cramped      bool // the last part could not be written for a full disk

	lastLogEnd deltastore.LogPosition // at the end of the last round; for within a View
	calmRounds atomic.Int64
	contended  func() bool
	hurried    atomic.Int32 // how many wait for the mover

	moves, merges, tends lane
	tally                tally
	fragmented           atomic.Bool
	stalled              atomic.Pointer[error]
	progress             atomic.Pointer[chan struct{}] // closed and replaced after each job
}

// lane is the workers for one kind of job.
type lane struct {
	wake    chan struct{} // there may be such work
	failure atomic.Pointer[failure]
}

// failure is the last of a run of failed jobs.
type failure struct {
	err   error
	count int
}

// note records how a job went, and returns how many have now failed in a row.
func (l *lane) note(err error) int {
	if err == nil {
		l.failure.Store(nil)
		return 0
	}
	next := &failure{err, 1}
	if last := l.failure.Load(); last != nil {
		next.count += last.count
	}
	l.failure.Store(next)
	return next.count
}

// stuck returns the reason if the lane's jobs keep failing.
func (l *lane) stuck() error {
	if f := l.failure.Load(); f != nil && f.count >= patience {
		return fmt.Errorf("the mover cannot make room for more changes: %w", f.err)
	}
	return nil
}

// New returns a mover that does nothing by itself until Run.
func New(s *state.State, limits Limits) *Mover {
	m := &Mover{state: s, limits: limits, moves: lane{wake: make(chan struct{}, 1)}, merges: lane{wake: make(chan struct{}, mergers)}}
	m.tends.wake = make(chan struct{}, 1)
	m.progress.Store(new(make(chan struct{})))
	m.tally.Done = map[string]int64{}
	return m
}

// Run works in the background until ctx is done.
func (m *Mover) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { m.work(ctx, &m.moves, &m.moving, func() planner { return m.PlanMove }) })
	workers.Go(func() { m.work(ctx, &m.tends, &m.tending, m.historyPlanner) })
	for range mergers {
		workers.Go(func() { m.work(ctx, &m.merges, m.merging.RLocker(), func() planner { return m.PlanMerge }) })
	}
	ticker := time.NewTicker(round)
	defer ticker.Stop()
	for {
		m.Wake()
		signal(m.tends.wake)
		select {
		case <-ticker.C:
			m.endRound()
		case <-ctx.Done():
			return
		}
	}
}

func (m *Mover) endRound() {
	err := m.state.View(func(w *state.Writer) {
		for _, p := range w.Partitions() {
			if p.Active != nil {
				p.Active.Idle++
			}
		}
		if m.calmRounds.Add(1); w.Head.LogEnd-m.lastLogEnd >= calmBytes {
			m.calmRounds.Store(0)
		}
		m.lastLogEnd = w.Head.LogEnd
		m.state.Clock.ReleaseHolds(safets.MaxStaleness)
	})
	if err == nil {
		if err := m.state.CollectGarbage(); err != nil {
			m.state.Log.Warn("could not remove old containers", "cause", err)
		}
	}
	m.announce()
}

// Wake has the mover look for work now.
func (m *Mover) Wake() {
	signal(m.moves.wake)
	signal(m.merges.wake)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (m *Mover) announce() { close(*m.progress.Swap(new(make(chan struct{})))) }

// planner returns the next job, or nil. It is called under the writer's lock.
type planner func(*state.Writer) *Job

// work runs a lane's jobs. prepare does what it can for each without the writer's lock.
func (m *Mover) work(ctx context.Context, l *lane, turn sync.Locker, prepare func() planner) {
	for ctx.Err() == nil {
		turn.Lock()
		worked, err := m.step(ctx, prepare())
		turn.Unlock()
		var retry <-chan time.Time
		wakes := l.wake
		switch {
		case err != nil && ctx.Err() == nil:
			if l.note(err) == 1 {
				m.state.Log.Warn("the mover failed, and will try again", "cause", err)
			}
			wakes, retry = nil, time.After(round)
		case worked:
			l.note(nil)
			continue
		}
		select {
		case <-wakes:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// step runs one job, if plan has any.
func (m *Mover) step(ctx context.Context, plan planner) (worked bool, err error) {
	var job *Job
	err = m.state.View(func(w *state.Writer) {
		m.fragmented.Store(fragmented(w))
		job = plan(w)
	})
	if job == nil {
		m.announce()
		return false, err
	}
	began, end := time.Now(), m.tally.begin(job.Kind)
	job.Build(ctx)
	err = job.Finish()
	end(err == nil)
	m.state.Log.Debug("mover", "job", job.Kind, "took", time.Since(began))
	m.announce()
	if err == nil {
		m.Wake()
	}
	return true, err
}

// Admit returns once there is room for another batch. It fails if the jobs that would make
// room keep failing, unless that is for a full disk, which Stalled then reports.
func (m *Mover) Admit(ctx context.Context) error {
	for waited := false; ; waited = true {
		progress := *m.progress.Load()
		var memory int64
		var log deltastore.LogPosition
		if err := m.state.View(func(w *state.Writer) { memory, log = w.DeltaBytes, w.Head.LogEnd-w.LogStart }); err != nil {
			return err
		}
		if !waited && (memory > m.limits.Memory/2 || log > m.limits.log()) {
			signal(m.moves.wake)
		}
		awaited := &m.moves
		if memory <= m.limits.Memory && log <= 2*m.limits.log() {
			if awaited = &m.merges; !m.fragmented.Load() {
				if m.stalled.Load() != nil {
					m.stalled.Store(nil)
				}
				return nil
			}
		}
		if err := awaited.stuck(); vfs.IsFull(err) {
			m.stalled.Store(&err)
		} else if err != nil {
			return err
		}
		if err := m.await(ctx, progress); err != nil {
			return err
		}
	}
}

func (m *Mover) await(ctx context.Context, progress <-chan struct{}) error {
	defer m.hurry()()
	select {
	case <-progress:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stalled returns the error of a full disk while that keeps Admit waiting.
func (m *Mover) Stalled() error {
	if err := m.stalled.Load(); err != nil {
		return *err
	}
	return nil
}

// drain runs jobs until plan has no more.
func (m *Mover) drain(ctx context.Context, plan planner) error {
	for {
		if worked, err := m.step(ctx, plan); !worked || err != nil {
			return err
		}
	}
}

// Flush moves out all rows that were applied before the call, and trims their log.
func (m *Mover) Flush(ctx context.Context) error {
	defer m.hurry()()
	m.moving.Lock()
	defer m.moving.Unlock()
	var end deltastore.LogPosition
	err := m.state.View(func(w *state.Writer) { end = w.Head.LogEnd })
	if err == nil {
		err = m.drain(ctx, func(w *state.Writer) *Job { return m.planCheckpoint(w, end) })
	}
	if err != nil {
		return err
	}
	return m.state.Sync()
}

// FlushTable moves out all of a table's rows. The caller sees to it that no more come.
func (m *Mover) FlushTable(ctx context.Context, table catalog.TableID) error {
	defer m.hurry()()
	m.moving.Lock()
	defer m.moving.Unlock()
	return m.drain(ctx, func(w *state.Writer) *Job {
		for _, g := range w.GenerationsOf(table) {
			for _, p := range g.Partitions {
				if p.Active != nil || p.Frozen != nil {
					return m.moveout(w, g, p)
				}
			}
		}
		return nil
	})
}

// Compact flushes, and then leaves each partition one slice without dead versions, and each
// locator one run. Changes that come meanwhile may undo that.
func (m *Mover) Compact(ctx context.Context) error {
	defer m.hurry()()
	if err := m.Flush(ctx); err != nil {
		return err
	}
	m.merging.Lock()
	defer m.merging.Unlock()
	m.moving.Lock()
	err := errors.Join(m.drain(ctx, m.planJoin), m.drain(ctx, m.planSplit))
	m.moving.Unlock()
	if err != nil {
		return err
	}
	done := map[any]bool{}
	if err := m.drain(ctx, func(w *state.Writer) *Job { return m.planCompaction(w, done) }); err != nil {
		return err
	}
	return m.Tend(ctx)
}

// planCompaction returns a merge for a partition or locator that is not done.
func (m *Mover) planCompaction(w *state.Writer, done map[any]bool) *Job {
	for g, p := range w.Partitions() {
		if done[p] || p.Busy || len(p.Slices) == 0 {
			continue
		}
		all := slicesBySize(p, m.horizon(g, w.Head.Epoch))
		if done[p] = len(all) <= maxMerge; len(all) > 1 || all[0].rows < all[0].item.Len() {
			return m.mergeout(w, g, p, items(all[:min(len(all), maxMerge)]))
		}
	}
	for g := range w.Generations() {
		if done[g] || len(g.Runs) == 0 {
			continue
		}
		stale := staleEntries(g)
		if done[g] = len(g.Runs) <= maxMerge; len(g.Runs) > 1 || stale > 0 {
			return m.mergeRuns(g, g.Runs[:min(len(g.Runs), maxMerge)], stale > 0)
		}
	}
	return nil
}
