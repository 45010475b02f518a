package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"

	"pilaster/connectors/postgres/decode"
	"pilaster/internal/pgtest"
)

const oneTable = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1);"

// In the ledger, the number of entries equals the total at every commit.
const (
	ledger = `
		CREATE TABLE total (id int PRIMARY KEY, n int); INSERT INTO total VALUES (1, 0);
		CREATE TABLE entries (note text); ALTER TABLE entries REPLICA IDENTITY FULL;`
	entry = "INSERT INTO entries VALUES ('x'); UPDATE total SET n = n + 1"
)

func (r *rig) auditLedger() {
	r.sink.Observe = func(rows func(string) [][]string) {
		if total, entries := rows("public.total")[0][1], len(rows("public.entries")); total != strconv.Itoa(entries) {
			r.t.Errorf("readers saw a total of %s with %d entries", total, entries)
		}
	}
}

func (r *rig) awaitWrites() {
	r.t.Helper()
	before := pgtest.Value[int](r.t, r.conn, "SELECT n FROM total")
	r.eventually("more is written", func() bool { return r.is(fmt.Sprintf("n > %d FROM total", before+10)) })
}

func TestWritesThatRaceACopyAreNeitherLostNorDoubled(t *testing.T) {
	r := newRig(t, ledger+`
		CREATE TABLE wide (id int PRIMARY KEY, n int, pad char(1000)) WITH (fillfactor = 10);
		INSERT INTO wide SELECT i, 0, '' FROM generate_series(1, 2100) i`) // a page each, so it comes in parts
	r.auditLedger()
	stop := r.keepWriting(entry + "; UPDATE wide SET n = n + 1 WHERE id = (SELECT n * 97 % 2100 FROM total)")
	gate := r.gate(true)
	open := gate.shut()
	r.awaitWrites()
	r.start()
	r.eventually("the copy is under way", gate.isReached)
	if len(r.follower.Progress()) != 3 || r.follower.Ready() == nil {
		t.Errorf("during the copy, progress is %v and readiness %v", r.follower.Progress(), r.follower.Ready())
	}
	r.awaitWrites()

	// A copy that is cut short leaves no slot, and the next one starts afresh.
	r.stop()
	if r.is("EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())") {
		t.Error("an abandoned copy left its slot")
	}
	open()
	r.start()
	r.await()
	r.awaitWrites()
	must(t, r.recopy("entries"))
	r.awaitWrites()
	stop()
	r.equal("total", "entries", "wide")
}

func TestTableRewrittenDuringTheCopyIsCopiedAgain(t *testing.T) {
	r := newRig(t, `
		CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (LIKE a INCLUDING ALL); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1);
		CREATE TABLE rewritten (id int PRIMARY KEY, x int, y int); CREATE TABLE swapped (LIKE rewritten INCLUDING ALL);
		INSERT INTO rewritten SELECT i, i, -i FROM generate_series(1, 1000) i; INSERT INTO swapped TABLE rewritten`)
	gate := r.gate(true)
	open := gate.shut()
	r.start()
	r.eventually("both workers are held up", func() bool {
		progress := r.follower.Progress()
		return len(progress) == 4 && progress[0].Rows+progress[1].Rows == 2
	})
	r.exec("ALTER TABLE rewritten ALTER x TYPE int USING x * 100",
		"ALTER TABLE swapped RENAME x TO z; ALTER TABLE swapped RENAME y TO x; ALTER TABLE swapped RENAME z TO y")
	open()
	r.equal("a", "b", "rewritten", "swapped")
}

func TestOnlyWhatIsDurableIsAcknowledged(t *testing.T) {
	r := follow(t, ledger)
	r.sink.Hold()
	durable := decode.LSN(r.sink.Durable())
	r.exec(entry, "INSERT INTO entries SELECT 'y' FROM generate_series(1, 100); UPDATE total SET n = n + 100")
	r.await()
	since := pgtest.Value[string](t, r.conn, "SELECT clock_timestamp()::text")
	r.eventually("the replica has reported since", func() bool {
		return r.is("EXISTS (SELECT FROM pg_stat_replication WHERE reply_time > '" + since + "')")
	})
	if !r.is(fmt.Sprintf("bool_and(greatest(write_lsn, flush_lsn, replay_lsn) <= '%s') FROM pg_stat_replication", durable)) {
		t.Errorf("the replica acknowledged %s, and only %s is durable", r.confirmed(), durable)
	}
	r.pause()
	r.sink = r.sink.Crash()
	r.auditLedger()
	r.start()
	r.equal("total", "entries")
	r.copiedOnce()
}

