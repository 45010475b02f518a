package apply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/bucket/buckettest"
	"pilaster/internal/catalog"
	"pilaster/internal/vfs"
	"pilaster/objectstore"
	"pilaster/objectstore/cache"
	"pilaster/safets"
)

const (
	modelJournal = "source"
	forever      = time.Hour
)

var errCollected = errors.New("the container has been collected")

// fleet is a model whose store is in a bucket. Where that would crash, another writer takes over, and readers follow throughout.
type fleet struct {
	*annalist
	bucket  buckettest.Memory
	tuning  objectstore.Tuning
	writer  *modelWriter
	readers [2]*modelReader
	moments map[place]moment
	cloned  map[string][]row // every clone there has been
	old     []shown
}

// place tells apart all states of the source that a store can hold.
type place struct {
	position int
	epoch    catalog.Epoch
}

type shown struct {
	*safets.Snapshot
	at     place
	reader *modelReader
}

type machine struct {
	objectstore.Options
	link *buckettest.Link
	stop context.CancelFunc
	done chan error
}

type modelWriter struct {
	machine
	*objectstore.Writer
}

func (f *fleet) newMachine(fsys vfs.FS, missing error) machine {
	m := machine{link: f.bucket.Link(f.Uint64()), done: make(chan error, 1)}
	c, err := cache.Open(cache.Options{Bucket: m.link, FS: fsys, Dir: "/cache", Limit: 1 << (12 + f.IntN(12)), Missing: missing})
	must(f.t, err)
	m.Options = objectstore.Options{Tuning: f.tuning, Bucket: m.link, Cache: c, FS: fsys, Dir: "/cache", Log: slog.New(slog.DiscardHandler)}
	return m
}

func (m *machine) run(run func(context.Context) error) {
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	go func() { m.done <- run(ctx) }()
}

// claim opens the model's store as the next writer. The first has the bucket adopt what is on its disk.
func (f *fleet) claim() {
	w := &modelWriter{machine: f.newMachine(f.fs, io.EOF)}
	for w.Writer == nil {
		last, err := objectstore.Peek(f.t.Context(), w.link)
		must(f.t, err)
		if w.Writer, err = objectstore.Claim(f.t.Context(), w.machine.Options, "model", last, nil); !errors.Is(err, objectstore.ErrContested) {
			must(f.t, err)
		}
	}
	var journal *deltastore.Mirror
	must(f.t, w.Restore(f.t.Context(), func(string) (_ objectstore.Journal, err error) {
		if journal == nil {
			journal, err = state.NewJournal(f.fs, f.options.Dir, w.machine.Log)
		}
		return journal, err
	}))
	if journal != nil {
		must(f.t, errors.Join(journal.Sync(), journal.Close()))
	}
	f.writer, f.options.Remote, f.pins, f.jobs = w, w.Outlet(modelJournal), nil, [3]*runningJob{}
	f.open()
	w.run(w.Run)
}

func (f *fleet) flush() uint64 {
	seq, err := f.writer.Flush(f.t.Context())
	must(f.t, err)
	return seq
}

func (w *modelWriter) close(store *Store) error {
	w.stop()
	if err := <-w.done; err != nil && !errors.Is(err, objectstore.ErrDeposed) {
		return err
	}
	err := store.Close()
	w.Close()
	w.machine.Cache.Close()
	return err
}

// takeOver stops the writer, or cuts it off, or pauses it and wakes it afterwards. What it had acknowledged must be there.
func (f *fleet) takeOver() {
	old, store, fate := f.writer, f.store, f.IntN(3)
	durable := positionNumber(store.Durable())
	if f.fs = f.fs.Crash(50, f.Uint64()); f.IntN(2) == 0 {
		f.fs = vfs.NewSimulated()
	}
	if fate == 0 {
		must(f.t, old.close(store))
	}
	resume := old.link.Pause()
	f.claim()
	if fate == 1 {
		old.link.Fail(1, forever)
	}
	if resume(); fate == 2 {
		_ = store.Compact(f.t.Context()) // which may find that it has been deposed
		old.done <- <-old.done
		if err := old.Confirm(f.t.Context()); !errors.Is(err, objectstore.ErrDeposed) {
			f.t.Fatalf("the old writer has not been deposed: %v", err)
		}
	}
	if fate != 0 {
		must(f.t, old.close(store))
	}
	f.counts[[]string{"handover", "loss", "pause"}[fate]]++

	at := place{positionNumber(f.store.Applied()), f.store.Clock().Current().Epoch}
	if at.position < durable {
		f.t.Fatalf("the store holds up to %d, though %d was acknowledged", at.position, durable)
	}
	f.history[at.position] = f.moments[at]
	f.rewind(f.store.Applied())
	f.check()
	maps.Copy(f.cloned, f.clones)
	clear(f.clones)
	for _, clone := range f.store.Clock().Current().History.Clones.List {
		f.clones[clone.Table().Name] = f.cloned[clone.Table().Name]
	}
}

