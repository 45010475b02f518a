package mysql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
)

func TestSchemaChanges(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		r := newRig(t, server, `CREATE TABLE t (id int PRIMARY KEY, a int, b varchar(10), e enum('x', 'y')); INSERT INTO t VALUES (1, 1, 'one', 'y'), (2, NULL, 'two', NULL);
			CREATE TABLE bag (a int, b int); INSERT INTO bag VALUES (1, 1), (1, 1), (1, 2);
			CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (10), PARTITION p1 VALUES LESS THAN (20));
			INSERT INTO parts VALUES (1), (11); CREATE TABLE spare (id int PRIMARY KEY); INSERT INTO spare VALUES (21)`).start()
		const kept, copied = false, true
		for i, c := range []struct {
			recopies bool
			sql      string
		}{
			{kept, "ALTER TABLE t ADD c INT NOT NULL DEFAULT 7 FIRST"},
			{kept, "ALTER TABLE t ALTER c SET DEFAULT 8, ADD INDEX (a, b), COMMENT = 'x, y'"},
			{kept, "/* tool */ ALTER TABLE `t` ADD (d decimal(5, 2) DEFAULT -1.5, `f g` varchar(5) DEFAULT 'é''s'), ADD h date DEFAULT '2020-02-29' AFTER id"},
			{kept, "ALTER TABLE t DROP h, ADD h int"},
			{kept, "ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a"},
			{kept, "ALTER TABLE t MODIFY b bigint AFTER h, CHANGE a words varchar(300), MODIFY e enum('x', 'y', 'z') DEFAULT 'z'"},
			{kept, "ALTER TABLE t MODIFY id bigint"},
			{kept, "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'; ALTER TABLE \"t\" ADD \"q\" varchar(5) DEFAULT 'a\\'; SET sql_mode = DEFAULT"},
			{kept, "SET NAMES latin1; ALTER TABLE t ADD `\xe9` varchar(5) DEFAULT '\xe9'; SET NAMES utf8mb4"},
			{kept, "USE mysql; ALTER TABLE " + r.database() + ".t DROP q; USE " + r.database()},
			{kept, "CREATE INDEX i ON t (d); DROP INDEX i ON t; OPTIMIZE TABLE t; ALTER TABLE t ENGINE = InnoDB; CREATE TABLE IF NOT EXISTS t (x int)"},
			{kept, "CREATE PROCEDURE p() BEGIN DROP TABLE t; END; CREATE VIEW v AS SELECT 1; CREATE TEMPORARY TABLE bag (x int); DROP TABLE bag"},
			{kept, "ALTER TABLE bag DROP b, ADD c int NOT NULL; DELETE FROM bag LIMIT 1"},
			{kept, "RENAME TABLE bag TO tmp, spare TO bag, tmp TO spare; ALTER TABLE spare RENAME TO sack; RENAME TABLE bag TO spare"},
			{kept, "CREATE TABLE made AS SELECT id, words FROM t; CREATE TABLE alike LIKE t"},
			{kept, "TRUNCATE made; INSERT INTO made VALUES (1, 'x'); DROP TABLE alike"},
			{kept, "ALTER TABLE parts ADD PARTITION (PARTITION p2 VALUES LESS THAN (30))"},
			{copied, "ALTER TABLE parts EXCHANGE PARTITION p2 WITH TABLE spare"},
			{copied, "ALTER TABLE parts TRUNCATE PARTITION p0"},
			{copied, "ALTER TABLE parts DROP PARTITION p0, p1"},
			{copied, "ALTER TABLE t MODIFY d decimal(5, 0); ALTER TABLE t MODIFY d decimal(5, 2)"},
			{copied, "ALTER TABLE t ADD undecided int DEFAULT 5 DEFAULT NULL"},
			{copied, "ALTER TABLE t ADD twice int AS (c * 2) STORED"},
			{copied, "ALTER TABLE t MODIFY e enum('z', 'y', 'x')"},
			{copied, "ALTER TABLE t CONVERT TO CHARACTER SET latin1"},
			{copied, "ALTER TABLE sack ADD id int AUTO_INCREMENT PRIMARY KEY"},
			{copied, "SET sql_log_bin = 0; ALTER TABLE t MODIFY h varchar(9); SET sql_log_bin = 1"},
		} {
			r.follows(c.recopies, c.sql, fmt.Sprintf("INSERT INTO t (id) VALUES (%d); UPDATE t SET c = c + 1 WHERE id %% 2 = 0", 10+i))
		}
		if r.mariadb() {
			r.follows(true, "ALTER TABLE t ADD later int DEFAULT 1, ALTER later SET DEFAULT 2")
		}
		r.refuses("TABLE alike", "42P01")
		r.write("DROP VIEW v")
		r.refuses("TABLE v", "42P01")
		r.write("CREATE OR REPLACE VIEW v AS SELECT 2")
		r.refuses("TABLE v", "view")
		r.verify(0)
		r.write("DROP DATABASE " + r.database())
		r.refuses("TABLE t", "42P01")
	})
}

