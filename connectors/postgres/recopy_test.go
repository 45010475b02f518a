package postgres

import (
	"fmt"
	"strings"
	"testing"
	"time"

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
			if name == "plain" && !r.source.unmended && pgtest.Value[int](t, r.conn, sender, r.attachment.Name) != before {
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
	r.exec("CREATE TABLE fresh (id int PRIMARY KEY); INSERT INTO fresh VALUES (0)", "UPDATE t SET n = 2")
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

// Partition managers make empty tables ahead of time, while a bulk job may be running.
func TestEmptyTableNeedsNoSlotAndWaitsForNoTransaction(t *testing.T) {
	r := follow(t, "CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE other (n int)")
	job := pgtest.Connect(t, r.url)
	pgtest.Exec(t, job, "BEGIN; INSERT INTO other VALUES (1)")
	r.exec("CREATE TABLE leaf PARTITION OF parted DEFAULT")
	r.await()
	r.exec("INSERT INTO parted VALUES (1)")
	pgtest.Exec(t, job, "INSERT INTO parted VALUES (2)")
	r.equal("leaf")
	pgtest.Exec(t, job, "COMMIT")
	r.equal("leaf")
}

func TestEmptyTableDoesNotWaitForCopiesThatWait(t *testing.T) {
	r := follow(t, "CREATE TABLE other (n int)")
	job := pgtest.Connect(t, r.url)
	pgtest.Exec(t, job, "BEGIN; INSERT INTO other VALUES (1)")
	for i := 1; i <= 3; i++ {
		r.exec(fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY); INSERT INTO t%[1]d VALUES (1)", i))
		must(t, r.follower.Await(patience(t)))
		r.eventually("the copies wait", func() bool {
			return r.is(fmt.Sprintf("count(*) = %d FROM pg_replication_slots WHERE database = current_database() AND temporary", min(i, 2)))
		})
	}
	r.exec("CREATE TABLE empty (id int PRIMARY KEY)")
	must(t, r.follower.Await(patience(t)))
	must(t, r.follower.AwaitTable(patience(t), r.table("empty").ID))
	r.exec("INSERT INTO empty VALUES (1)")
	pgtest.Exec(t, job, "COMMIT")
	r.equal("t1", "t2", "t3", "empty")
}

func TestFirstRowsOfANewTableRaceItsPublication(t *testing.T) {
	r := follow(t, oneTable)
	for i := range 20 {
		name := fmt.Sprint("t", i)
		r.exec("CREATE TABLE " + name + " (id serial PRIMARY KEY)")
		must(t, r.follower.Await(patience(t)))
		time.Sleep(time.Duration(i) * 2 * time.Millisecond)
		for range 10 {
			r.exec("INSERT INTO " + name + " DEFAULT VALUES")
		}
		r.equal(name)
	}
}

// Before the releases of May 2025, such a transaction has the running stream leave the table out for good.
func TestTableIsPublishedWhileATransactionWritesToIt(t *testing.T) {
	r := newRig(t, oneTable+"CREATE TABLE busy (id int PRIMARY KEY); CREATE PUBLICATION given FOR TABLE t")
	r.open().Close()
	r.attachment.Publication, r.unmended = "given", true
	r.start()
	r.await()
	const sender = "SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1"
	before, writer := pgtest.Value[int](t, r.conn, sender, r.attachment.Name), pgtest.Connect(t, r.url)
	pgtest.Exec(t, writer, "BEGIN; INSERT INTO busy VALUES (1)")
	r.exec("ALTER PUBLICATION given ADD TABLE busy")
	pgtest.Exec(t, writer, "COMMIT")
	r.equal("busy")
	r.exec("INSERT INTO busy VALUES (2)")
	if r.equal("busy"); pgtest.Value[int](t, r.conn, sender, r.attachment.Name) == before {
		t.Error("the stream did not reconnect")
	}
}

// The migration comes to want one table while the replica has long been waiting for the other.
func TestPublishingNeverDeadlocksAMigration(t *testing.T) {
	r := follow(t, oneTable)
	r.pause()
	r.exec("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
	migration := pgtest.Connect(t, r.url)
	pgtest.Exec(t, migration, "BEGIN; SET LOCAL deadlock_timeout = '50ms'; ALTER TABLE b ADD n int")
	r.start()
	r.eventually("the replica waits for the table", func() bool {
		return r.is(`EXISTS (SELECT FROM pg_locks WHERE relation = 'b'::regclass AND mode = 'ShareUpdateExclusiveLock'
			AND waitstart < clock_timestamp() - interval '1.1s')`)
	})
	pgtest.Exec(t, migration, "ALTER TABLE a ADD n int; COMMIT")
	r.equal("a", "b")
}

// Every session of the database would queue behind a VACUUM FULL that waited for the copy.
func TestCopyKeepsNoLockOnTheCatalog(t *testing.T) {
	r := newRig(t, oneTable)
	gate := r.gate(true)
	open := gate.shut()
	r.start()
	r.eventually("the copy is under way", gate.isReached)
	r.exec("SET lock_timeout = '30s'", "VACUUM FULL pg_inherits")
	open()
	r.equal("t")
}
