package tests

import (
	"context"
	"flag"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
	"pilaster/internal/process"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

var (
	kills = flag.Int("kills", 6, "how many times the crash test kills the replica")
	seed  = flag.Uint64("seed", 1, "the seed of the crash test's pauses")
)

// fourSums are equal at every commit, as a pgbench transaction adds one amount to each table.
const fourSums = `SELECT (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
	(SELECT sum(bbalance) FROM pgbench_branches), (SELECT coalesce(sum(delta), 0) FROM pgbench_history)`

// TestSumsAgreeAcrossKills kills the replica under pgbench. The first third of the kills strike a young replica,
// in or soon after its first copy. The rest strike while it streams, and every second one while its mover works.
func TestSumsAgreeAcrossKills(t *testing.T) {
	server := pgtest.Shared(t)
	source, dir := server.NewDatabase(t), t.TempDir()
	if out, err := exec.Command(server.Program("pgbench"), "--initialize", "--scale=2", source).CombinedOutput(); err != nil {
		t.Fatalf("pgbench: %v\n%s", err, out)
	}
	conn := pgtest.Connect(t, source)
	pgtest.Exec(t, conn, "ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
	load, err := process.Start(exec.Command(server.Program("pgbench"), "--no-vacuum", "--client=2", "--rate=500", "--time=3600", source), syscall.SIGKILL)
	harness.Check(t, err)
	t.Cleanup(func() { _ = load.Stop(syscall.SIGKILL) })

	random := rand.New(rand.NewPCG(*seed, 0))
	pause := func(limit time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(limit)))) }
	inCopy := 0
	for round := range *kills {
		replica := harness.Launch(t, source, dir)
		if round < *kills/3 {
			if killYoung(t, conn, replica, func() { pause(40 * time.Millisecond) }) {
				inCopy++
			}
		} else {
			killStreaming(t, replica, round%2 == 1, func() { pause(time.Second) })
		}
	}
	t.Logf("%d kills, %d of them in a first copy", *kills, inCopy)

	select {
	case <-load.Done():
		t.Fatalf("pgbench ended early: %v", load.Wait())
	default:
		_ = load.Stop(syscall.SIGKILL) // reports only the signal
	}
	pgtest.Exec(t, conn, "BEGIN; LOCK pgbench_accounts; COMMIT") // outwaits pgbench's last commits
	pair := harness.Replicate(t, source, dir)
	pair.Compare(t, fourSums)
	pair.CompareTables(t)
	if n := pgtest.Value[int](t, conn, "SELECT count(*) FROM pg_replication_slots WHERE database = current_database() AND NOT temporary"); n != 1 {
		t.Errorf("the source has %d slots, want 1", n)
	}
}

// killYoung strikes soon after the source starts sending a copy, or else once the replica is ready. It reports
// whether the replica was still copying.
func killYoung(t *testing.T, source *pgx.Conn, replica *launch.Replica, pause func()) (copying bool) {
	ctx := harness.Patience(t)
	ready := make(chan error, 1)
	go func() { ready <- replica.AwaitReady(ctx) }()
	harness.Check(t, replica.Await(ctx, "the first copy", func() bool {
		return len(ready) > 0 || pgtest.Value[bool](t, source, "SELECT count(*) > 0 FROM pg_stat_progress_copy WHERE datname = current_database()")
	}))
	pause()
	harness.Check(t, replica.Kill())
	return <-ready != nil
}

// killStreaming strikes while one client checks the sums, and perhaps another keeps the mover busy.
func killStreaming(t *testing.T, replica *launch.Replica, move bool, pause func()) {
	ctx, cancel := context.WithCancel(harness.Patience(t))
	var clients sync.WaitGroup
	defer clients.Wait()
	defer cancel()
	harness.Check(t, replica.AwaitReady(ctx))

	// keep does the step once, so that every round checks something, and then again until the replica dies.
	keep := func(step func(conn *pgx.Conn) error) {
		conn := pgtest.Connect(t, replica.URL)
		harness.Check(t, step(conn))
		clients.Go(func() {
			var err error
			for err == nil {
				err = step(conn)
			}
			if !conn.IsClosed() && ctx.Err() == nil {
				t.Error(err)
			}
		})
	}
	keep(func(conn *pgx.Conn) error {
		sums := make([]int64, 4)
		err := conn.QueryRow(ctx, fourSums).Scan(&sums[0], &sums[1], &sums[2], &sums[3])
		if err == nil && slices.Min(sums) != slices.Max(sums) {
			t.Errorf("the sums of accounts, tellers, branches and history differ: %v", sums)
			cancel()
		}
		return err
	})
	if move {
		for _, procedure := range []string{"moveout", "mergeout"} {
			keep(func(conn *pgx.Conn) error {
				_, err := conn.Exec(ctx, "CALL pilaster."+procedure+"()")
				return err
			})
		}
	}
	pause()
	harness.Check(t, replica.Kill())
}

func TestKillWhileATransactionIsSpooled(t *testing.T) {
	source := pgtest.Shared(t).NewDatabase(t)
	writer := pgtest.Connect(t, source)
	pgtest.Exec(t, writer, "CREATE TABLE t (id int PRIMARY KEY)")
	pair := harness.Replicate(t, source+"?logical_decoding_work_mem=64kB", t.TempDir())
	spools := func() []string {
		files, _ := filepath.Glob(filepath.Join(pair.Dir, "*", "spool", "*", "*"))
		return files
	}
	pgtest.Exec(t, writer, "BEGIN; INSERT INTO t SELECT generate_series(1, 5000)")
	pair.Write(t, "INSERT INTO t VALUES (0)")
	pair.CompareTables(t)
	harness.Check(t, pair.Process.Kill())
	left := spools()
	if pair.Start(t); len(left) != 1 || slices.Contains(spools(), left[0]) {
		t.Errorf("the kill left spools %q, and after the start there are %q", left, spools())
	}
	pgtest.Exec(t, writer, "INSERT INTO t SELECT generate_series(5001, 10000); COMMIT")
	pair.CompareTables(t)
}
