package iceberg

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pilaster/apply"
	"pilaster/capture"
	"pilaster/connectors/iceberg/icebergtest"
	"pilaster/internal/bucket"
	"pilaster/internal/catalog"
	"pilaster/internal/memory"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec"
	"pilaster/query/exec/gate"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// objects is a bucket's contents.
type objects struct {
	sync.Mutex
	all map[string][]byte
}

// link is one client of them. Its hook is called before and after each request, and can fail or delay it.
type link struct {
	*objects
	hook func() error
}

func (l link) do(request func() error) error {
	if l.hook != nil {
		if err := l.hook(); err != nil {
			return err
		}
	}
	l.Lock()
	err := request()
	if l.Unlock(); l.hook != nil && err == nil {
		err = l.hook()
	}
	return err
}

func (link) String() string { return "memory://bucket" }

func (l link) Get(_ context.Context, key string, part bucket.Range) (body io.ReadCloser, size int64, err error) {
	err = l.do(func() error {
		data, ok := l.all[key]
		if !ok {
			return fs.ErrNotExist
		}
		body, size = io.NopCloser(bytes.NewReader(data[min(part.Offset, int64(len(data))):])), int64(len(data))
		return nil
	})
	return body, size, err
}

func (l link) Put(_ context.Context, key string, content io.ReaderAt, size int64) error {
	return l.do(func() (err error) {
		l.all[key], err = io.ReadAll(io.NewSectionReader(content, 0, size))
		return err
	})
}

func (l link) PutNew(_ context.Context, key string, content []byte) error {
	return l.do(func() error {
		if l.all[key] != nil {
			return fs.ErrExist
		}
		l.all[key] = content
		return nil
	})
}

func (l link) List(_ context.Context, folder string, _ int) (list []bucket.Object, err error) {
	err = l.do(func() error {
		for _, key := range slices.Sorted(maps.Keys(l.all)) {
			if strings.HasPrefix(key, folder) {
				list = append(list, bucket.Object{Key: key, Size: int64(len(l.all[key]))})
			}
		}
		return nil
	})
	return list, err
}

func (l link) Delete(_ context.Context, keys ...string) (err error) {
	for i := 0; err == nil && i < len(keys); i++ {
		err = l.do(func() error { delete(l.all, keys[i]); return nil })
	}
	return err
}

// model is the rows of each table, by name: a value for each id.
type model map[string]map[int64]int64

func (m model) clone() model {
	cloned := model{}
	for name, rows := range m {
		cloned[name] = maps.Clone(rows)
	}
	return cloned
}

// rig is a real store with the tables a and b (id, value), and a bucket.
type rig struct {
	t      *testing.T
	random *rand.Rand
	store  *apply.Store
	bucket link
	model  model
	nextID int64
	keep   time.Duration
}

var tableIDs = map[string]catalog.TableID{"a": 1, "b": 2}

func newRig(t *testing.T, seed uint64) *rig {
	r := &rig{t: t, random: rand.New(rand.NewPCG(seed, 1)), bucket: link{objects: &objects{all: map[string][]byte{}}}, keep: time.Hour}
	r.replaceStore()
	return r
}

func (r *rig) replaceStore() {
	store, err := apply.Open(apply.Options{Dir: r.t.TempDir()})
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, store.Close()) })
	r.store, r.model = store, model{}
	r.create("a")
	r.create("b")
}

func (r *rig) create(name string) {
	table := &catalog.Table{ID: tableIDs[name], Schema: "public", Name: name, State: catalog.Streaming, Key: []int{0}, Columns: []catalog.Column{
		{ID: 1, Name: "id", Type: types.Int8, NotNull: true}, {ID: 2, Name: "value", Type: types.Int8},
	}}
	load, err := r.store.BeginLoad([]*catalog.Table{table})
	must(r.t, err)
	must(r.t, load.Commit(r.t.Context(), catalog.Edit{Put: []*catalog.Table{table}}, []catalog.TableID{table.ID}, capture.Position{1}))
	r.model[name] = map[int64]int64{}
}

func (r *rig) drop(name string) {
	must(r.t, r.store.Apply(r.t.Context(), &capture.Batch{Edit: &catalog.Edit{Drop: []catalog.TableID{tableIDs[name]}}, Resume: capture.Position{1}}))
	delete(r.model, name)
}

