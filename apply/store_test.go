package apply

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vfs"
)

// openStore returns a store whose mover works only when told to. It is closed when the test ends.
func openStore(t *testing.T, o Options) *Store {
	t.Helper()
	if o.Dir == "" {
		o.Dir = "/data"
		if o.FS == nil {
			o.FS = vfs.NewSimulated()
		}
	}
	s, err := open(o, mover.DefaultPartitionRows)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func deltaBytes(t *testing.T, s *Store) (bytes int64) {
	must(t, s.state.View(func(w *state.Writer) { bytes = w.DeltaBytes }))
	return bytes
}

func pairs(n int, second func(int) types.Value) (rows []row) {
	for i := range n {
		rows = append(rows, row{integer(i), second(i)})
	}
	return rows
}

func loadRows(t *testing.T, s *Store, table *catalog.Table, rows []row) {
	loadTable(t, s, table, len(rows), func(i int) row { return rows[i] })
}

func expectDue(t *testing.T, s *Store, table *catalog.Table, reason string) {
	t.Helper()
	got := s.Catalog().Table(table.ID)
	if got.State != catalog.Copying || !strings.Contains(got.Reason, reason) {
		t.Fatalf("the table is %s because %q", got.State, got.Reason)
	}
	expectRows(t, pin(t, s), table, nil)
}

func TestStateSurvivesARestart(t *testing.T) {
	fs, table := vfs.NewSimulated(), newTable(1, []int{0}, types.Int4, types.Text)
	s := openStore(t, Options{FS: fs})
	if value, err := s.Meta("source"); s.Applied() != nil || s.Durable() != nil || value != nil || err != nil {
		t.Fatalf("a new store has position %v and %v (%v)", s.Applied(), value, err)
	}
	must(t, s.SetMeta("source", []byte("identity")))
	later := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var b batcher
	b.add(table, capture.Insert, nil, row{integer(1), text("one")})
	b.Commits = []capture.Commit{{Position: []byte("a"), Time: later}, {Position: []byte("bc"), Time: later.Add(-time.Hour)}}
	b.Edit, b.Resume = &catalog.Edit{Database: &catalog.Database{Name: "shop"}, Put: []*catalog.Table{table}}, []byte("d")
	must(t, s.Apply(t.Context(), b.take()))
	if s.Durable() != nil {
		t.Fatal("a position is durable before any sync")
	}
	must(t, s.Sync(t.Context()))

	s = openStore(t, Options{FS: fs.Crash(0, 0)})
	snapshot := pin(t, s)
	expectRows(t, snapshot, table, []row{{integer(1), text("one")}})
	value, err := s.Meta("source")
	must(t, err)
	got := fmt.Sprintf("%s %s %s %d %v", value, s.Durable(), snapshot.Catalog().Database.Name, snapshot.Epoch(), snapshot.Time().Equal(later))
	if want := "identity d shop 2 true"; got != want {
		t.Fatalf("recovered %q, want %q", got, want)
	}
	for epoch, want := range []string{"", "a", "bc", ""} {
		commit, found, err := s.CommitOf(catalog.Epoch(epoch))
		if err != nil || found != (want != "") || string(commit.Position) != want || found && !commit.Time.Equal(later) {
			t.Errorf("epoch %d maps to %v, %v, %v", epoch, commit, found, err)
		}
	}
	must(t, s.Close())
	if err := s.Apply(t.Context(), &capture.Batch{}); !errors.Is(err, state.ErrClosed) {
		t.Fatalf("applying to a closed store gave %v", err)
	}
}

func TestBadChangesSpoilOnlyTheirTable(t *testing.T) {
	keyed, keyless := newTable(1, []int{0}, types.Int4, types.Int4), newTable(1, nil, types.Int4, types.Int4)
	other, rows := newTable(2, []int{0}, types.Int4, types.Int4), pairs(3, integer[int])
	absent := row{integer(9), integer(9)}
	twice := func(b *batcher, table *catalog.Table) {
		b.add(table, capture.Delete, rows[1], nil)
		b.add(table, capture.Delete, rows[1], nil)
	}
	for name, c := range map[string]struct {
		table  *catalog.Table
		change func(*batcher, *catalog.Table)
		reason string
	}{
		"missing key":     {keyed, func(b *batcher, t *catalog.Table) { b.add(t, capture.Update, absent, absent) }, "does not have"},
		"missing row":     {keyless, func(b *batcher, t *catalog.Table) { b.add(t, capture.Delete, absent, nil) }, "does not have"},
		"key named twice": {keyed, twice, "does not have"},
		"row named twice": {keyless, twice, "does not have"},
		"short row":       {keyed, func(b *batcher, t *catalog.Table) { b.add(t, capture.Insert, nil, absent[:1]) }, "do not match"},
		"NULL key":        {keyed, func(b *batcher, t *catalog.Table) { b.add(t, capture.Insert, nil, row{types.Null, {}}) }, "key is NULL"},
		"no value":        {keyed, func(b *batcher, t *catalog.Table) { b.add(t, capture.Insert, nil, absent, 1) }, "value is missing"},
		"new column": {keyed, func(b *batcher, _ *catalog.Table) {
			b.Edit = &catalog.Edit{Put: []*catalog.Table{newTable(1, []int{0}, types.Int4, types.Int4, types.Text)}}
		}, "columns or its key changed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := openStore(t, Options{})
			loadRows(t, s, c.table, rows)
			loadRows(t, s, other, nil)
			before := pin(t, s)
			var b batcher
			c.change(&b, c.table)
			b.add(other, capture.Insert, nil, absent)
			b.commit()
			must(t, s.Apply(t.Context(), b.take()))
			expectDue(t, s, c.table, c.reason)
			expectRows(t, pin(t, s), other, []row{absent})
			expectRows(t, before, c.table, rows)
		})
	}
}

