package apply

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/vfs"
	"pilaster/safets"
)

var modelSeeds = flag.Uint64("seeds", 24, "how many seeds the model tests try")

// model runs a store beside a source, with the mover's jobs as steps of the test.
type model struct {
	*source
	t       *testing.T
	fs      *vfs.Simulated
	store   *Store
	options Options
	rows    int64 // at which a partition splits
	pins    []pinned
	jobs    [3]*runningJob // the first is a move, and the others merges
	done    map[string]int
	failing atomic.Int64 // counts down the calls on containers to one that fails

	beforeCompact func()
	replace       func() // if set, takes the place of a crash
}

type pinned struct {
	*safets.Snapshot
	want world
}

type runningJob struct {
	*mover.Job
	built bool
}

func newModel(t *testing.T, seed uint64) *model { return newModelKeeping(t, seed, mover.Retention{}) }

func newModelKeeping(t *testing.T, seed uint64, retention mover.Retention) *model {
	m := &model{source: newSource(rand.New(rand.NewPCG(seed, 1))), t: t, fs: vfs.NewSimulated(), done: map[string]int{}}
	m.options = Options{Dir: "/data", Memory: 1 << (10 + m.IntN(9)), Cache: columnstore.NewCache(1 << (10 + m.IntN(16)))}
	m.options.Retention, m.beforeCompact = retention, func() {}
	m.rows = 8 << m.IntN(5)
	m.open()
	t.Cleanup(func() { must(t, m.store.Close()) })
	m.copyTables(true, false)
	return m
}

func (m *model) open() {
	var err error
	m.options.FS = errorfs.Wrap(m.fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.Contains(op.Path, "containers") && m.failing.Add(-1) == 0 {
			return vfs.ErrInjected
		}
		return nil
	}))
	m.store, err = open(m.options, m.rows)
	must(m.t, err)
}

func (m *model) expect(snapshot *safets.Snapshot, want world) {
	m.t.Helper()
	for i, table := range modelTables {
		if table = snapshot.Catalog().Table(table.ID); table.State != catalog.Streaming {
			m.t.Fatalf("%s is %s: %s", table.Name, table.State, table.Reason)
		}
		expectRows(m.t, snapshot, table, want[i])
	}
}

func (m *model) check() {
	m.t.Helper()
	snapshot := m.store.Clock().Pin()
	defer snapshot.Release()
	if snapshot.Epoch() != m.epoch {
		m.t.Fatalf("the safe timestamp is %d, and should be %d", snapshot.Epoch(), m.epoch)
	}
	m.expect(snapshot, m.committed)
}

// copyTables copies one table, or all with a restart that abandons any open transaction.
func (m *model) copyTables(restart, crashing bool) {
	tables, first := m.tables, 0
	if !restart {
		first = m.IntN(len(tables))
		tables = tables[first : first+1]
	}
	load, err := m.store.BeginLoad(tables)
	must(m.t, err)
	defer load.Abort()
	next := m.committed.clone()
	for i, table := range tables {
		rows := &next[first+i]
		for range m.IntN(100) {
			*rows = append(*rows, m.fresh(table))
		}
		middle, rowAt := m.IntN(len(*rows)+1), func(i int) row { return (*rows)[i] }
		must(m.t, copyRows(m.t.Context(), load, table, middle, len(*rows), rowAt))
		must(m.t, copyRows(m.t.Context(), load, table, 0, middle, rowAt))
	}
	if crashing {
		m.crash()
		return
	}
	m.moment = moment{commits: m.commits, tables: m.tables, committed: next, current: next.clone(), epoch: m.epoch + 1}
	var resume capture.Position
	if restart {
		resume = m.mark()
	} else { // the position stays, and the commit is durable
		m.history = m.history[:len(m.history)-1]
		m.mark()
	}
	must(m.t, commitLoad(m.t.Context(), load, resume, tables...))
}

// crash loses power, and recovers. Whatever was reported durable must be there.
func (m *model) crash() {
	if m.replace != nil {
		m.replace()
		return
	}
	durable := positionNumber(m.store.Durable())
	m.fs = m.fs.Crash([]int{0, 50, 100}[m.IntN(3)], m.Uint64())
	must(m.t, m.store.Close())
	m.pins, m.jobs = nil, [3]*runningJob{}
	m.open()
	if recovered := positionNumber(m.store.Applied()); recovered < durable {
		m.t.Fatalf("recovered up to %d, though %d was durable", recovered, durable)
	}
	m.rewind(m.store.Applied())
	m.check()
}

// advanceJob plans, builds or finishes a job, so that other steps come between those.
func (m *model) advanceJob(lane int) error {
	switch job := m.jobs[lane]; {
	case job == nil:
		plan := m.store.mover.PlanMerge
		if lane == 0 {
			plan = m.store.mover.PlanMove
		}
		return m.store.state.View(func(w *state.Writer) {
			if planned := plan(w); planned != nil {
				m.jobs[lane] = &runningJob{Job: planned}
			}
		})
	case !job.built:
		job.Build(m.t.Context())
		job.built = true
		return nil
	default:
		m.jobs[lane] = nil
		m.done[job.Kind]++
		return job.Finish()
	}
}

func (m *model) finishJobs() {
	for lane := range m.jobs {
		for m.jobs[lane] != nil {
			must(m.t, m.advanceJob(lane))
		}
	}
}