// change commits one transaction, whose updates and deletes fall anywhere.
func (r *rig) change(name string, inserts, updates, deletes int) {
	rows := r.model[name]
	c := &capture.Changes{Table: tableIDs[name], Old: []*vector.Vector{vector.New(types.IntClass)}, New: []*vector.Vector{vector.New(types.IntClass), vector.New(types.IntClass)}}
	put := func(id int64) {
		rows[id] = r.random.Int64()
		c.New[0].AppendWord(id)
		c.New[1].AppendWord(rows[id])
	}
	ids := slices.Sorted(maps.Keys(rows))
	r.random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	for i, id := range ids[:min(updates+deletes, len(ids))] {
		if c.Old[0].AppendWord(id); i < updates {
			c.Ops = append(c.Ops, capture.Update)
			put(id)
		} else {
			c.Ops = append(c.Ops, capture.Delete)
			delete(rows, id)
		}
	}
	for range inserts {
		r.nextID++
		c.Ops = append(c.Ops, capture.Insert)
		put(r.nextID)
	}
	c.Transactions = make([]int32, len(c.Ops))
	must(r.t, r.store.Apply(r.t.Context(), &capture.Batch{
		Commits: []capture.Commit{{Position: capture.Position{1}, Time: time.Now()}}, Tables: []*capture.Changes{c}, Resume: capture.Position{1},
	}))
}

// fenced is a store that can be lost to another writer.
type fenced struct {
	*apply.Store
	lost atomic.Bool
}

func (f *fenced) SetMeta(name string, value []byte) error {
	if f.lost.Load() {
		return errors.New("deposed")
	}
	return f.Store.SetMeta(name, value)
}

// start returns a publisher as a new process would have it.
func (r *rig) start(hook func() error) *Publisher {
	budget := memory.NewBudget(64 << 20)
	p, err := New(Options{
		Settings: Settings{Bucket: link{r.bucket.objects, hook}, Every: time.Hour, Keep: r.keep}, Store: &fenced{Store: r.store},
		Folder: "db", Replica: "replica", Address: "host", Ready: func() error { return nil }, Log: slog.New(slog.DiscardHandler),
		Work: exec.Env{Budget: budget, Workers: 2, Gate: gate.New(2), TempDir: r.t.TempDir()},
	})
	must(r.t, err)
	r.t.Cleanup(func() {
		if budget.Used() != 0 {
			r.t.Errorf("a publisher still holds %d bytes", budget.Used())
		}
	})
	return p
}

// publish makes a cut, and checks it.
func (r *rig) publish(p *Publisher) (tag string) {
	r.t.Helper()
	must(r.t, p.attempt(r.t.Context(), true))
	if tag = icebergtest.NewestTag(r.t, r.bucket, "db"); tag != p.Status().Tag {
		r.t.Fatalf("the newest tag is %q, and the publisher says %q", tag, p.Status().Tag)
	}
	r.expect(tag, r.model)
	r.expect("main", r.model)
	for name := range tableIDs {
		if left, _ := r.bucket.List(r.t.Context(), "db/public/"+name+"/", 0); r.model[name] == nil && len(left) > 0 {
			r.t.Fatalf("the dropped table %s has left %v", name, left)
		}
	}
	return tag
}

func (r *rig) read(name, ref string) *icebergtest.Table {
	r.t.Helper()
	return icebergtest.Read(r.t, r.bucket, "db/public/"+name, ref)
}

func (r *rig) expect(ref string, want model) {
	r.t.Helper()
	for name, rows := range want {
		table := r.read(name, ref)
		if table == nil {
			r.t.Fatalf("%s lacks %s", name, ref)
		}
		got := map[int64]int64{}
		for _, row := range table.Rows {
			id, _ := strconv.ParseInt(row[0], 10, 64)
			got[id], _ = strconv.ParseInt(row[1], 10, 64)
		}
		if len(table.Rows) != len(rows) || !maps.Equal(got, rows) {
			r.t.Fatalf("%s at %s has %d rows, which are not the %d expected", name, ref, len(table.Rows), len(rows))
		}
	}
}

// expectNoOrphans is for when only the current snapshots are kept.
func (r *rig) expectNoOrphans() {
	r.t.Helper()
	for name := range r.model {
		table := r.read(name, "main")
		data, _ := r.bucket.List(r.t.Context(), "db/public/"+name+"/data/", 0)
		metadata, _ := r.bucket.List(r.t.Context(), "db/public/"+name+"/metadata/", 0)
		const mostMetadata = 10 + 1 + 1 + 2 // versions, the hint, a list and its manifests
		if table.Snapshots != 1 || len(data) != len(table.DataFiles)+len(table.DeleteFiles) || len(metadata) > mostMetadata {
			r.t.Fatalf("%s has %d snapshots, and needs only %v and %v of %v and %v", name, table.Snapshots, table.DataFiles, table.DeleteFiles, data, metadata)
		}
	}
}
