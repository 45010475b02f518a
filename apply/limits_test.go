package apply

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vfs"
)

// deleteEach deletes rows in a transaction each, whose times are so far ahead, and leaves them in one part.
func deleteEach(t *testing.T, s *Store, table *catalog.Table, rows []row, lead time.Duration) {
	t.Helper()
	var b batcher
	for _, r := range rows {
		b.add(table, capture.Delete, r, nil)
		b.Commits = append(b.Commits, capture.Commit{Time: tick().Add(lead)})
	}
	must(t, s.Apply(t.Context(), b.take()))
	must(t, s.Compact(t.Context()))
}

func countPieces(s *Store) (series, parts int) {
	for one := range s.Clock().Current().History.All() {
		series, parts = series+1, parts+len(one.Parts)
	}
	return series, parts
}

func TestHistoryGivesWayOnADiskTooFullToSift(t *testing.T) {
	var full atomic.Bool
	retention := keepAnHour
	retention.Room = func(used int64) int64 {
		if full.Load() {
			return used * 9 / 10
		}
		return math.MaxInt64
	}
	s := openStore(t, Options{Dir: "/data", FS: fullDisk(vfs.NewSimulated(), "containers", &full), Retention: retention})
	table, rows := newTable(1, []int{0}, types.Int4, types.Int8), pairs(2000, func(i int) types.Value { return integer(int64(spread(int64(i)))) })
	loadRows(t, s, table, rows)
	deleteEach(t, s, table, rows[1:], 0)
	full.Store(true)
	failures := 0
	for err := s.Tend(t.Context()); err != nil; err = s.Tend(t.Context()) {
		if failures++; !vfs.IsFull(err) || failures > 30 {
			t.Fatalf("failure %d is %v, with %+v", failures, err, s.HistoryUsage())
		}
	}
	if _, parts := countPieces(s); parts > 0 || failures == 0 {
		t.Errorf("after %d failures, history has %d parts", failures, parts)
	}
	expectRows(t, pin(t, s), table, rows[:1])
}

func TestManyTruncationsShortenTheWindow(t *testing.T) {
	retention := keepAnHour
	retention.Pieces = 40
	s, table := openStore(t, Options{Retention: retention}), newTable(1, []int{0}, types.Int4, types.Int4)
	loadRows(t, s, table, nil)
	rows, times := pairs(100, integer[int]), make([]time.Time, 100)
	var b batcher
	for i := range rows {
		b.add(table, capture.Truncate, nil, nil)
		b.add(table, capture.Insert, nil, rows[i])
		times[i] = b.commitNow()
		must(t, s.Apply(t.Context(), b.take()))
	}
	must(t, s.Compact(t.Context()))
	if series, parts := countPieces(s); series+parts > retention.Pieces || !s.Clock().Current().History.Capped {
		t.Errorf("history has %d series and %d parts", series, parts)
	}
	for i := 85; i < len(rows); i++ {
		expectAt(t, s, times[i], table, rows[i:i+1])
	}
	if _, err := s.Clock().PinAt(times[50]); sqlerr.From(err).Code != sqlerr.SnapshotTooOld {
		t.Errorf("a moment that was cut gave %v", err)
	}
}

func TestABacklogOfTruncationsMovesOutInFewJobs(t *testing.T) {
	s, table := openStore(t, Options{Retention: keepAnHour}), newTable(1, []int{0}, types.Int4, types.Int4)
	loadRows(t, s, table, nil)
	rows, times := pairs(300, integer[int]), make([]time.Time, 300)
	var b batcher
	for i := range rows {
		b.add(table, capture.Truncate, nil, nil)
		b.add(table, capture.Insert, nil, rows[i])
		times[i] = b.commitNow()
	}
	must(t, s.Apply(t.Context(), b.take()))
	must(t, s.Flush(t.Context()))
	if jobs := s.MoverActivity().Done["moveout"]; jobs > 5 || deltaBytes(t, s) > 0 {
		t.Errorf("%d moveouts left %d bytes", jobs, deltaBytes(t, s))
	}
	for i := range rows {
		expectAt(t, s, times[i], table, rows[i:i+1])
	}
}

func TestTheCapHoldsWhereTheSourcesClockIsAhead(t *testing.T) {
	retention := keepAnHour
	retention.Room = func(int64) int64 { return 0 }
	s, table, rows := openStore(t, Options{Retention: retention}), newTable(1, []int{0}, types.Int4, types.Int4), pairs(100, integer[int])
	loadRows(t, s, table, rows)
	deleteEach(t, s, table, rows[1:], time.Hour)
	if _, parts := countPieces(s); parts > 0 {
		t.Errorf("history has %d parts", parts)
	}
}

// One such commit comes before history is turned on, and two after.
func TestACommitDatedFarAheadHidesNoOther(t *testing.T) {
	options, table, rows := Options{FS: vfs.NewSimulated()}, newTable(1, []int{0}, types.Int4, types.Int4), pairs(5, integer[int])
	s := openStore(t, options)
	loadRows(t, s, table, nil)
	var b batcher
	insert := func(i, years int) time.Time {
		b.add(table, capture.Insert, nil, rows[i])
		b.Commits = append(b.Commits, capture.Commit{Time: tick().AddDate(years, 0, 0)})
		return tick()
	}
	insert(0, 1)
	must(t, s.Apply(t.Context(), b.take()))
	must(t, s.Close())
	options.Retention = keepAnHour
	s = openStore(t, options)
	first := insert(1, 0)
	insert(2, 1)
	second := insert(3, 0)
	insert(4, 1)
	must(t, s.Apply(t.Context(), b.take()))
	expectAt(t, s, first, table, rows[:2])
	expectAt(t, s, second, table, rows[:4])
	expectAt(t, s, tick(), table, rows)
}