func TestDamageSpoilsOnlyItsTable(t *testing.T) {
	flipFirstByte := func(path string) error {
		data, err := os.ReadFile(path)
		data[0] ^= 1
		return errors.Join(err, os.WriteFile(path, data, 0o600))
	}
	for name, c := range map[string]struct {
		damage func(path string) error
		use    func(s *Store, table *catalog.Table) error
	}{
		"missing":   {damage: os.Remove},
		"cut short": {damage: func(path string) error { return os.Truncate(path, 30) }},
		"found by the locator": {flipFirstByte, func(s *Store, table *catalog.Table) error {
			var b batcher
			b.add(table, capture.Delete, row{integer(5), {}}, nil)
			b.commit()
			return s.Apply(t.Context(), b.take())
		}},
		"found by a query": {flipFirstByte, func(s *Store, table *catalog.Table) error {
			snapshot := s.Clock().Pin()
			defer snapshot.Release()
			if _, err := scan(snapshot, table); !state.IsDamage(err) {
				return errors.Join(errors.New("the scan met no damage"), err)
			}
			for s.start(); s.Catalog().Table(table.ID).State == catalog.Streaming; {
				time.Sleep(time.Millisecond)
			}
			return nil
		}},
		"found by the mover": {flipFirstByte, func(s *Store, table *catalog.Table) error {
			var b batcher
			b.add(table, capture.Insert, nil, row{integer(-1), {}})
			b.commit()
			return errors.Join(s.Apply(t.Context(), b.take()), s.Compact(t.Context()))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, rows := t.TempDir(), pairs(100, integer[int])
			table, other := newTable(1, []int{0}, types.Int4, types.Int4), newTable(2, nil, types.Int4, types.Int4)
			s := openStore(t, Options{Dir: dir})
			loadRows(t, s, table, rows)
			files, err := filepath.Glob(filepath.Join(dir, "containers", "*"))
			must(t, err)
			loadRows(t, s, other, rows)
			must(t, errors.Join(s.Close(), c.damage(files[0])))

			if s = openStore(t, Options{Dir: dir}); c.use != nil {
				must(t, c.use(s, table))
			}
			expectDue(t, s, table, filepath.Base(files[0]))
			expectRows(t, pin(t, s), other, rows)
			loadRows(t, s, table, rows)
			expectRows(t, pin(t, s), table, rows)
		})
	}
}

