package apply

import (
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/internal/types"
	"pilaster/internal/vfs"
)

// fullDisk fails writes to the files whose paths have the text, while full is set.
func fullDisk(fs vfs.FS, text string, full *atomic.Bool) vfs.FS {
	return errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpFileWrite && strings.Contains(op.Path, text) {
			return syscall.ENOSPC
		}
		return nil
	}))
}

func TestJournalThatCannotBeFlushedFailsAndDoesNotHang(t *testing.T) {
	var full atomic.Bool
	defer full.Store(false) // Pebble keeps trying
	disk, table := vfs.NewSimulated(), newTable(1, []int{0}, types.Int4, types.Text)
	s, err := Open(Options{FS: fullDisk(disk, ".sst", &full), Dir: "/data"})
	must(t, err)
	loadRows(t, s, table, nil)
	full.Store(true)
	var b batcher
	noise := make([]byte, 1<<20)
	for i := 0; err == nil; i++ {
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(noise)
		b.add(table, capture.Insert, nil, row{integer(i), {Bytes: noise}})
		b.commit()
		err = s.Apply(t.Context(), b.take())
	}
	closeErr := s.Close()
	_, openErr := Open(Options{FS: fullDisk(disk.Crash(100, 0), ".sst", &full), Dir: "/data"})
	for _, err := range []error{err, closeErr, openErr} {
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("a full disk gave %v", err)
		}
	}
}

func TestApplyFailsWhileTheMoverCannotWrite(t *testing.T) {
	const memory = 1 << 16
	var full atomic.Bool
	fs := fullDisk(vfs.NewSimulated(), "containers", &full)
	s, table := openStore(t, Options{FS: fs, Memory: memory}), newTable(1, []int{0}, types.Int4, types.Text)
	loadRows(t, s, table, nil)
	full.Store(true)
	s.start()
	rows := pairs(2, func(int) types.Value { return text(strings.Repeat("x", 2*memory)) })
	var b batcher
	for i, want := range []error{nil, syscall.ENOSPC} {
		b.add(table, capture.Insert, nil, rows[i])
		b.commit()
		if err := s.Apply(t.Context(), b.take()); !errors.Is(err, want) {
			t.Fatalf("Apply gave %v, want %v", err, want)
		}
	}
	expectRows(t, pin(t, s), table, rows[:1])
}

func TestSmallTableChoosesItsOrderAsItGrows(t *testing.T) {
	const n = 3 * columnstore.BlockRows
	r := rand.New(rand.NewPCG(1, 2))
	ascending := make([]int, n)
	for i := range ascending {
		ascending[i] = i
	}
	for name, c := range map[string]struct {
		keys     []int
		copied   int
		keyOrder bool
	}{
		"ascending":                {ascending, 0, true},
		"ascending after a copy":   {ascending, columnstore.BlockRows - 10, true},
		"random":                   {r.Perm(n), 0, false},
		"random after a small one": {r.Perm(n), 100, false},
	} {
		t.Run(name, func(t *testing.T) {
			fs, table := vfs.NewSimulated(), newTable(1, []int{0}, types.Int4, types.Int4)
			s := openStore(t, Options{FS: fs, Memory: 1})
			var rows []row
			for _, key := range c.keys[:c.copied] {
				rows = append(rows, row{integer(key), {}})
			}
			loadRows(t, s, table, rows)
			change := func(inserts, updates int) {
				var b batcher
				for _, key := range c.keys[len(rows):min(len(rows)+inserts, n)] {
					rows = append(rows, row{integer(key), {}})
					b.add(table, capture.Insert, nil, rows[len(rows)-1])
				}
				for range updates {
					i := r.IntN(len(rows))
					rows[i] = row{rows[i][0], integer(r.IntN(100))}
					b.add(table, capture.Update, rows[i], rows[i])
				}
				b.commit()
				must(t, s.apply(b.take()))
			}
			for len(rows) < n {
				change(5000, 500)
				j := planMove(t, s)
				j.Build(t.Context())
				change(10, 100) // beside the job
				must(t, j.Finish())
			}
			must(t, s.Sync(t.Context()))
			s = openStore(t, Options{FS: fs.Crash(0, 0)})
			change(0, n)
			expectRows(t, pin(t, s), table, rows)
			must(t, s.state.View(func(w *state.Writer) {
				if got := w.Generation(table.ID).KeyOrder; got != c.keyOrder {
					t.Errorf("key order is %t", got)
				}
			}))
		})
	}
}

func planMove(t *testing.T, s *Store) (j *mover.Job) {
	must(t, s.state.View(func(w *state.Writer) { j = s.mover.PlanMove(w) }))
	return j
}