func (m *model) step(deletes float64) {
	t, ctx := m.t, m.t.Context()
	switch n := m.IntN(400); {
	case n < 60:
		must(t, m.store.apply(m.nextBatch(deletes)))
	case n < 72:
		m.check()
	case n < 77:
		m.pins = append(m.pins, pinned{m.store.Clock().Pin(), m.committed})
	case n < 82 && len(m.pins) > 0:
		i := m.IntN(len(m.pins))
		m.expect(m.pins[i].Snapshot, m.pins[i].want)
		m.pins[i].Release()
		m.pins = slices.Delete(m.pins, i, i+1)
	case n < 86:
		must(t, m.store.Sync(ctx))
	case n < 94:
		must(t, m.store.state.CollectGarbage())
	case n < 97:
		m.crash()
	case n < 98:
		m.finishJobs()
		m.beforeCompact()
		must(t, []func() error{func() error { return m.store.Flush(ctx) }, func() error { return m.store.Compact(ctx) }}[m.IntN(2)]())
	case n < 99:
		m.copyTables(m.source.open || m.IntN(4) == 0, m.IntN(3) == 0)
	case n < 102:
		m.alter()
	case n < 104:
		m.copyBeside(deletes)
	default:
		must(t, m.advanceJob(m.IntN(5)%3*m.IntN(2)))
	}
}

// Changes, copies, new and dropped columns, every kind of job, pinned snapshots and losses of power, in random order,
// leave the store equal to its source.
func TestModel(t *testing.T) {
	done := map[string]int{}
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newModel(t, seed)
			for _, deletes := range []float64{0.1, 0.9} {
				for range 700 {
					m.step(deletes)
				}
			}
			m.finishJobs()
			for _, p := range m.pins {
				m.expect(p.Snapshot, p.want)
				p.Release()
			}
			m.checkCompacted()
			for kind, n := range m.done {
				done[kind] += n
			}
		})
	}
	for _, kind := range []string{"moveout", "mergeout", "locator merge", "split", "join", "save deletions", "trim"} {
		if done[kind] == 0 && len(done) > 0 && *modelSeeds >= 24 {
			t.Errorf("no seed ran a job of kind %q", kind)
		}
	}
}

// checkCompacted checks that nothing stays behind: no dead version, delta, log or file.
func (m *model) checkCompacted() {
	m.commit()
	m.committed, m.epoch = m.current, m.epoch+1
	must(m.t, m.store.apply(m.take()))
	must(m.t, m.store.Compact(m.t.Context()))
	m.check()
	listed := 0
	for _, table := range modelTables {
		u := usage(m.store, table)
		if listed += u.Containers; u.DeadRows+u.DeltaRows+u.DeltaBytes > 0 {
			m.t.Fatalf("compaction left %s with %+v", table.Name, u)
		}
	}
	must(m.t, m.store.state.View(func(w *state.Writer) {
		for g := range w.Generations() {
			listed += len(g.Runs)
		}
		if w.DeltaBytes != 0 || w.LogStart != w.Head.LogEnd {
			m.t.Errorf("compaction left %d bytes of deltas and %d of log", w.DeltaBytes, w.Head.LogEnd-w.LogStart)
		}
	}))
	if files, err := m.fs.List("/data/containers"); err != nil || len(files) != listed {
		m.t.Fatalf("there are %d files (%v) for %d containers", len(files), err, listed)
	}
}

// Power fails at any moment, in the middle of a job or a journal write, while the mover runs
// in the background and readers scan.
func TestCrashesUnderConcurrency(t *testing.T) {
	for seed := range *modelSeeds / 3 {
		m := newModel(t, seed)
		m.options.Memory, m.rows = 64<<10, 64
		for range 3 {
			m.crash()
			m.store.start()
			var crashed *vfs.Simulated
			var others sync.WaitGroup
			crashAt, durable := m.IntN(30), 0
			for i := range 40 {
				must(t, m.store.Apply(t.Context(), m.nextBatch(0.2)))
				if i == crashAt {
					others.Go(func() {
						durable = positionNumber(m.store.Durable())
						crashed = m.fs.Crash(50, seed)
					})
				}
				if i%8 == 0 {
					snapshot, want := m.store.Clock().Pin(), m.committed
					others.Go(func() {
						defer snapshot.Release()
						for i, table := range modelTables {
							if rows, err := scan(snapshot, table); err != nil || !slices.Equal(sortedText(rows), sortedText(want[i])) {
								t.Errorf("seed %d: a concurrent scan of %s differs (%v)", seed, table.Name, err)
							}
						}
					})
				}
			}
			others.Wait()
			m.check()
			must(t, m.store.Close())
			m.fs = crashed
			m.open()
			if recovered := positionNumber(m.store.Applied()); recovered < durable {
				t.Fatalf("seed %d: recovered up to %d, though %d was durable", seed, recovered, durable)
			}
			m.rewind(m.store.Applied())
			m.check()
		}
	}
}

// A failed read or write of a container is reported, and loses nothing.
func TestFailedCallsLoseNothing(t *testing.T) {
	m := newModel(t, 7)
	for call := 1; call < 150; call++ {
		must(t, m.store.apply(m.nextBatch(0.3)))
		must(t, m.store.Sync(t.Context()))
		var job *mover.Job
		must(t, m.store.state.View(func(w *state.Writer) {
			if job = m.store.mover.PlanMerge(w); job == nil {
				job = m.store.mover.PlanMove(w)
			}
		}))
		if job == nil {
			continue
		}
		m.failing.Store(int64(1 + call%25))
		job.Build(t.Context())
		failed := m.failing.Swap(0) <= 0
		if err := job.Finish(); errors.Is(err, vfs.ErrInjected) != failed {
			t.Fatalf("%s returned %v, where a call failed: %v", job.Kind, err, failed)
		}
		if call%30 == 0 {
			m.check()
			m.crash()
		}
	}
	m.checkCompacted()
}
