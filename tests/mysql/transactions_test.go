package mysql

import (
	"fmt"
	"strings"
	"testing"

	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

const plain = "CREATE TABLE t (id int PRIMARY KEY, v varchar(200)); INSERT INTO t VALUES (0, 'zero');"

func TestXA(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		r := newRig(t, server, plain)
		prepare := func(id int) (end func(how string)) {
			conn, xid := mysqltest.Connect(t, r.admin), fmt.Sprintf("'x%d', 'It''s', 7", id)
			mysqltest.Exec(t, conn, fmt.Sprintf("XA START %s; INSERT INTO t VALUES (%d, 'xa'); XA END %[1]s; XA PREPARE %[1]s", xid, id))
			return func(how string) { mysqltest.Exec(t, conn, "XA "+how+" "+xid) }
		}
		beforeCopy := prepare(1)
		r.write("FLUSH BINARY LOGS")
		r.start()
		undone, done, beforeKill := prepare(2), prepare(3), prepare(4)
		r.follows(false, "XA START 'one'; INSERT INTO t VALUES (5, 'one phase'); XA END 'one'; XA COMMIT 'one' ONE PHASE")
		undone("ROLLBACK")
		done("COMMIT")
		r.follows(false, "UPDATE t SET v = 'later' WHERE id = 3")
		pgtest.Exec(t, r.replica, "CALL pilaster.moveout()")
		harness.Check(t, r.process.Kill())
		beforeKill("COMMIT")
		r.start()
		beforeCopy("COMMIT")
		if r.equal("t") != 5 || strings.Contains(r.process.Output(), "again") {
			t.Error("rows are missing, or the table was copied again")
		}
	})
}

func TestWhatSessionsCanLog(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		r := newRig(t, mysqltest.Start(t, server.Flavor, "loose-gtid-mode=OFF", "loose-enforce-gtid-consistency=OFF"), plain+
			"CREATE TABLE loose (n int) ENGINE = MyISAM; CREATE TABLE docs (id int PRIMARY KEY, j json); INSERT INTO docs VALUES (1, '{\"a\": \"some long text\", \"b\": 1}')").start()
		r.refuses("TABLE loose", "MyISAM", "ENGINE = InnoDB")
		r.follows(false, "BEGIN; INSERT INTO t VALUES (1, 'a'); SAVEPOINT `a b`; INSERT INTO t VALUES (2, 'b'); SAVEPOINT c; INSERT INTO loose VALUES (1);"+
			"INSERT INTO t VALUES (3, 'c'); ROLLBACK TO `A B`; INSERT INTO t VALUES (4, 'd'); COMMIT")
		r.follows(false, "BEGIN; SAVEPOINT s; DELETE FROM t; INSERT INTO loose VALUES (1); ROLLBACK TO s; INSERT INTO t VALUES (5, 'e'); COMMIT")
		r.follows(false, "BEGIN; DELETE FROM t; INSERT INTO loose VALUES (1); CREATE TEMPORARY TABLE x (n int); ROLLBACK; DROP TABLE x")
		r.follows(false, "SET GLOBAL binlog_checksum = NONE; UPDATE t SET v = 'unchecked'; SET GLOBAL binlog_checksum = CRC32; UPDATE t SET v = 'checked'")
		if r.mariadb() {
			r.follows(false, "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10; UPDATE t SET v = repeat('z', 200); ALTER TABLE t ADD w int DEFAULT 1")
			r.follows(false, "SET binlog_alter_two_phase = ON; ALTER TABLE t DROP w, ADD w int DEFAULT 2; SET gtid_domain_id = 5; UPDATE t SET w = 3 LIMIT 1")
		} else {
			r.follows(false, "SET binlog_transaction_compression = ON, binlog_rows_query_log_events = ON; UPDATE t SET v = repeat('z', 200); DELETE FROM t LIMIT 1")
			r.follows(true, "SET binlog_row_value_options = PARTIAL_JSON; UPDATE docs SET j = JSON_SET(j, '$.b', 2); SET binlog_row_value_options = ''")
		}
		r.follows(false, "SET GLOBAL binlog_row_metadata = FULL; CREATE TABLE faces (e enum('a', '🙁'), s set('😀', 'b'))")
		r.follows(false, "INSERT INTO faces VALUES (2, 3); UPDATE t SET v = 'named'")
		r.follows(true, "SET binlog_row_image = MINIMAL; UPDATE t SET v = 'minimal'; SET binlog_row_image = FULL")
		r.follows(true, "SET binlog_format = STATEMENT; UPDATE t SET v = 'statement'; SET binlog_format = ROW")

		r.write("SET sql_log_bin = 0; UPDATE t SET v = 'unlogged' WHERE id = 5; INSERT INTO t (id) VALUES (77); SET sql_log_bin = 1")
		harness.Says(t, r.verify(3), "(5)", "(77)")
		r.verify(0, "--repair")
		r.equal()
	})
}

// TestKillWithinALargeTransaction has one that is spooled, cut back in its file, and applied in several batches.
func TestKillWithinALargeTransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t, mysqltest.Start(t, mysqltest.MariaDB), plain+"CREATE TABLE loose (n int) ENGINE = MyISAM; CREATE TABLE big (v longblob)").start()
	insert := func(from int) string {
		return fmt.Sprintf("INSERT INTO t SELECT %d + n, repeat('x', 150) FROM %s", from, numbers)
	}
	r.write("SET GLOBAL max_allowed_packet = 1 << 26", "BEGIN", insert(1), insert(100_001), "SAVEPOINT s", insert(200_001), "INSERT INTO loose VALUES (1)", "ROLLBACK TO s", insert(300_001), "COMMIT")
	for range 2 {
		conn := pgtest.Connect(t, r.process.URL)
		dead := pgtest.Value[int](t, conn, "SELECT sum(stored_bytes + delta_bytes)::int8 FROM pilaster.tables")
		harness.Check(t, r.process.Await(harness.Patience(t), "a part of the transaction", func() bool {
			rows := pgtest.Value[int](t, conn, "SELECT count(*) FROM t")
			if rows != 1 && rows != 300_001 {
				t.Fatalf("a reader saw %d rows", rows)
			}
			return rows > 1 || pgtest.Value[int](t, conn, "SELECT sum(stored_bytes + delta_bytes)::int8 FROM pilaster.tables") > dead
		}))
		harness.Check(t, r.process.Kill())
		r.start()
	}
	mysqltest.Exec(t, mysqltest.Connect(t, r.admin), "INSERT INTO big VALUES (repeat('y', 17 << 20))") // more than a packet holds
	r.same("SELECT count(*), sum(id), (SELECT md5(v) FROM big) FROM t")
	if r.verify(0); strings.Contains(r.process.Output(), "again") {
		t.Error("a table was copied again")
	}
}
