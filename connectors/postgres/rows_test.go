package postgres

import (
	"slices"
	"testing"

	"pilaster/internal/pgtest"
)

const largeValue = "repeat(md5(random()::text), 400)"

func TestUpdatesKeepValuesStoredOutOfLine(t *testing.T) {
	r := follow(t, `
		CREATE TABLE keyed (id int PRIMARY KEY, n int, body text);
		ALTER TABLE keyed ALTER body SET STORAGE EXTERNAL;
		CREATE TABLE whole (LIKE keyed INCLUDING STORAGE);
		ALTER TABLE whole REPLICA IDENTITY FULL;
		CREATE TABLE long_key (id text PRIMARY KEY, n int);
		ALTER TABLE long_key ALTER id SET STORAGE EXTERNAL;
		INSERT INTO keyed SELECT i, 0, `+largeValue+` FROM generate_series(1, 3) i;
		INSERT INTO whole TABLE keyed;
		INSERT INTO long_key VALUES (repeat('k', 2500), 0)`)
	for _, table := range []string{"keyed", "whole"} {
		r.exec("UPDATE "+table+" SET n = 1", "UPDATE "+table+" SET id = 12 WHERE id = 2",
			"INSERT INTO "+table+" VALUES (4, 0, "+largeValue+"); UPDATE "+table+" SET id = id + 100; UPDATE "+table+" SET n = NULL",
			"UPDATE "+table+" SET body = NULL WHERE id = 101")
	}
	r.exec("UPDATE long_key SET n = 1")
	r.equal("keyed", "whole", "long_key")
}

func TestRowsAreNamedByTheReplicaIdentity(t *testing.T) {
	r := follow(t, `
		CREATE TABLE indexed (id int PRIMARY KEY, b int NOT NULL, a text NOT NULL, n int);
		CREATE UNIQUE INDEX indexed_code ON indexed (a, b) INCLUDE (n);
		ALTER TABLE indexed REPLICA IDENTITY USING INDEX indexed_code;
		CREATE TABLE whole (LIKE indexed INCLUDING ALL);
		ALTER TABLE whole REPLICA IDENTITY FULL;
		INSERT INTO indexed SELECT i, i, i, i FROM generate_series(1, 6) i;
		INSERT INTO whole TABLE indexed`)
	for table, want := range map[string][]int{"indexed": {2, 1}, "whole": {0}} {
		if key := r.table(table).Key; !slices.Equal(key, want) {
			t.Errorf("the key of %s is %v, want %v", table, key, want)
		}
		r.exec("UPDATE "+table+" SET id = id + 10 WHERE b < 3", "UPDATE "+table+" SET a = 'x', n = NULL WHERE b IN (2, 4)",
			"DELETE FROM "+table+" WHERE b IN (1, 4)")
	}
	r.exec("ALTER TABLE whole REPLICA IDENTITY DEFAULT", "UPDATE whole SET id = -id")
	r.equal("indexed", "whole")
}

func TestKeylessTablesAreMultisets(t *testing.T) {
	r := follow(t, `
		CREATE TABLE bag (n int, f float8, d numeric);
		CREATE TABLE late (id int PRIMARY KEY DEFERRABLE);
		ALTER TABLE bag REPLICA IDENTITY FULL;
		ALTER TABLE late REPLICA IDENTITY FULL;
		INSERT INTO bag SELECT n, f, d FROM generate_series(1, 3), (VALUES (NULL::int, 'NaN'::float8, 'NaN'::numeric), (1, '-0', 1.0), (1, 0, 1.00)) v (n, f, d);
		INSERT INTO late VALUES (1), (2)`)
	r.exec("DELETE FROM bag WHERE ctid IN (SELECT min(ctid) FROM bag GROUP BY d::text)",
		"UPDATE bag SET n = 2 WHERE ctid IN (SELECT min(ctid) FROM bag GROUP BY d::text)", "UPDATE late SET id = id + 1")
	r.equal("bag", "late")
}

func TestTruncateTakesItsPlaceInATransaction(t *testing.T) {
	r := follow(t, `
		CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY REFERENCES a); CREATE TABLE c (id int PRIMARY KEY);
		INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO c VALUES (1)`)
	r.exec("INSERT INTO a VALUES (2); INSERT INTO b VALUES (2); TRUNCATE a CASCADE; INSERT INTO a VALUES (1), (3); INSERT INTO b VALUES (3)")
	r.equal("a", "b", "c")
	r.exec("BEGIN; TRUNCATE c; ROLLBACK", "TRUNCATE b")
	r.equal("a", "b", "c")
}

