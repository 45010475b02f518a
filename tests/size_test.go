package tests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pilaster/internal/pgtest"
	"pilaster/internal/process"
	"pilaster/tests/harness"
)

// logPeakMemory returns the replica's peak at full size, and otherwise 0.
func logPeakMemory(t *testing.T, pair *harness.Pair) int64 {
	t.Helper()
	if !*fullSize {
		return 0
	}
	peak, err := process.PeakMemory(pair.Process.Pid())
	harness.Check(t, err)
	t.Logf("the replica's peak memory is %d MiB", peak>>20)
	return peak
}

func TestLargeTransactionAppearsAllAtOnce(t *testing.T) {
	rows, memory := sized(400_000, 20_000_000), sized(256_000_000, 1<<30)
	source := pgtest.Start(t, "max_wal_size=1GB", "logical_decoding_work_mem=4MB").NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), "CREATE TABLE t (id bigint PRIMARY KEY, n int, note text); INSERT INTO t VALUES (0, 0, '')")
	pair := harness.Replicate(t, source, t.TempDir(), "--memory", fmt.Sprint(memory))
	const summary = "SELECT concat_ws(' ', count(*), sum(n), max(id)) FROM t"
	reader := pgtest.Connect(t, pair.Process.URL)
	for _, change := range []string{
		fmt.Sprintf("INSERT INTO t SELECT i, 1, 'note ' || i FROM generate_series(1, %d) i", rows),
		"UPDATE t SET n = 2 WHERE id % 4 = 0; DELETE FROM t WHERE id % 4 = 1",
	} {
		before := pgtest.Value[string](t, pair.Source, summary)
		pair.Write(t, change)
		committed, after := time.Now(), pgtest.Value[string](t, pair.Source, summary)
		harness.Check(t, pair.Process.Await(harness.Patience(t), "the transaction", func() bool {
			seen := pgtest.Value[string](t, reader, summary)
			if seen != before && seen != after {
				t.Fatalf("a reader saw %s, between %s and %s", seen, before, after)
			}
			return seen == after
		}))
		t.Logf("%.6s was seen %s after its commit", change, time.Since(committed))
	}
	if peak := logPeakMemory(t, pair); peak > int64(memory) {
		t.Errorf("the replica took %d bytes", peak)
	}
	pair.Verify(t, 0)
}

// The source spills these transactions, which overlap, and end in every way that one can.
func TestOnlyWhatCommitsIsApplied(t *testing.T) {
	source := pgtest.Start(t, "logical_decoding_work_mem=64kB", "max_prepared_transactions=4").NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), "CREATE TABLE t (id int PRIMARY KEY, n int)")
	pair := harness.Replicate(t, source, t.TempDir())
	a, b := pgtest.Connect(t, source), pgtest.Connect(t, source)
	fill := func(block int) string {
		return fmt.Sprintf("INSERT INTO t SELECT %d0000 + i, i FROM generate_series(1, 3000) i;", block)
	}
	for i, step := range []string{
		"BEGIN;" + fill(1) + "SAVEPOINT s;" + fill(2), "BEGIN;" + fill(3),
		"ROLLBACK TO s;" + fill(4) + "SAVEPOINT u; UPDATE t SET n = -n; SAVEPOINT v; DELETE FROM t; ROLLBACK TO v; RELEASE u", "ROLLBACK",
		"COMMIT", "BEGIN;" + fill(5) + "PREPARE TRANSACTION 'kept'",
		"BEGIN; DELETE FROM t; PREPARE TRANSACTION 'undone'", fill(6),
		"ROLLBACK PREPARED 'undone'", "COMMIT PREPARED 'kept'",
		"BEGIN; SAVEPOINT s; TRUNCATE t; ALTER TABLE t ADD c int;" + fill(7) + "ROLLBACK TO s;" + fill(8) + "COMMIT",
	} {
		if i%2 == 0 {
			pgtest.Exec(t, a, step)
		} else {
			pgtest.Exec(t, b, step)
		}
		pair.Compare(t, "SELECT id / 10000, count(*), sum(n) FROM t GROUP BY 1")
		if strings.Contains(step, "'undone'") {
			harness.Check(t, pair.Process.Kill())
			pair.Start(t)
		}
	}
}

