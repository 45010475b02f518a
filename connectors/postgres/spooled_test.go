package postgres

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
)

// littleMemory has the source stream a transaction of some hundred entries.
const littleMemory = "logical_decoding_work_mem=64kB"

func entries(n int) string {
	return fmt.Sprintf("INSERT INTO entries SELECT i FROM generate_series(1, %d) i;", n)
}

func count(n int) string { return fmt.Sprintf("UPDATE total SET n = n + %d;", n) }

func spooling(t *testing.T, server *pgtest.Server) *rig {
	r := rigOn(t, server, ledger+oneTable+"CREATE TABLE unpublished (n int)")
	r.url += "?" + littleMemory
	r.bulk.behind = 1 << 40
	r.auditLedger()
	r.start()
	r.await()
	return r
}

// begin leaves a transaction open, once the replica has been sent what it will be of it.
func (r *rig) begin(sql string) *pgx.Conn {
	conn := pgtest.Connect(r.t, r.url)
	r.within(conn, "BEGIN; "+sql)
	return conn
}

func (r *rig) within(conn *pgx.Conn, sql string) {
	r.t.Helper()
	pgtest.Exec(r.t, conn, sql)
	must(r.t, r.follower.Await(patience(r.t)))
}

func (r *rig) spools() int {
	files, _ := filepath.Glob(filepath.Join(r.options.SpoolDir, "*", "*"))
	return len(files)
}

func (r *rig) awaitSpools(want int) {
	r.t.Helper()
	r.eventually(fmt.Sprint(want, " transactions are spooled"), func() bool { return r.spools() == want })
}

func (r *rig) neverFaltered() {
	r.t.Helper()
	if log := r.log.String(); strings.Contains(log, "interrupted") || strings.Contains(log, "cannot be spooled") {
		r.t.Error("the stream did not go straight through")
	}
}

func TestOpenTransactionsAreSpooledAndNotSpilled(t *testing.T) {
	r := spooling(t, pgtest.Shared(t))
	first, second, aborted := r.begin(entries(2000)), r.begin("SAVEPOINT a;"+entries(2000)), r.begin(entries(2000))
	r.awaitSpools(3)
	r.exec(entry)
	r.equal("total", "entries")

	r.within(first, "SAVEPOINT a; SAVEPOINT b;"+entries(2000)+"RELEASE b;"+entries(2000)+"SAVEPOINT c; UPDATE t SET n = 7;"+entries(2000))
	r.within(second, "ROLLBACK TO a;"+entries(3000)+"SAVEPOINT b;"+entries(2000))
	r.within(first, "ROLLBACK TO a; DELETE FROM t;"+entries(1000))
	r.within(second, "ROLLBACK TO b; RELEASE a;"+count(3000)+"COMMIT")
	r.within(aborted, "ROLLBACK")
	r.awaitSpools(1)
	r.equal("total", "entries", "t")
	r.within(first, count(3000)+"COMMIT")
	r.exec("INSERT INTO t VALUES (2, 2)")
	r.equal("total", "entries", "t")
	r.awaitSpools(0)
	r.copiedOnce()
	r.neverFaltered()

	r.pause()
	r.eventually("the source has streamed, and not spilled", func() bool {
		return r.is("stream_txns >= 3 AND spill_txns = 0 FROM pg_stat_replication_slots WHERE slot_name = '{name}'")
	})
}

func TestDDLWithinASpooledTransaction(t *testing.T) {
	const fill = "INSERT INTO t SELECT max + i, i FROM (SELECT max(id) FROM t) m, generate_series(1, 2000) i;"
	r := spooling(t, pgtest.Shared(t))
	conn := r.begin("SAVEPOINT a; ALTER TABLE t ADD undone text DEFAULT 'x';" + fill)
	r.within(conn, "ROLLBACK TO a")
	r.exec("UPDATE t SET n = 2")
	r.within(conn, entries(2000)+count(2000)+"COMMIT")
	r.exec("UPDATE t SET n = 3")
	r.equal("t")

	r.within(r.begin(fill+"ALTER TABLE t ADD kept int DEFAULT 7;"+fill), "COMMIT")
	r.exec("UPDATE t SET kept = 8 WHERE id = 1")
	r.equal("t")
	r.copiedOnce()

	// Only the commit record shows this one.
	r.sink.Observe = func(rows func(string) [][]string) {
		if got := rows("public.t"); len(got) > 5000 && got[0][1] == "3" {
			t.Error("readers saw the transaction's rows without its rewrite")
		}
	}
	r.within(r.begin(fill+"ALTER TABLE t ALTER n TYPE int USING n * 100"), "COMMIT")
	r.copiedAgain("t", "rewritten")
}

func TestSpooledTransactionOutlastsReconnections(t *testing.T) {
	r := spooling(t, pgtest.Shared(t))
	conn := r.begin(entries(2000) + "SAVEPOINT a;" + entries(10000))
	r.awaitSpools(1)
	written := pgtest.Value[pglogrepl.LSN](t, r.conn, "SELECT pg_current_wal_flush_lsn()")
	r.eventually("the slot has passed the changes", func() bool { return r.confirmed() >= written })
	r.pause()
	r.awaitSpools(0)
	r.sink = r.sink.Crash()
	r.auditLedger()
	r.start()
	r.await()
	// The source has now spilled the subtransaction. It streams it once more, and is silent on the rollback.
	r.eventually("it is spooled again", func() bool {
		r.within(conn, entries(100))
		return r.spools() > 0
	})
	r.within(conn, "ROLLBACK TO a;"+count(2000)+"COMMIT")
	r.equal("total", "entries")
	r.copiedOnce()
}

func TestRestartOfTheSourceAfterAnEmptySpooledTransaction(t *testing.T) {
	server := pgtest.Start(t)
	r := spooling(t, server)
	r.sink.Hold() // so that the log is checked from here on
	r.exec(entry, "INSERT INTO unpublished SELECT generate_series(1, 5000)")
	r.await()
	server.Restart(t)
	r.conn = pgtest.Connect(t, r.url)
	r.exec(entry)
	r.equal("total", "entries")
	r.copiedOnce()
}

func TestTransactionSpooledDuringACopy(t *testing.T) {
	r := spooling(t, pgtest.Shared(t))
	r.pause()
	gate := r.gate(true)
	r.start()
	r.await()
	open, copied := gate.shut(), make(chan error)
	go func() { copied <- r.recopy("t") }()
	r.eventually("the copy is under way", gate.isReached)
	r.exec("INSERT INTO t SELECT i, i FROM generate_series(2, 3000) i")
	conn := r.begin("UPDATE t SET n = -n")
	open()
	must(t, <-copied)
	r.within(conn, "COMMIT")
	r.equal("t")
	r.awaitSpools(0)
	r.neverFaltered()
}

func TestStreamGoesOnWithoutItsSpool(t *testing.T) {
	r := spooling(t, pgtest.Shared(t))
	must(t, os.WriteFile(r.options.SpoolDir, nil, 0o600))
	r.exec(entries(2000) + count(2000))
	r.equal("total", "entries")
	r.awaitLog("cannot be spooled")
	r.copiedOnce()
}