// modelReader is an objectstore.Mirror.
type modelReader struct {
	machine
	*Mirror
	follower *objectstore.Reader

	mu    sync.Mutex
	shown []shown // since the last check
}

func (r *modelReader) Journal(string) (objectstore.Journal, error) { return r.Mirror, nil }

func (r *modelReader) Show(_ *objectstore.Header, last bool) error {
	if err := r.Follow(last); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.shown) == 2 {
		r.shown[1].Release()
		r.shown = r.shown[:1]
	}
	s := r.Clock().Pin()
	r.shown = append(r.shown, shown{s, place{positionNumber(r.Applied()), s.Epoch()}, r})
	return nil
}

func (f *fleet) newReader() *modelReader {
	fsys := vfs.NewSimulated()
	r := &modelReader{machine: f.newMachine(fsys, errCollected)}
	var err error
	r.Mirror, err = OpenMirror(Options{FS: fsys, Dir: "/mirror", Cache: f.options.Cache}, objectstore.Containers(r.Cache, modelJournal))
	must(f.t, err)
	last, err := objectstore.Peek(f.t.Context(), r.link)
	must(f.t, err)
	options := r.Options
	options.Patience = time.Minute
	r.follower, err = objectstore.Follow(f.t.Context(), options, r, last)
	must(f.t, err)
	r.run(r.follower.Run)
	return r
}

func (f *fleet) closeReader(r *modelReader) {
	if r == nil {
		return
	}
	r.stop()
	must(f.t, errors.Join(<-r.done, r.Close()))
	r.Cache.Close()
	f.old = slices.DeleteFunc(f.old, func(s shown) bool { return s.reader == r })
}

// checkShown compares a reader's snapshot with the source as it then was. Since the grace period is so short that
// a busy machine can miss it, a container may be gone. But no answer may be wrong.
func (f *fleet) checkShown(s shown) {
	want, known := f.moments[s.at]
	if !known {
		f.t.Fatalf("a reader shows %+v, which never was", s.at)
	}
	compare := func(snapshot *safets.Snapshot, table *catalog.Table, want []row, kind string) {
		err := snapshot.Open(table.ID)
		var rows []row
		if err == nil {
			rows, err = scan(snapshot, table)
		}
		switch {
		case errors.Is(err, errCollected) || err != nil && strings.Contains(err.Error(), "is missing"):
			f.counts["collected"]++
		case err != nil || !table.Readable() || !slices.Equal(sortedText(rows), sortedText(want)):
			f.t.Fatalf("at %+v, a reader's %s %s has %d rows, and should have %d (%v, %s)", s.at, kind, table.Name, len(rows), len(want), err, table.Reason)
		default:
			f.counts["read "+kind]++
		}
	}
	for i, table := range want.tables {
		compare(s.Snapshot, s.Catalog().Table(table.ID), want.committed[i], "table")
	}
	maps.Copy(f.cloned, f.clones)
	for _, clone := range s.Clones() {
		compare(s.Snapshot, clone.Table(), f.cloned[clone.Table().Name], "clone")
	}
	if len(want.commits) == 0 {
		return
	}
	past := want.commits[f.IntN(len(want.commits))]
	if snapshot, err := s.reader.Clock().PinAt(past.at); err == nil {
		defer snapshot.Release()
		for i, table := range past.tables {
			compare(snapshot, snapshot.Catalog().Table(table.ID), past.rows[i], "moment")
		}
	}
}

func (f *fleet) checkReader(r *modelReader) {
	r.mu.Lock()
	all := r.shown
	r.shown = nil
	r.mu.Unlock()
	for _, s := range all {
		if f.checkShown(s); f.IntN(4) == 0 {
			f.old = append(f.old, s)
		} else {
			s.Release()
		}
	}
}

func (f *fleet) await(what string, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			f.t.Fatalf("%s has not come to pass", what)
		}
	}
}

func (f *fleet) catchUp() {
	seq := f.flush()
	for _, r := range f.readers {
		f.await("a reader's catching up", func() bool { return r.follower.Header().Seq >= seq })
	}
}

