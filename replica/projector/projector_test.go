package projector

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pilaster/apply"
	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/memory"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec"
	"pilaster/query/exec/gate"
	"pilaster/query/function"
	"pilaster/query/setting"
)

// faulty makes md5 panic. It fails otherwise, so that each planning tries anew to fold it.
var faulty atomic.Bool

func init() {
	for _, md5 := range function.Overloads("md5") {
		md5.Scalar = func(*function.Call, []*vector.Vector, *vector.Vector) error {
			if faulty.Load() {
				panic("a fault")
			}
			return sqlerr.New(sqlerr.DivisionByZero, "no value")
		}
	}
}

const workBytes = 16 << 20

// rig is a running projector, over a store with the table t (id, note).
type rig struct {
	*Projector
	t    *testing.T
	rows int64
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	dir, r := t.TempDir(), &rig{t: t}
	var err error
	r.Projector, err = Open(Options{
		Storage: apply.Options{Dir: filepath.Join(dir, "projections")}, Log: slog.New(slog.DiscardHandler),
		Work: exec.Env{Budget: memory.NewBudget(workBytes), Workers: 1, Gate: gate.New(1), TempDir: dir},
	})
	must(t, err)
	source, err := apply.Open(apply.Options{Dir: dir, Retained: r.Retained})
	must(t, err)
	r.Follow(source)
	table := &catalog.Table{ID: 1, Schema: "public", Name: "t", State: catalog.Streaming, Key: []int{0}, Columns: []catalog.Column{
		{ID: 1, Name: "id", Type: types.Int4, NotNull: true}, {ID: 2, Name: "note", Type: types.Text},
	}}
	load, err := source.BeginLoad([]*catalog.Table{table})
	must(t, err)
	must(t, load.Commit(t.Context(), catalog.Edit{Put: []*catalog.Table{table}}, []catalog.TableID{1}, capture.Position{1}))
	ended := make(chan error)
	go func() { ended <- r.Run(t.Context()) }()
	t.Cleanup(func() {
		must(t, <-ended)
		must(t, r.Close())
		must(t, source.Close())
	})
	return r
}

func (r *rig) create(sql string) {
	r.t.Helper()
	must(r.t, r.Create(r.t.Context(), "p", DefinitionOf(sql, setting.Defaults(""))))
}

func (r *rig) insert(rows int, note string) {
	changes := &capture.Changes{
		Table: 1, Old: []*vector.Vector{vector.New(types.IntClass)}, New: []*vector.Vector{vector.New(types.IntClass), vector.New(types.BytesClass)},
	}
	for range rows {
		r.rows++
		changes.New[0].AppendWord(r.rows)
		changes.New[1].AppendBytes([]byte(note))
		changes.Ops, changes.Transactions = append(changes.Ops, capture.Insert), append(changes.Transactions, 0)
	}
	must(r.t, r.source.Apply(r.t.Context(), &capture.Batch{Commits: []capture.Commit{{}}, Tables: []*capture.Changes{changes}}))
}

func (r *rig) editCatalog() {
	other := &catalog.Table{ID: catalog.TableID(100 + r.source.Clock().Current().Epoch), State: catalog.Excluded, Schema: "public"}
	other.Name = strings.Repeat("x", int(other.ID))
	must(r.t, r.source.Apply(r.t.Context(), &capture.Batch{Commits: []capture.Commit{{}}, Edit: &catalog.Edit{Put: []*catalog.Table{other}}}))
}

func (r *rig) await(what string, reached func(*entry) bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 3*time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		r.mu.Lock()
		done := reached(r.entries["p"])
		if r.mu.Unlock(); done {
			return
		}
	}
	r.t.Fatalf("the projection is never %s: %+v", what, r.List())
}

// caughtUp returns the generation of its rows, which each build changes.
func (r *rig) caughtUp() columnstore.GenerationID {
	r.t.Helper()
	r.await("caught up", func(e *entry) bool { return e.ready && e.epoch == r.source.Clock().Current().Epoch })
	snapshot := r.store.Clock().Pin()
	defer snapshot.Release()
	if rows := snapshot.Table(1).Rows(); rows != r.rows {
		r.t.Fatalf("it has %d rows, want %d", rows, r.rows)
	}
	return snapshot.Table(1).Generation()
}

func TestAPanicRetiresTheProjection(t *testing.T) {
	for name, provoke := range map[string]func(*rig){"updating": func(r *rig) { r.insert(1, "") }, "binding": (*rig).editCatalog} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.insert(3, "")
			r.create("SELECT id, count(CASE WHEN id < 0 THEN md5('') END) FROM public.t GROUP BY 1")
			faulty.Store(true)
			defer faulty.Store(false)
			provoke(r)
			r.await("retired", func(e *entry) bool {
				return !e.ready && e.failure != nil && strings.Contains(e.failure.Error(), "a fault")
			})
			if epoch := r.Retained(1); epoch <= r.source.Clock().Current().Epoch {
				t.Errorf("history is still kept from epoch %d", epoch)
			}
		})
	}
}

func TestLongValuesAreNotAllHeld(t *testing.T) {
	r := newRig(t)
	r.create("SELECT note FROM public.t")
	first, note := r.caughtUp(), strings.Repeat("x", 50_000)
	if r.insert(5, note); r.caughtUp() != first {
		t.Error("it was built again for a few rows")
	}
	if r.insert(workBytes/copies/len(note)+1, note); r.caughtUp() == first {
		t.Error("it held all the rows in memory")
	}
}
