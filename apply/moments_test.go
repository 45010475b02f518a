package apply

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/safets"
	"pilaster/safets/history"
)

// recorded is a source just after one commit.
type recorded struct {
	at     time.Time
	tables []*catalog.Table
	rows   world
}

// tick returns a time that is after all that has happened, and before all that will.
func tick() time.Time {
	at := time.Now().Truncate(time.Microsecond).Add(time.Microsecond)
	for !time.Now().After(at.Add(time.Microsecond)) { //nolint:revive // it takes two microseconds
	}
	return at
}

// annalist is a model whose store keeps history and clones.
type annalist struct {
	*model
	room   int64
	job    *runningJob
	opened *Store // that the job belongs to
	clones map[string][]row
	counts map[string]int
}

func (a *annalist) someCommit() recorded {
	return a.commits[len(a.commits)-1-a.IntN(1+a.IntN(len(a.commits)))]
}

// pinAt returns nil for a moment that is rightly refused.
func (a *annalist) pinAt(at time.Time) *safets.Snapshot {
	snapshot, err := a.store.Clock().PinAt(at)
	if ledger := a.store.Clock().Current().History; err != nil {
		if sqlerr.From(err).Code != sqlerr.SnapshotTooOld || ledger.Keeps() && !at.Before(ledger.Oldest(time.Now())) {
			a.t.Fatal(err)
		}
		a.counts["too old"]++
	}
	return snapshot
}

func (a *annalist) checkMoment() {
	want := a.someCommit()
	snapshot := a.pinAt(want.at)
	if snapshot == nil {
		return
	}
	defer snapshot.Release()
	// What is pinned outlasts any work on history.
	for range a.IntN(4) * a.IntN(3) {
		a.tend()
	}
	for i, table := range want.tables {
		if got := snapshot.Catalog().Table(table.ID); !got.Equal(table) || !got.Readable() {
			a.t.Fatalf("at epoch %d, %s is described as %+v", snapshot.Epoch(), table.Name, got)
		}
		must(a.t, snapshot.Open(table.ID))
		expectRows(a.t, snapshot, table, want.rows[i])
	}
	a.counts["moment"]++
}

func (a *annalist) clone() {
	snapshot, want := a.store.Clock().Pin(), a.committed
	if past := a.someCommit(); a.IntN(2) == 0 {
		snapshot.Release()
		if snapshot, want = a.pinAt(past.at), past.rows; snapshot == nil {
			return
		}
	}
	defer snapshot.Release()
	i := a.IntN(len(a.tables))
	tables, err := snapshot.Freeze(snapshot.Catalog().Table(a.tables[i].ID), func(*catalog.Table) []catalog.Generated { return nil })
	must(a.t, err)
	a.counts["clone"]++
	tables[0].Name = fmt.Sprint("clone", a.counts["clone"])
	must(a.t, a.store.Clone(&history.Clone{Tables: tables}, false))
	a.clones[tables[0].Name] = slices.Clone(want[i])
}

func (a *annalist) checkClones(dropping int) {
	snapshot := a.store.Clock().Pin()
	defer snapshot.Release()
	if len(snapshot.Clones()) != len(a.clones) {
		a.t.Fatalf("there are %d clones, and should be %d", len(snapshot.Clones()), len(a.clones))
	}
	for _, clone := range snapshot.Clones() {
		table := clone.Table()
		must(a.t, snapshot.Open(table.ID))
		if expectRows(a.t, snapshot, table, a.clones[table.Name]); a.IntN(dropping) == 0 {
			_, err := a.store.DropClone(table.ID)
			must(a.t, err)
			delete(a.clones, table.Name)
		}
	}
}

// tend plans, builds or finishes a job on history, or does all that are due.
func (a *annalist) tend() {
	if a.opened != a.store {
		a.job, a.opened = nil, a.store
	}
	switch job := a.job; {
	case job == nil && a.IntN(8) == 0:
		must(a.t, a.store.Tend(a.t.Context()))
	case job == nil:
		must(a.t, a.store.state.View(func(w *state.Writer) {
			if planned := a.store.mover.PlanHistory(w); planned != nil {
				a.job = &runningJob{Job: planned}
			}
		}))
	case !job.built:
		job.Build(a.t.Context())
		job.built = true
	default:
		a.job = nil
		must(a.t, job.Finish())
		a.counts[job.Kind]++
	}
}

func (a *annalist) finishTending() {
	for a.job != nil && a.opened == a.store {
		a.tend()
	}
}

func (a *annalist) step(deletes float64) {
	switch n := a.IntN(200); {
	case n < 6 && len(a.commits) > 0:
		a.checkMoment()
	case n < 8 && len(a.commits) > 0:
		a.clone()
	case n < 10:
		a.checkClones(6)
	case n < 11:
		a.room = []int64{math.MaxInt64, a.store.HistoryUsage().Bytes * 3 / 4}[a.IntN(2)]
	case n < 30:
		a.tend()
	default:
		a.model.step(deletes)
	}
}

// Every commit reads back as it was, and so does every clone, through all that TestModel does and the expiry of history.
// In the end nothing of it is left.
func TestMomentsAndClones(t *testing.T) {
	counts := map[string]int{}
	for seed := range *modelSeeds / 2 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			a := &annalist{room: math.MaxInt64, clones: map[string][]row{}, counts: counts}
			window := []time.Duration{time.Hour, time.Hour, 200 * time.Millisecond}[seed%3]
			a.model = newModelKeeping(t, seed, mover.Retention{Window: window, Keep: seed%6 != 5, Room: func(int64) int64 { return a.room }})
			a.beforeCompact = a.finishTending
			for _, deletes := range []float64{0.1, 0.7} {
				for range 800 {
					a.step(deletes)
				}
			}
			a.finishJobs()
			a.finishTending()
			for _, p := range a.pins {
				p.Release()
			}
			a.room = 0
			must(t, a.store.Compact(t.Context()))
			a.checkClones(1)
			a.options.Retention.Keep = false
			must(t, a.store.Sync(t.Context()))
			a.crash()
			a.checkCompacted()
			for s := range a.store.Clock().Current().History.All() {
				t.Errorf("history still has %+v", s)
			}
		})
	}
	for _, kind := range strings.Split("moment,too old,clone,history sift,history drop,history expire", ",") {
		if counts[kind] == 0 && counts["moment"] > 200 {
			t.Errorf("no seed met %q, of %v", kind, counts)
		}
	}
}