func TestRestartWithinATransactionGoesOnFromThere(t *testing.T) {
	for name, behind := range map[string]uint64{"live": 1 << 40, "spooled": 1 << 40, "bulk": 0} {
		t.Run(name, func(t *testing.T) {
			r := follow(t, ledger)
			if r.pause(); name == "spooled" {
				r.url += "?" + littleMemory
			}
			r.exec(entry, "BEGIN; SAVEPOINT a;"+entries(1000)+"ROLLBACK TO a;"+entries(70000)+count(70000)+"COMMIT", entry)
			r.bulk.behind = behind
			midway := false
			r.sink.Gate = func(context.Context, bool) {
				if at, _ := decode.ParsePosition(r.sink.Applied()); at.Changes > 0 && !midway {
					midway = true
					r.sink.Hold()
				}
			}
			r.start()
			r.await()
			r.pause()
			r.sink = r.sink.Crash()
			if at, _ := decode.ParsePosition(r.sink.Applied()); at.Changes == 0 {
				t.Fatalf("the crash left position %+v, which is not within the transaction", at)
			}
			r.auditLedger()
			r.start()
			r.equal("total", "entries")
			r.copiedOnce()
		})
	}
}

func TestALostStreamMeansANewCopy(t *testing.T) {
	for name, c := range map[string]struct{ before, after, cause string }{
		"slot dropped":        {"SELECT pg_drop_replication_slot('{name}')", "", "is gone"},
		"slot moved on":       {"", "SELECT pg_replication_slot_advance('{name}', pg_current_wal_flush_lsn())", "ahead of this replica"},
		"publication dropped": {"DROP PUBLICATION {name}", "", "was dropped"},
		"publication younger": {"DROP PUBLICATION {name}", "CREATE PUBLICATION {name}", "the source says"},
	} {
		t.Run(name, func(t *testing.T) {
			r := follow(t, oneTable)
			r.pause()
			r.exec(c.before, "INSERT INTO t VALUES (2, 2)", c.after)
			r.start()
			r.awaitLog(c.cause)
			r.equal("t")
			r.exec("DELETE FROM t WHERE id = 1")
			r.equal("t")
		})
	}
}

func TestPublicationDroppedUnderARunningStream(t *testing.T) {
	r := follow(t, oneTable)
	r.exec("DROP PUBLICATION {name}")
	r.awaitLog("again") // one table at a time or all at once, by which check sees it first
	r.exec("INSERT INTO t VALUES (2, 2)")
	r.equal("t")
}

func TestInvalidatedSlotMeansANewCopy(t *testing.T) {
	r := rigOn(t, pgtest.Start(t, "max_slot_wal_keep_size=1MB"), oneTable)
	r.start()
	r.await()
	r.pause()
	for range 3 {
		r.exec("UPDATE t SET n = n + 1", "SELECT pg_switch_wal()", "CHECKPOINT")
	}
	r.start()
	r.awaitLog("has invalidated slot")
	r.equal("t")
}

func TestSlotAdvancesWhileOnlyOtherTablesAreWritten(t *testing.T) {
	r := follow(t, oneTable+"CREATE TABLE unpublished (n int)")
	r.exec("INSERT INTO unpublished SELECT generate_series(1, 1000)")
	written := pgtest.Value[pglogrepl.LSN](t, r.conn, "SELECT pg_current_wal_flush_lsn()")
	r.eventually("the slot has passed the writes", func() bool { return r.confirmed() >= written })
	if durable := decode.LSN(r.sink.Durable()); durable < written {
		t.Errorf("the slot is past %s, and only %s is durable", written, durable)
	}
}