func (f *fleet) step(deletes float64) {
	reader, brief := f.IntN(len(f.readers)), time.Duration(f.Int64N(int64(3*f.tuning.Patience)))
	switch n := f.IntN(400); {
	case n < 12:
		f.checkReader(f.readers[reader])
	case n < 16 && len(f.old) > 0:
		f.checkShown(f.old[0])
		f.old[0].Release()
		f.old = f.old[1:]
	case n < 19:
		f.writer.link.Fail([]float64{0.3, 1}[f.IntN(2)], brief)
	case n < 21:
		f.readers[reader].link.Fail(0.3, brief)
	case n < 22 && f.IntN(2) == 0: // it misses segments that are then collected
		f.readers[reader].link.Fail(1, 3*f.tuning.Grace)
	case n < 23:
		f.closeReader(f.readers[reader])
		f.readers[reader] = f.newReader()
	case n < 40:
		time.Sleep(f.tuning.Interval)
	default:
		maps.Copy(f.cloned, f.clones)
		f.annalist.step(deletes)
	}
}

// Through all that TestMomentsAndClones does, over links that fail, lose replies and pause, with caches that hold little:
// readers show only what the source was, a new writer has all that was acknowledged, and garbage goes.
func TestWritersAndReadersOfABucket(t *testing.T) {
	var mu sync.Mutex
	counts := map[string]int{}
	t.Cleanup(func() {
		for _, kind := range []string{"read table", "read clone", "read moment", "handover", "loss", "pause"} {
			if counts[kind] == 0 && counts["read table"] > 500 {
				t.Errorf("no seed met %q, of %v", kind, counts)
			}
		}
		t.Log(counts)
	})
	for seed := range *modelSeeds / 6 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			f := &fleet{annalist: &annalist{room: math.MaxInt64, clones: map[string][]row{}, counts: map[string]int{}}, moments: map[place]moment{}, cloned: map[string][]row{}}
			f.model = newModelKeeping(t, seed, mover.Retention{Window: time.Hour, Keep: seed%3 != 2, Room: func(int64) int64 { return f.room }})
			f.beforeCompact = f.finishTending
			f.tuning = objectstore.Tuning{
				Interval: time.Millisecond, Heartbeat: 5 * time.Millisecond, Silence: 40 * time.Millisecond, Patience: 10 * time.Millisecond,
				Poll: time.Millisecond, Grace: 60 * time.Millisecond, QueueBytes: 1 << (10 + f.IntN(10)), LogBytes: 1 << (18 + f.IntN(5)),
			}
			for range seed % 2 * 200 {
				f.annalist.step(0.1)
			}
			f.exercise()
			mu.Lock()
			defer mu.Unlock()
			for kind, n := range f.counts {
				counts[kind] += n
			}
		})
	}
}

func (f *fleet) listedContainers() map[columnstore.ContainerID]bool {
	listed := map[columnstore.ContainerID]bool{}
	must(f.t, f.store.state.View(func(w *state.Writer) {
		for g, p := range w.Partitions() {
			for _, s := range p.Slices {
				listed[s.Container.ID] = true
			}
			for _, run := range g.Runs {
				listed[run.ID] = true
			}
		}
		for series := range w.History.All() {
			for _, part := range series.Parts {
				listed[part.Container] = true
			}
		}
	}))
	return listed
}

func (f *fleet) exercise() {
	f.marked = func(position int, m moment) { f.moments[place{position, m.epoch}] = m }
	f.marked(len(f.history)-1, f.history[len(f.history)-1])
	must(f.t, f.store.Close())
	f.claim()
	f.flush()
	f.replace, f.readers = f.takeOver, [2]*modelReader{f.newReader(), f.newReader()}
	defer func() {
		for _, r := range f.readers {
			f.closeReader(r)
		}
		must(f.t, f.writer.close(f.store))
	}()
	for _, deletes := range []float64{0.1, 0.7} {
		for range 400 {
			f.step(deletes)
		}
	}
	f.catchUp()
	for _, r := range f.readers {
		snapshot := r.Clock().Pin()
		f.expect(snapshot, f.committed)
		snapshot.Release()
	}

	// A new writer finds all garbage, and a reader that begins after its removal lacks nothing.
	must(f.t, f.writer.close(f.store))
	f.claim()
	for i, r := range f.readers {
		f.closeReader(r)
		f.readers[i] = nil
	}
	listed := f.listedContainers()
	f.await("the removal of garbage", func() bool { return len(f.bucket.Keys("containers/")) <= len(listed) })
	f.readers = [2]*modelReader{f.newReader(), f.newReader()}
	f.catchUp()
	collected := f.counts["collected"]
	if f.checkReader(f.readers[0]); f.counts["collected"] > collected {
		f.t.Error("a container that is in use has been collected")
	}
	for _, key := range f.bucket.Overwritten() {
		if !strings.HasPrefix(key, "readers/") {
			f.t.Errorf("%s has been overwritten", key)
		}
	}
}