// TestSwap does as gh-ost does. If the shadow table is replicated too, the swap costs nothing.
func TestSwap(t *testing.T) {
	t.Parallel()
	for _, tables := range []string{"*", "t"} {
		r := newRig(t, mysqltest.Shared(t, mysqltest.MySQL), "CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 1), (2, 2)")
		r.flags = []string{"--tables", tables}
		r.start().write("CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho MODIFY a varchar(9); INSERT INTO _t_gho SELECT id, concat(a, '!') FROM t")
		if tables == "*" {
			r.equal()
		}
		const copies = "copy finished"
		before := strings.Count(r.process.Output(), copies)
		r.write("RENAME /* gh-ost */ TABLE t TO _t_del, _t_gho TO t; UPDATE t SET a = 'new' WHERE id = 1; DROP TABLE _t_del")
		pgtest.Exec(t, pgtest.Connect(t, r.process.URL), "TABLE t")
		if r.equal("t"); tables == "*" && strings.Count(r.process.Output(), copies) > before {
			t.Error("the shadow was copied again")
		}
	}
}

// TestDrawnMigrations lets DDL pile up, so that the source's catalog is far ahead of the stream.
func TestDrawnMigrations(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		random := rand.New(rand.NewPCG(*seed, 3))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		table, name := func() string { return pick("t", "u", "v") }, func() string { return pick("a", "b", "c") }
		definition := func() string {
			return pick("int", "bigint DEFAULT 5", "int NOT NULL DEFAULT 6", "varchar(20) DEFAULT '7'", "decimal(12, 1)") + pick("", "", " FIRST", " AFTER id")
		}
		r := newRig(t, server, "CREATE TABLE t (id int PRIMARY KEY, a int); CREATE TABLE u (id int, b int)").start()
		for round := range *rounds {
			if round%3 == 1 {
				r.stop()
			}
			for range 40 {
				_ = mysqltest.Try(r.source, pick( // many do not apply
					"ALTER TABLE "+table()+" ADD "+name()+" "+definition(), "ALTER TABLE "+table()+" DROP "+name(),
					"ALTER TABLE "+table()+" CHANGE "+name()+" "+name()+" "+definition(), "ALTER TABLE "+table()+" RENAME COLUMN "+name()+" TO "+name(),
					"CREATE TABLE "+table()+" (id int PRIMARY KEY, a int)", pick("DROP TABLE ", "TRUNCATE ", "ANALYZE TABLE ")+table(),
					"RENAME TABLE "+table()+" TO "+table(), "RENAME TABLE t TO w, u TO t, w TO u"))
				_ = mysqltest.Try(r.source, fmt.Sprintf("REPLACE INTO %s (id) VALUES (%d), (%d); UPDATE %[1]s SET %[4]s = id WHERE id %% 3 = 0",
					table(), random.IntN(30), random.IntN(30), name()))
			}
			if round%3 == 1 {
				r.start()
			}
			r.equal()
		}
	})
}

func TestCaselessTableNames(t *testing.T) {
	t.Parallel()
	r := newRig(t, mysqltest.Start(t, mysqltest.MariaDB, "lower-case-table-names=1"), "CREATE TABLE Mixed (id int PRIMARY KEY); INSERT INTO MIXED VALUES (1)").start()
	r.follows(false, "ALTER TABLE "+strings.ToUpper(r.database())+".MIXED ADD a int DEFAULT 3; TRUNCATE miXed; INSERT INTO Mixed (id) VALUES (2)")
}