func TestSourceIsAnsweredWhileTheSinkIsHeldUp(t *testing.T) {
	r := newRig(t, ledger)
	r.url += "?wal_sender_timeout=1500&" + littleMemory
	r.bulk.behind = 1 << 40
	gate := r.gate(false)
	r.start()
	r.await()
	open := gate.shut()
	r.exec("INSERT INTO entries SELECT repeat('x', 1000) FROM generate_series(1, 30000)")
	r.eventually("the sink is held up", gate.isReached)
	time.Sleep(2500 * time.Millisecond)
	open()
	r.equal("entries")
	if strings.Contains(r.log.String(), "interrupted") {
		t.Errorf("the source gave up on the replica:\n%s", pgtest.Shared(t).LogTail())
	}
}

func TestStreamSurvivesLostConnectionsAndARestart(t *testing.T) {
	server := pgtest.Start(t)
	r := rigOn(t, server, ledger)
	r.auditLedger()
	r.start()
	stop := r.keepWriting(entry)
	r.await()
	for range 3 {
		r.awaitWrites()
		r.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'pilaster'")
		r.await()
	}
	stop()
	server.Restart(t)
	r.conn = pgtest.Connect(t, r.url)
	r.exec(entry)
	r.equal("total", "entries")
	r.copiedOnce()
}

func TestStrongReadsSeeAsynchronousCommits(t *testing.T) {
	r := follow(t, oneTable+"CREATE TABLE other (n int); SET synchronous_commit = off")
	open := pgtest.Connect(t, r.url)
	pgtest.Exec(t, open, "BEGIN")
	for i := range 300 {
		r.exec(fmt.Sprintf("UPDATE t SET n = %d", i))
		if i%3 == 0 { // the log then ends in a record that no commit flushes
			pgtest.Exec(t, open, "INSERT INTO other VALUES (1)")
		}
		if i%100 == 0 { // or just after a segment's header
			r.exec("SELECT pg_switch_wal()")
		}
		must(t, r.follower.Await(patience(t)))
		if got := r.sink.Rows("public.t")[0][1]; got != strconv.Itoa(i) {
			t.Fatalf("a strong read saw %s after %d was committed", got, i)
		}
	}
}

func TestAnotherDatabaseAtTheAddressIsNotFollowed(t *testing.T) {
	r := follow(t, oneTable)
	database := pgtest.Value[string](t, r.conn, "SELECT current_database()")
	admin := pgtest.Connect(t, pgtest.Shared(t).URL("postgres"))
	pgtest.Exec(t, admin, "ALTER DATABASE "+database+" ALLOW_CONNECTIONS false")
	r.eventually("the database is dropped", func() bool {
		pgtest.Exec(t, admin, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", database)
		_, err := admin.Exec(t.Context(), "DROP DATABASE "+database)
		return err == nil
	})
	pgtest.Exec(t, admin, "CREATE DATABASE "+database)
	r.awaitLog("no longer the database that was copied")
	if rows := r.sink.Rows("public.t"); len(rows) != 1 || r.follower.Ready() == nil {
		t.Errorf("the replica has rows %q, and its readiness is %v", rows, r.follower.Ready())
	}
}

// A commit that waits for a synchronous standby is streamed, and nobody on the source sees it yet.
func TestCatalogIsJudgedOnlyOnceTheCommitIsVisible(t *testing.T) {
	server := pgtest.Start(t, "synchronous_standby_names=absent", "synchronous_commit=local")
	r := rigOn(t, server, oneTable)
	r.sink.Observe = func(rows func(string) [][]string) {
		if got := fmt.Sprint(rows("public.t")); strings.Contains(got, "[1 1]") && strings.Contains(got, "200") {
			t.Error("readers saw a new row beside one from before the rewrite")
		}
	}
	r.start()
	r.await()
	writer, committed := pgtest.Connect(t, r.url), make(chan error)
	go func() {
		_, err := writer.Exec(t.Context(), "SET synchronous_commit = on; ALTER TABLE t ALTER n TYPE int USING n * 100; INSERT INTO t VALUES (2, 200)")
		committed <- err
	}()
	r.eventually("the commit is streamed", func() bool {
		return r.is("EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')") &&
			r.is("sent_lsn >= pg_current_wal_flush_lsn() FROM pg_stat_replication")
	})
	time.Sleep(statusInterval) // in which a careless replica would apply it
	r.exec("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
	must(t, <-committed)
	r.copiedAgain("t", "rewritten")
}
