package postgres

import (
	"strings"
	"testing"

	"pilaster/internal/catalog"
	"pilaster/internal/pgtest"
)

func TestOtherTablesStreamWhileOneIsCopiedAgain(t *testing.T) {
	for name, during := range map[string]string{
		"plain":     "",
		"truncated": "LOCK total; TRUNCATE entries; UPDATE total SET n = 0",
		"altered":   "ALTER TABLE entries ADD extra int DEFAULT 7",
		"large":     "LOCK total; INSERT INTO entries SELECT i FROM generate_series(1, 150000) i; UPDATE total SET n = n + 150000",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, ledger+entry)
			gate := r.gate(true)
			r.start()
			r.await()
			if name != "large" { // the audit reads every row at every commit
				r.auditLedger()
			}
			stop := r.keepWriting("UPDATE total SET n = n + 1; INSERT INTO entries VALUES ('x')")
			open := gate.shut()
			r.exec("ALTER TABLE entries ALTER note TYPE text USING note || '!'")
			r.eventually("the copy is under way", gate.isReached)

			r.awaitWrites()
			const sender = "SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1"
			before := pgtest.Value[int](t, r.conn, sender, r.attachment.Name)
			written := pgtest.Value[int](t, r.conn, "SELECT n FROM total")
			must(t, r.follower.Await(patience(t)))
			if got := atoi(t, r.sink.Rows("public.total")[0][1]); got < written || r.table("entries").State != catalog.Copying || r.follower.Ready() != nil {
				t.Errorf("during the copy, the total is %d of %d, and readiness is %v", got, written, r.follower.Ready())
			}
			open()
			r.exec(during)
			r.await()
			r.awaitWrites()
			stop()
			r.equal("total", "entries")
			if name == "plain" && pgtest.Value[int](t, r.conn, sender, r.attachment.Name) != before {
				t.Error("the stream reconnected")
			}
			r.eventually("the copy's slot is gone", func() bool { return !r.isReadingInBulk() })
		})
	}
}

func TestSmallTableDoesNotWaitForAnothersCopy(t *testing.T) {
	r := newRig(t, oneTable)
	gate := r.gate(true)
	r.start()
	r.await()
	open := gate.shut()
	r.exec("ALTER TABLE t ALTER n TYPE bigint")
	r.eventually("the copy is under way", gate.isReached)
	r.exec("CREATE TABLE empty (id int PRIMARY KEY)")
	must(t, r.follower.Await(patience(t)))
	must(t, r.follower.AwaitTable(patience(t), r.table("empty").ID))
	open()
	r.equal("t", "empty")
}

func TestFirstCopyResumesTableByTable(t *testing.T) {
	r := newRig(t, ledger+entry+"; CREATE TABLE empty (id int PRIMARY KEY)")
	gate := r.gate(true)
	open := gate.shut()
	r.start()
	r.eventually("a table is committed", func() bool {
		table := r.sink.Catalog().Lookup("public", "empty")
		return table != nil && table.Readable()
	})
	r.pause()
	r.sink = r.sink.Crash()
	open()
	r.exec(entry, "INSERT INTO empty VALUES (1)")
	r.auditLedger()
	r.start()
	r.equal("empty", "total", "entries")
	if log := r.log.String(); !strings.Contains(log, `"copy finished" tables=2 `) || r.copies() != 1 {
		t.Error("more was copied than the tables that had not been")
	}
}

func TestCopyThatKeepsFailingSaysWhyAndGoesOn(t *testing.T) {
	r := rigOn(t, pgtest.Start(t, "max_replication_slots=2"), oneTable)
	r.start()
	r.await()
	r.exec("SELECT pg_create_physical_replication_slot('other')", "ALTER TABLE t ALTER n TYPE bigint")
	must(t, r.follower.Await(patience(t)))
	if err := r.follower.AwaitTable(patience(t), r.table("t").ID); err == nil || !strings.Contains(err.Error(), "no replication slot is free") {
		t.Errorf("waiting for the table gave %v", err)
	}
	r.eventually("the table has a remedy", func() bool { return strings.Contains(r.table("t").Remedy, "max_replication_slots") })
	r.exec("SELECT pg_drop_replication_slot('other')")
	r.eventually("the table is back", func() bool { return r.table("t").Readable() })
	r.equal("t")
}

func TestCopyNamesTheTransactionThatItWaitsFor(t *testing.T) {
	r := follow(t, oneTable+"CREATE TABLE other (n int)")
	open := pgtest.Connect(t, r.url)
	pgtest.Exec(t, open, "BEGIN; INSERT INTO other VALUES (1)")
	r.exec("CREATE TABLE fresh (id int PRIMARY KEY)", "UPDATE t SET n = 2")
	r.awaitLog("pids=[" + pgtest.Value[string](t, open, "SELECT pg_backend_pid()::text"))
	r.exec("INSERT INTO fresh VALUES (1)", "ALTER TABLE fresh ADD n int") // neither waits
	pgtest.Exec(t, open, "COMMIT")
	r.equal("t", "fresh")
}

func TestTablesComeAndAreCopiedAgainUnderLoad(t *testing.T) {
	r := follow(t, ledger)
	stop := r.keepWriting("UPDATE total SET n = n + 1; INSERT INTO entries SELECT random() FROM generate_series(1, 20)")
	for _, name := range []string{"entries", "total", "entries", "total"} {
		must(t, r.recopy(name))
	}
	r.exec("CREATE TABLE textual (id int PRIMARY KEY, address inet)") // the stream was in binary so far
	r.await()
	r.exec("INSERT INTO textual VALUES (1, '10.0.0.1')")
	stop()
	r.equal("total", "entries", "textual")
	if n := r.copies(); n != 6 {
		t.Errorf("there were %d copies, want 6", n)
	}
}
