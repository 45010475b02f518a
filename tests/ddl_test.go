package tests

import (
	"fmt"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

// migration is what is done to a schema of its own, whose name stands for @. Each step is a transaction.
type migration struct {
	name   string
	copies bool // some table's rows must be read from the source again
	steps  []string
}

const migratedSchema = `
	CREATE SCHEMA @; SET search_path = @;
	CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, m mood);
	CREATE TABLE t (id int PRIMARY KEY, code int NOT NULL UNIQUE, label varchar(10), price numeric(6, 2), m mood, ms mood[], p pair, n int);
	INSERT INTO t SELECT i, i, i, i, 'sad', '{glad}', (i, 'sad')::pair, i FROM generate_series(1, 50) i;
	CREATE TABLE bag (a int, b text, c int); ALTER TABLE bag REPLICA IDENTITY FULL;
	INSERT INTO bag SELECT i % 3, i % 2, i % 5 FROM generate_series(1, 50) i;
	CREATE TABLE whole (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF whole FOR VALUES FROM (0) TO (10); CREATE TABLE mid PARTITION OF whole FOR VALUES FROM (10) TO (20);
	CREATE TABLE loose (n int, id int PRIMARY KEY); INSERT INTO loose VALUES (1, 25);
	INSERT INTO whole SELECT i, i FROM generate_series(1, 19) i`

const touch = "UPDATE t SET code = code + 100 WHERE id % 7 = 0"

var migrations = []migration{
	{"nullable column", false, []string{touch, "ALTER TABLE t ADD x text", touch, "UPDATE t SET x = 'new' WHERE id < 4"}},
	{"constant defaults", false, []string{touch, `ALTER TABLE t ADD i int NOT NULL DEFAULT 7, ADD s text DEFAULT 'a "b", {c}', ADD e text DEFAULT '',
		ADD d numeric DEFAULT 1.50, ADD nan numeric DEFAULT 'NaN', ADD f float8 DEFAULT '-0', ADD at timestamptz DEFAULT now(), ADD b bool DEFAULT true,
		ADD list int[] DEFAULT '{{1,NULL},{3,4}}', ADD j jsonb DEFAULT '{"a": [1]}', ADD u uuid DEFAULT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
		ADD raw bytea DEFAULT '\x00ff', ADD c char(4) DEFAULT 'x', ADD span interval DEFAULT '1 day', ADD feeling mood DEFAULT 'glad'`, touch}},
	{"default changed afterwards", false, []string{"ALTER TABLE t ADD x int DEFAULT 7; ALTER TABLE t ALTER x SET DEFAULT 8", "INSERT INTO t (id, code) VALUES (0, 0)"}},
	{"column filled in its transaction", false, []string{touch + "; ALTER TABLE t ADD x int; UPDATE t SET x = id; ALTER TABLE t ALTER x SET NOT NULL"}},
	{"dropped column", false, []string{touch, "ALTER TABLE t DROP label", touch}},
	{"dropped and added", false, []string{touch, "ALTER TABLE t DROP n", touch, "ALTER TABLE t ADD n text DEFAULT 'other'", touch}},
	{"column that came and went", false, []string{"ALTER TABLE t ADD x int DEFAULT 1", touch, "ALTER TABLE t DROP x", touch}},
	{"swapped names", false, []string{touch, "ALTER TABLE t RENAME n TO x", touch, "ALTER TABLE t RENAME id TO n; ALTER TABLE t RENAME x TO id", touch}},
	{"wider types", false, []string{touch, "ALTER TABLE t ALTER label TYPE varchar(20), ALTER price TYPE numeric(12, 2)",
		"UPDATE t SET label = repeat('x', 20), price = 1e9 WHERE id = 1", "ALTER TABLE t ALTER label TYPE text", touch}},
	{"collation", false, []string{`ALTER TABLE t ALTER label TYPE varchar(10) COLLATE "C"`, touch}},
	{"enum label", false, []string{"ALTER TYPE mood ADD VALUE 'low' BEFORE 'sad'", "UPDATE t SET m = 'low', ms = '{low}', p = (1, 'low') WHERE id = 1"}},
	{"two enum labels", false, []string{touch, "ALTER TYPE mood ADD VALUE 'low'; ALTER TYPE mood ADD VALUE 'high'", touch}},
	{"columns of new types", false, []string{`CREATE TYPE size AS ENUM ('big', 'small'); CREATE TYPE duo AS (a int, b int);
		ALTER TABLE t ADD s size DEFAULT 'big', ADD d duo; UPDATE t SET d = (1, 2)`, "ALTER TABLE t ALTER s SET NOT NULL", touch}},
	{"upkeep", false, []string{"CREATE INDEX ON t (n)", "CREATE UNIQUE INDEX CONCURRENTLY ON t (label)", "VACUUM t", "ANALYZE t", touch,
		"GRANT SELECT ON t TO PUBLIC", "REINDEX TABLE CONCURRENTLY t", "VACUUM FULL t", touch}},
	{"constraints", false, []string{"ALTER TABLE t ALTER code DROP NOT NULL, DROP CONSTRAINT t_code_key, ALTER n SET NOT NULL", "UPDATE t SET code = NULL WHERE id < 5"}},
	{"rebuilt key", false, []string{touch, "CREATE UNIQUE INDEX i ON t (id); ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY USING INDEX i", touch}},
	{"full identity", false, []string{"ALTER TABLE t REPLICA IDENTITY FULL", touch}},
	{"swapped tables", false, []string{"ALTER TABLE t RENAME TO x; ALTER TABLE bag RENAME TO t; ALTER TABLE x RENAME TO bag", "DELETE FROM t WHERE a = 1"}},
	{"other schema", false, []string{"CREATE SCHEMA @_2; ALTER TABLE t SET SCHEMA @_2", "DELETE FROM @_2.t WHERE id = 1", "ALTER SCHEMA @_2 RENAME TO @_3"}},
	{"keyless columns", false, []string{"DELETE FROM bag WHERE c = 0", "ALTER TABLE bag ADD d date DEFAULT '2020-01-01'", "UPDATE bag SET d = NULL WHERE c = 1",
		"ALTER TABLE bag DROP b", "DELETE FROM bag WHERE ctid IN (SELECT min(ctid) FROM bag GROUP BY a, c)"}},
	{"partitioned column", false, []string{"ALTER TABLE whole ADD x int DEFAULT 3, DROP n"}},
	{"attach and detach", false, []string{"ALTER TABLE whole DETACH PARTITION low CONCURRENTLY", "ALTER TABLE whole ATTACH PARTITION loose DEFAULT", "DROP TABLE mid"}},
	{"inheritance", false, []string{"ALTER TABLE t INHERIT loose", touch}},

	{"volatile default", true, []string{"ALTER TABLE t ADD x float8 DEFAULT random()", touch}},
	{"generated column", true, []string{"ALTER TABLE t ADD x bigint GENERATED ALWAYS AS IDENTITY"}},
	{"other type", true, []string{touch, "ALTER TABLE t ALTER id TYPE bigint, ALTER n TYPE text", touch}},
	{"same type with other values", true, []string{"ALTER TABLE t ALTER n TYPE int USING n * 100", touch}},
	{"type there and back", true, []string{"ALTER TABLE t ALTER price TYPE numeric(6, 0); ALTER TABLE t ALTER price TYPE numeric(6, 2)"}},
	{"default erased by a rewrite", true, []string{"ALTER TABLE t ADD x int DEFAULT 7; ALTER TABLE t ALTER x SET DEFAULT 8; CLUSTER t USING t_pkey"}},
	{"replaced column", true, []string{"UPDATE t SET n = 0 WHERE id < 9; ALTER TABLE t DROP n, ADD n int; " + touch}},
	{"other key", true, []string{"ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (n, id)", touch}},
	{"other identity", true, []string{"ALTER TABLE t REPLICA IDENTITY USING INDEX t_code_key", touch}},
	{"renamed label", true, []string{"ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'"}},
	{"label renamed and back", true, []string{"ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'; " + touch + "; ALTER TYPE mood RENAME VALUE 'blue' TO 'sad'"}},
	{"new label renamed", true, []string{"ALTER TYPE mood ADD VALUE 'x'", "UPDATE t SET ms = '{x}' WHERE id = 1; ALTER TYPE mood RENAME VALUE 'x' TO 'y'"}},
	{"wider composite", true, []string{"ALTER TYPE pair ADD ATTRIBUTE c int"}},
	{"composite changed under a new column", true, []string{"CREATE TYPE duo AS (a int, b int); ALTER TABLE t ADD d duo", "UPDATE t SET d = (1, 2)",
		"ALTER TYPE duo DROP ATTRIBUTE b, ADD ATTRIBUTE c int"}},
	{"composite widened under a new column", true, []string{"CREATE TYPE duo AS (a int, b int); ALTER TABLE t ADD d duo", "UPDATE t SET d = (1, 2)",
		"ALTER TYPE duo ADD ATTRIBUTE c int"}},
	{"label replaced under a new column", true, []string{"CREATE TYPE size AS ENUM ('big'); ALTER TABLE t ADD s size", "UPDATE t SET s = 'big'",
		"ALTER TYPE size RENAME VALUE 'big' TO 'was big'; ALTER TYPE size ADD VALUE 'big'"}},
	{"composite changed under a column that is altered again", true, []string{"CREATE TYPE duo AS (a int, b int); ALTER TABLE t ADD d duo",
		"UPDATE t SET d = (1, 2)", "ALTER TYPE duo DROP ATTRIBUTE b, ADD ATTRIBUTE c int", "ALTER TABLE t ALTER d SET NOT NULL"}},
	{"label replaced under a column that is altered again", true, []string{"CREATE TYPE size AS ENUM ('big'); ALTER TABLE t ADD s size",
		"UPDATE t SET s = 'big'", "ALTER TYPE size RENAME VALUE 'big' TO 'was big'; ALTER TYPE size ADD VALUE 'big'", "ALTER TABLE t RENAME s TO z"}},
	{"composite made, used and changed at once", true, []string{`CREATE TYPE duo AS (a int, b int); ALTER TABLE t ADD d duo[];
		UPDATE t SET d = ARRAY[(1, 2)::duo]; ALTER TYPE duo DROP ATTRIBUTE b, ADD ATTRIBUTE c int`}},
	{"new label replaced", true, []string{`ALTER TYPE mood ADD VALUE 'a"x'`, `UPDATE t SET ms = ARRAY['a"x'::mood] WHERE id = 1`,
		`ALTER TYPE mood RENAME VALUE 'a"x' TO 'y'; ALTER TYPE mood ADD VALUE 'a"x'`}},
	{"out of the publication for a while", true, []string{`DO $$ DECLARE name text := (SELECT pubname FROM pg_publication); BEGIN
		EXECUTE format('ALTER PUBLICATION %I DROP TABLE t', name); DELETE FROM t WHERE id < 9; EXECUTE format('ALTER PUBLICATION %I ADD TABLE t', name); END $$`}},
	{"key lost and found", true, []string{"ALTER TABLE t DROP CONSTRAINT t_pkey; INSERT INTO t (id, code) VALUES (1, 0); ALTER TABLE t REPLICA IDENTITY FULL", touch}},
	{"duplicates while the key was gone", true, []string{`ALTER TABLE t REPLICA IDENTITY FULL, DROP CONSTRAINT t_pkey;
		INSERT INTO t (id, code) VALUES (1, -1), (2, -2); DELETE FROM t WHERE code IN (1, -2); ALTER TABLE t ADD PRIMARY KEY (id), REPLICA IDENTITY DEFAULT`}},
	{"new tables", true, []string{"CREATE SCHEMA @_2; CREATE TABLE @_2.fresh (id int PRIMARY KEY); INSERT INTO @_2.fresh VALUES (1)", "INSERT INTO @_2.fresh VALUES (2)"}},
	{"table made anew", true, []string{"CREATE TABLE x (LIKE t INCLUDING ALL); INSERT INTO x SELECT * FROM t WHERE id < 9; DROP TABLE t; ALTER TABLE x RENAME TO t", touch}},
	{"new partition", true, []string{"CREATE TABLE high PARTITION OF whole DEFAULT", "UPDATE whole SET id = id + 100 WHERE id % 2 = 0"}},
	{"new heir", true, []string{"CREATE TABLE heir (x int, PRIMARY KEY (id)) INHERITS (loose); INSERT INTO heir VALUES (1, 2, 3)"}},
}

func schemaOf(i int) string { return fmt.Sprint("s", i) }

func migratedPair(t *testing.T) *harness.Pair {
	var setup []string
	for i := range migrations {
		setup = append(setup, strings.ReplaceAll(migratedSchema, "@", schemaOf(i)))
	}
	return harness.NewPair(t, strings.Join(setup, ";"))
}

func migrate(t *testing.T, pair *harness.Pair, i int, afterEach func()) {
	t.Helper()
	pair.Write(t, "SET search_path = "+schemaOf(i))
	for _, step := range migrations[i].steps {
		pair.Write(t, strings.ReplaceAll(step, "@", schemaOf(i)))
		afterEach()
	}
	pair.Write(t, "RESET search_path")
}

func compareSchema(t *testing.T, pair *harness.Pair, i int) {
	t.Helper()
	for _, table := range pair.Tables(t) {
		if strings.HasPrefix(table, schemaOf(i)+".") || strings.HasPrefix(table, schemaOf(i)+"_") {
			pair.Compare(t, "SELECT * FROM "+table)
		}
	}
}

func copies(pair *harness.Pair) int { return strings.Count(pair.Process.Output(), "copy finished") }

func TestMigrationsAreFollowed(t *testing.T) {
	pair := migratedPair(t)
	for i, m := range migrations {
		t.Run(m.name, func(t *testing.T) {
			before := copies(pair)
			migrate(t, pair, i, func() {
				if i%2 == 0 { // the others run ahead of the replica
					pgtest.Exec(t, pair.Replica, "SELECT 1")
				}
			})
			if compareSchema(t, pair, i); !m.copies && copies(pair) > before {
				t.Error("rows were copied")
			}
		})
	}
	pair.Call(t, "moveout")
	harness.Check(t, pair.Process.Kill())
	pair.Start(t)
	pair.CompareTables(t)
	pair.Call(t, "mergeout")
	pair.CompareTables(t)
}

func TestMigrationsMadeWhileTheReplicaIsDownAreFollowed(t *testing.T) {
	pair := migratedPair(t)
	harness.Check(t, pair.Process.Kill())
	for i := range migrations {
		migrate(t, pair, i, func() {})
	}
	pair.Start(t)
	for i, m := range migrations {
		t.Run(m.name, func(t *testing.T) {
			if compareSchema(t, pair, i); !m.copies && strings.Contains(pair.Process.Output(), `again" database=`+pair.Source.Config().Database+" table="+schemaOf(i)+".") {
				t.Error("rows were copied")
			}
		})
	}
}