func TestApplyWaitsForTheMover(t *testing.T) {
	const memory = 1 << 20
	s, table := openStore(t, Options{Memory: memory}), newTable(1, []int{0}, types.Int4, types.Text)
	loadRows(t, s, table, nil)
	var b batcher
	insert := func(ctx context.Context, key int) error {
		b.add(table, capture.Insert, nil, row{integer(key), text(strings.Repeat("x", 2*memory))})
		b.commit()
		return s.Apply(ctx, b.take())
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, insert(cancelled, 1))
	if err := insert(cancelled, 2); !errors.Is(err, context.Canceled) {
		t.Fatalf("with full memory and no mover, Apply gave %v", err)
	}
	s.start()
	must(t, insert(t.Context(), 2))
	if rows := usage(s, table).Rows; rows != 2 {
		t.Fatalf("there are %d rows", rows)
	}
}

func TestTransactionLargerThanMemory(t *testing.T) {
	const memory, batches, batchRows = 256 << 10, 60, 1000
	for _, key := range [][]int{{0}, nil} {
		fs, table := vfs.NewSimulated(), newTable(1, key, types.Int4, types.Text)
		s := openStore(t, Options{FS: fs, Memory: memory})
		s.start()
		before := pairs(batches*batchRows/2, func(int) types.Value { return text("before") })
		after := pairs(batches*batchRows, func(int) types.Value { return text("after") })
		loadRows(t, s, table, before)
		var b batcher
		for i, r := range after {
			if i < len(before) {
				b.add(table, capture.Update, before[i], r)
			} else {
				b.add(table, capture.Insert, nil, r)
			}
			if (i+1)%batchRows == 0 {
				must(t, s.Apply(t.Context(), b.take()))
				if held := deltaBytes(t, s); held > 3*memory {
					t.Fatalf("the delta trees take %d bytes", held)
				}
			}
		}
		expectRows(t, pin(t, s), table, before)
		must(t, s.Close())
		s = openStore(t, Options{FS: fs, Memory: memory})
		must(t, s.Compact(t.Context()))
		old := pin(t, s)
		b.commit()
		must(t, s.Apply(t.Context(), b.take()))
		expectRows(t, old, table, before)
		expectRows(t, pin(t, s), table, after)
	}
}

// A batch of small updates can stand for any amount of unchanged values.
func TestUnchangedValuesDoNotFillMemory(t *testing.T) {
	const memory = 1 << 20
	fs, table := vfs.NewSimulated(), newTable(1, []int{0}, types.Int4, types.Text)
	s := openStore(t, Options{FS: fs, Memory: memory})
	rows := pairs(300, func(i int) types.Value { return text(strings.Repeat(fmt.Sprint(i%10), 64<<10)) })
	loadRows(t, s, table, rows)
	var b batcher
	for i, r := range rows {
		rows[i] = row{integer(-1 - i), r[1]}
		b.add(table, capture.Update, r, rows[i], 1)
	}
	b.commit()
	must(t, s.Apply(t.Context(), b.take()))
	if held := deltaBytes(t, s); held > memory {
		t.Fatalf("the delta trees take %d bytes", held)
	}
	must(t, s.Sync(t.Context()))
	expectRows(t, pin(t, openStore(t, Options{FS: fs.Crash(0, 0)})), table, rows)
}

func TestHotRowLeavesFewVersions(t *testing.T) {
	s, table, r := openStore(t, Options{}), newTable(1, []int{0}, types.Int4, types.Int4), row{{}, {}}
	loadRows(t, s, table, []row{r})
	var b batcher
	for i := range 10_000 {
		next := row{{}, integer(i)}
		b.add(table, capture.Update, r, next)
		b.commit()
		r = next
	}
	must(t, s.Apply(t.Context(), b.take()))
	expectRows(t, pin(t, s), table, []row{r})
	if dead := usage(s, table).DeadRows; dead != 1 {
		t.Fatalf("%d dead versions are stored", dead)
	}
}

