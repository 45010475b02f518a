package apply

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vfs"
	"pilaster/safets"
)

func expectTable(t *testing.T, snapshot *safets.Snapshot, table *catalog.Table, derived *safets.Table, want []row) {
	t.Helper()
	view, lent := snapshot.Lending(), *table
	lent.ID = view.Lend(derived)
	rows, err := scan(view, &lent)
	must(t, err)
	if !slices.Equal(sortedText(rows), sortedText(want)) || derived.Rows() != int64(len(want)) {
		t.Fatalf("at epoch %d there are %d rows, counted as %d, which are not the %d wanted", snapshot.Epoch(), len(rows), derived.Rows(), len(want))
	}
}

// TestRetainedHistorySurvivesTheMoverAndCrashes ends some batches inside a transaction.
func TestRetainedHistorySurvivesTheMoverAndCrashes(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, disk, table := rand.New(rand.NewPCG(seed, 7)), vfs.NewSimulated(), newTable(1, []int{0}, types.Int4, types.Int8)
			var retained atomic.Uint64
			options := Options{FS: disk, Retained: func(catalog.TableID) catalog.Epoch { return catalog.Epoch(retained.Load()) }}
			s := openStore(t, options)
			loadRows(t, s, table, nil)
			written, committed, then := map[int]row{}, map[int]row{}, map[int]row{}
			retained.Store(uint64(s.Clock().Current().Epoch))
			for step := range 80 {
				var b batcher
				for n := range random.IntN(200) {
					key := random.IntN(300)
					op, old, next := capture.Insert, written[key], row{integer(key), integer(1000*step + n)}
					if old != nil {
						op = capture.Update
					}
					if written[key] = next; old != nil && n%3 == 0 {
						op, next = capture.Delete, nil
						delete(written, key)
					}
					if b.add(table, op, old, next); random.IntN(20) == 0 {
						b.commit()
						committed = maps.Clone(written)
					}
				}
				must(t, s.Apply(t.Context(), b.take()))
				switch random.IntN(8) {
				case 0:
					must(t, s.Flush(t.Context()))
				case 1:
					must(t, s.Compact(t.Context()))
				case 2:
					must(t, s.Sync(t.Context()))
					disk = disk.Crash(0, 0)
					options.FS = disk
					s = openStore(t, options)
				}
				snapshot := s.Clock().Pin()
				checkHistory(t, snapshot, table, catalog.Epoch(retained.Load()), then, committed)
				if snapshot.Release(); random.IntN(6) == 0 {
					retained.Store(uint64(snapshot.Epoch()))
					then = committed
				}
			}
			before := catalog.Epoch(retained.Swap(uint64(s.Clock().Current().Epoch)))
			must(t, s.Compact(t.Context()))
			if _, err := pin(t, s).Table(table.ID).Since(before - 1); !errors.Is(err, safets.ErrPurged) {
				t.Errorf("purged history gave %v", err)
			}
		})
	}
}

func checkHistory(t *testing.T, snapshot *safets.Snapshot, table *catalog.Table, since catalog.Epoch, then, now map[int]row) {
	t.Helper()
	only := func(a, b map[int]row) (rows []row) {
		for key, r := range a {
			if r.String() != b[key].String() {
				rows = append(rows, r)
			}
		}
		return rows
	}
	present := snapshot.Table(table.ID)
	h, err := present.Since(since)
	must(t, err)
	expectTable(t, snapshot, table, h.Added, only(now, then))
	expectTable(t, snapshot, table, h.Removed, only(then, now))
	expectTable(t, snapshot, table, h.Before(), only(then, nil))

	sought := []int64{299, 0, 17, 150, 17}
	found, err := present.Find([]int{0}, columnstore.Keys{sought})
	must(t, err)
	rest := maps.Clone(now)
	maps.DeleteFunc(rest, func(key int, _ row) bool { return slices.Contains(sought, int64(key)) })
	expectTable(t, snapshot, table, present.Without(found), only(rest, nil))
}
