package apply

import (
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/internal/catalog"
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

// fill applies large rows until the sink stalls, and returns the outcome of the call that it stalls in.
func fill(t *testing.T, s *Store, table *catalog.Table, bytes int) (rows *[]row, outcome <-chan error) {
	rows = new([]row)
	result := make(chan error, 1)
	var stalled atomic.Bool
	go func() {
		var b batcher
		var err error
		for i := 0; err == nil && !stalled.Load(); i++ {
			noise := make([]byte, bytes)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(noise)
			*rows = append(*rows, row{integer(i), {Bytes: noise}})
			b.add(table, capture.Insert, nil, (*rows)[i])
			b.commit()
			err = s.Apply(t.Context(), b.take())
		}
		result <- err
	}()
	for !errors.Is(s.Stalled(), syscall.ENOSPC) {
		time.Sleep(time.Millisecond)
	}
	stalled.Store(true)
	return rows, result
}

func TestFullDiskHoldsTheWriterUpUntilThereIsRoom(t *testing.T) {
	for files, memory := range map[string]int64{".log": 0, ".sst": 0, "containers": 1 << 16} {
		t.Run(files, func(t *testing.T) {
			var full atomic.Bool
			disk, table := vfs.NewSimulated(), newTable(1, []int{0}, types.Int4, types.Text)
			s := openStore(t, Options{FS: fullDisk(disk, files, &full), Memory: memory})
			loadRows(t, s, table, nil)
			s.start()
			full.Store(true)
			rows, outcome := fill(t, s, table, 1<<17)
			_, err := scan(pin(t, s), table)
			must(t, err)
			full.Store(false)
			must(t, errors.Join(<-outcome, s.Flush(t.Context())))
			for s.Stalled() != nil {
				time.Sleep(time.Millisecond)
			}
			if got := usage(openStore(t, Options{FS: disk.Crash(0, 0)}), table).Rows; got != int64(len(*rows)) {
				t.Errorf("%d rows of %d survived", got, len(*rows))
			}
		})
	}
}

func TestFullDiskKeepsNeitherCloseNorOpenWaiting(t *testing.T) {
	var full atomic.Bool
	defer full.Store(false) // Pebble keeps trying
	disk, table := vfs.NewSimulated(), newTable(1, []int{0}, types.Int4, types.Text)
	s, err := Open(Options{FS: fullDisk(disk, ".sst", &full), Dir: "/data"})
	must(t, err)
	loadRows(t, s, table, nil)
	full.Store(true)
	_, outcome := fill(t, s, table, 1<<20)
	s.StopWaiting()
	for err = <-outcome; err == nil; err = s.Apply(t.Context(), &capture.Batch{}) {
		time.Sleep(time.Millisecond)
	}
	closeErr := s.Close()
	_, openErr := Open(Options{FS: fullDisk(disk.Crash(100, 0), ".sst", &full), Dir: "/data"})
	for _, err := range []error{closeErr, openErr} {
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("a full disk gave %v", err)
		}
	}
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

func TestCalmStorePurgesASmallShare(t *testing.T) {
	const rows = 20_000
	s, table := openStore(t, Options{}), newTable(1, []int{0}, types.Int4)
	loadTable(t, s, table, rows, func(i int) row { return row{integer(i)} })
	var b batcher
	for i := 0; i < rows; i += 10 {
		b.add(table, capture.Delete, row{integer(i)}, nil)
	}
	b.commit()
	must(t, s.Apply(t.Context(), b.take()))
	s.start()
	for deadline := time.Now().Add(time.Minute); usage(s, table).DeadRows > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the table stays at %+v", usage(s, table))
		}
	}
}