func TestOddShapesReplicate(t *testing.T) {
	r := follow(t, `
		CREATE TABLE "quote""d; 'x' \" (gone int, "select" int PRIMARY KEY, "Two ""Words" text, twice int GENERATED ALWAYS AS ("select" * 2) STORED);
		ALTER TABLE "quote""d; 'x' \" DROP gone;
		CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10);
		CREATE TABLE high (n int, id int NOT NULL);
		ALTER TABLE parted ATTACH PARTITION high DEFAULT;
		CREATE TABLE parent (id int PRIMARY KEY);
		CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (parent);
		CREATE TABLE keyless_heir () INHERITS (parent);
		INSERT INTO "quote""d; 'x' \" VALUES (1, 'a');
		INSERT INTO parted SELECT i, -i FROM generate_series(1, 15) i;
		INSERT INTO parent VALUES (1); INSERT INTO heir VALUES (2); INSERT INTO keyless_heir VALUES (3)`)
	r.exec(`UPDATE "quote""d; 'x' \" SET "select" = 5`, "UPDATE parted SET id = id + 100 WHERE id % 2 = 0", "UPDATE parent SET id = -id")
	r.equal(`quote"d; 'x' \`, "low", "high", "parent", "heir")
	if parted := r.table("parted"); !parted.Virtual || len(parted.Children) != 2 {
		t.Errorf("the partitioned table is %+v", parted)
	}
}

const computedTypes = `
	CREATE DOMAIN percent AS numeric(5, 2);
	CREATE TYPE mood AS ENUM ('sad', 'glad');
	CREATE TABLE computed (b bool, i2 int2, i8 int8, f4 real, f8 float8, n numeric, p percent, t text, c char(3), raw bytea,
		u uuid, d date, tm time, ts timestamp, tz timestamptz, span interval, m mood, j json, jb jsonb, nm name);
	ALTER TABLE computed REPLICA IDENTITY FULL;
	INSERT INTO computed VALUES
		(true, -32768, 9223372036854775807, 0.1, 0.1::float8 + 0.2, 1e400, 'NaN', E'é\t\\', 'a', '\x00ff', gen_random_uuid(),
			'0044-03-15 BC', '24:00', '294276-12-31 23:59:59.999999', '2024-02-03 04:05:06+09', '-1 year 2 days -00:00:00.5', 'glad',
			'{"a":  1}', '{"b": [1.0]}', 'x'),
		(false, 0, 0, '-Infinity', '-0', '-Infinity', 1.5, '', '', '', NULL, 'infinity', '00:00', '-infinity', 'infinity', '0', NULL, 'null', 'null', '');
	INSERT INTO computed DEFAULT VALUES;`

const opaqueTypes = `
	CREATE TYPE pair AS (a int, at timestamptz);
	CREATE TABLE opaque (list float8[], address inet, p pair, during tsrange, cash money, doc xml, spans interval[], raws bytea[], rel regclass);
	ALTER TABLE opaque REPLICA IDENTITY FULL;
	INSERT INTO opaque VALUES
		(ARRAY[0.1::float8 + 0.2], '10.0.0.1', (1, '2024-02-03 04:05:06+09'), '[2024-02-03,2024-03-04)', 1234.5, '<a/>', '{1 day}', ARRAY['\x01'::bytea], 'pg_class'),
		('{}', NULL, (NULL, NULL), 'empty', NULL, NULL, NULL, NULL, NULL);
	INSERT INTO opaque DEFAULT VALUES;`

// A keyless row is found by all its values, so an update fails unless copy and stream agree on each.
func TestCopyAndStreamAgreeWhateverTheSettings(t *testing.T) {
	for name, c := range map[string]struct {
		setup  string
		tables []string
	}{
		"binary": {computedTypes, []string{"computed"}},
		"text":   {computedTypes + opaqueTypes, []string{"computed", "opaque"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.setup)
			database := pgtest.Value[string](t, r.conn, "SELECT current_database()")
			for _, setting := range []string{
				"DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Tokyo'", "IntervalStyle = iso_8601", "extra_float_digits = -3",
				"bytea_output = escape", "client_encoding = LATIN1", "default_transaction_read_only = on", "statement_timeout = 1",
				"idle_in_transaction_session_timeout = 1", "default_transaction_isolation = serializable", "standard_conforming_strings = off",
			} {
				r.exec("ALTER DATABASE " + database + " SET " + setting)
			}
			r.url += "?options=-c%20quote_all_identifiers%3Don&IntervalStyle=sql_standard"
			r.start()
			r.equal(c.tables...)
			for _, table := range c.tables {
				r.exec("WITH gone AS (DELETE FROM " + table + " RETURNING *) INSERT INTO " + table + " SELECT gone.* FROM gone, generate_series(1, 2)")
			}
			r.equal(c.tables...)
			if zone := r.sink.Catalog().Database.Settings["TimeZone"]; zone != "Asia/Tokyo" {
				t.Errorf("sessions would start in time zone %q", zone)
			}
		})
	}
}

func TestTextIsConvertedFromTheSourcesEncoding(t *testing.T) {
	r := rigOn(t, pgtest.Shared(t), "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
	r.url = pgtest.Shared(t).URL("latin")
	r.conn = pgtest.Connect(t, r.url+"?client_encoding=UTF8")
	r.exec(`CREATE TABLE "é" ("ü" text PRIMARY KEY, list text[]); INSERT INTO "é" VALUES ('ß', '{ñ}')`)
	r.start()
	r.await()
	r.pause()
	r.exec(`INSERT INTO "é" VALUES ('ø', '{å}')`)
	r.bulk.behind = 0
	r.start()
	r.await()
	r.exec(`UPDATE "é" SET "ü" = "ü" || 'þ'`)
	r.equal("é")
	r.pause()
	r.exec("SELECT pg_drop_replication_slot('{name}')")
}