func TestManyTablesAndManyColumns(t *testing.T) {
	tables := sized(200, 2000)
	var columns, values []string
	for i := range 1000 {
		kind := []string{"int", "text", "numeric", "float4"}[i%4]
		columns, values = append(columns, fmt.Sprintf("c%d %s", i, kind)), append(values, fmt.Sprintf("nullif((i + %d) %% 7, 0)", i))
	}
	insert := "INSERT INTO wide SELECT i, " + strings.Join(values, ", ") + " FROM generate_series(%d, %d) i"
	insertRows := func(from, to int) string { return strings.Replace(insert, "%d, %d", fmt.Sprint(from, ", ", to), 1) }
	inEach := func(sql string) string {
		return fmt.Sprintf("DO $$ BEGIN FOR i IN 1..%d LOOP EXECUTE format('%s', 't' || i); COMMIT; END LOOP; END $$", tables, sql)
	}
	source := pgtest.Shared(t).NewDatabase(t)
	conn := pgtest.Connect(t, source)
	pgtest.Exec(t, conn, inEach("CREATE TABLE %I (id int PRIMARY KEY, note text); INSERT INTO %1$I VALUES (1), (2)"))
	pgtest.Exec(t, conn, "CREATE TABLE wide (id int PRIMARY KEY, "+strings.Join(columns, ", ")+");"+insertRows(1, sized(300, 30_000)))
	began := time.Now()
	pair := harness.Replicate(t, source, t.TempDir(), "--memory", "1GiB")
	t.Logf("ready after %s", time.Since(began))

	began = time.Now()
	pair.Write(t, inEach("UPDATE %I SET note = id; DELETE FROM %1$I WHERE id = 1"))
	pair.Write(t, insertRows(-sized(300, 30_000), 0)+"; UPDATE wide SET c999 = 9 WHERE id % 3 = 0")
	pair.Compare(t, "SELECT * FROM wide WHERE id BETWEEN -20 AND 20")
	t.Logf("every table was changed and read in %s", time.Since(began))
	pair.Call(t, "moveout")
	harness.Says(t, pair.Verify(t, 0), fmt.Sprintf("equals its source (tables: %d)", tables+1))
	if logPeakMemory(t, pair); *fullSize {
		logIdleLoad(t, pair)
	}
}

func logIdleLoad(t *testing.T, pair *harness.Pair) {
	const settle, span = 15 * time.Second, 60 * time.Second
	used := func(pid int) float64 {
		spent, err := process.CPUTime(pid)
		harness.Check(t, err)
		return 100 * spent.Seconds() / span.Seconds()
	}
	time.Sleep(settle)
	replica, source := used(pair.Process.Pid()), used(pgtest.Shared(t).Pid())
	time.Sleep(span)
	t.Logf("when idle, the replica takes %.2f%% of a processor, and the source %.2f%%", used(pair.Process.Pid())-replica, used(pgtest.Shared(t).Pid())-source)
}

func TestRetainedLogStaysFlatWhileAnotherDatabaseIsBusy(t *testing.T) {
	server := pgtest.Start(t)
	source, other := server.NewDatabase(t), pgtest.Connect(t, server.NewDatabase(t))
	pgtest.Exec(t, pgtest.Connect(t, source), oneTable)
	pair := harness.Replicate(t, source, t.TempDir())
	pgtest.Exec(t, other, "CREATE TABLE busy (n int)")
	for range sized(2, 40) {
		pgtest.Exec(t, other, "TRUNCATE busy; INSERT INTO busy SELECT generate_series(1, 300000)")
		written := pgtest.Value[string](t, other, "SELECT pg_current_wal_lsn()::text")
		// The source itself notes a place to restart from only at a checkpoint, or every 15 seconds.
		harness.Check(t, pair.Process.Await(harness.Patience(t), "the slot to let go of the log", func() bool {
			pgtest.Exec(t, other, "CHECKPOINT")
			time.Sleep(100 * time.Millisecond)
			return pgtest.Value[bool](t, other, "SELECT bool_and(restart_lsn >= $1::text::pg_lsn) FROM pg_replication_slots", written)
		}))
	}
}