func TestManyIdenticalRows(t *testing.T) {
	const n = 2*columnstore.BlockRows + 10
	s, table, same := openStore(t, Options{}), newTable(1, nil, types.Text), row{types.Null}
	loadRows(t, s, table, slices.Repeat([]row{same}, n))
	var b batcher
	for _, count := range []int{1, n - 3, 1} {
		for range count {
			b.add(table, capture.Delete, same, nil)
		}
		b.commit()
		must(t, s.Apply(t.Context(), b.take()))
	}
	expectRows(t, pin(t, s), table, []row{same})
}

// NULL and 0 have the same code, so only their values tell these rows apart.
func TestRowsWithEqualCodes(t *testing.T) {
	for _, rows := range [][]row{{{types.Null}, {integer(0)}}, {{integer(0)}, {types.Null}}} {
		s, table := openStore(t, Options{}), newTable(1, nil, types.Int4)
		loadRows(t, s, table, rows)
		var b batcher
		b.add(table, capture.Delete, rows[1], nil)
		b.commit()
		must(t, s.Apply(t.Context(), b.take()))
		expectRows(t, pin(t, s), table, rows[:1])
	}
}

func TestCopyChoosesTheSortOrder(t *testing.T) {
	const n = 200_000
	r := rand.New(rand.NewPCG(1, 2))
	rough := make([]int, n)
	for i := range rough {
		rough[i] = i
	}
	for range n / 100 { // as updates leave a heap
		i, j := r.IntN(n), r.IntN(n)
		rough[i], rough[j] = rough[j], rough[i]
	}
	for name, c := range map[string]struct {
		keys   []int
		sorted int // the column that row groups should not overlap in
	}{"roughly ascending keys": {rough, 0}, "random keys": {r.Perm(n), 1}} {
		t.Run(name, func(t *testing.T) {
			s, table := openStore(t, Options{}), newTable(1, []int{0}, types.Int4, types.Int4)
			load, err := s.BeginLoad([]*catalog.Table{table})
			must(t, err)
			for _, from := range []int{n / 2, 0} {
				must(t, copyRows(t.Context(), load, table, from, from+n/2, func(i int) row { return row{integer(c.keys[i]), integer(i)} }))
			}
			must(t, commitLoad(t.Context(), load, []byte("start"), table))
			rows, tight := 0, 0
			for _, group := range pin(t, s).Table(table.ID).Groups() {
				stats := group.Stats(c.sorted)
				if rows += stats.Rows; stats.Max.Word-stats.Min.Word < 2*columnstore.BlockRows {
					tight += stats.Rows
				}
			}
			if containers := usage(s, table).Containers; rows != n || tight < n*3/4 || containers > 4 {
				t.Fatalf("of %d rows in %d containers, %d are in row groups with a narrow range", rows, containers, tight)
			}
		})
	}
}

func TestAbortedCopyLeavesNothing(t *testing.T) {
	fs, table := vfs.NewSimulated(), newTable(1, nil, types.Int4)
	s := openStore(t, Options{FS: fs})
	load, err := s.BeginLoad([]*catalog.Table{table})
	must(t, err)
	must(t, copyRows(t.Context(), load, table, 0, 10, func(i int) row { return row{integer(i)} }))
	if err := copyRows(t.Context(), load, newTable(1, nil, types.Text), 0, 1, func(int) row { return row{text("")} }); err == nil {
		t.Error("rows of another type were accepted")
	}
	crashed := fs.Crash(100, 0)
	load.Abort()
	openStore(t, Options{FS: crashed})
	for _, fs := range []vfs.FS{fs, crashed} {
		if files, err := fs.List("/data/containers"); err != nil || len(files) > 0 {
			t.Errorf("%v are left (%v)", files, err)
		}
	}
}

func TestPositionBecomesDurableByItself(t *testing.T) {
	fs := vfs.NewSimulated()
	s := openStore(t, Options{FS: fs})
	s.start()
	must(t, s.Apply(t.Context(), &capture.Batch{Resume: []byte("here")}))
	for s.Durable() == nil {
		time.Sleep(time.Millisecond)
	}
	if got := openStore(t, Options{FS: fs.Crash(0, 0)}).Applied(); string(got) != "here" {
		t.Fatalf("recovered position %q", got)
	}
}
