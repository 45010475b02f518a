package iceberg

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pilaster/connectors/iceberg/icebergtest"
	"pilaster/internal/pgtest"
	"pilaster/internal/s3test"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func typesOf(table *icebergtest.Table) map[string]string {
	all := map[string]string{}
	for _, field := range table.Fields {
		var list struct{ Element string }
		if all[field.Name] = strings.Trim(string(field.Type), `"`); json.Unmarshal(field.Type, &list) == nil {
			all[field.Name] = list.Element + "[]"
		}
	}
	return all
}

func expectTypes(t *testing.T, table *icebergtest.Table, want map[string]string) {
	t.Helper()
	for name, got := range typesOf(table) {
		if want[name] != "" && got != want[name] {
			t.Errorf("column %s is %s, want %s", name, got, want[name])
		}
		delete(want, name)
	}
	if len(want) > 0 {
		t.Errorf("the columns %v are missing", want)
	}
}

func TestEveryValueComesBack(t *testing.T) {
	t.Parallel()
	l := newLake(t, directory(t), everyType)
	before := l.publish(t)
	expectTypes(t, l.expect(t, "public/every_type", before, "TABLE every_type"), map[string]string{
		"i2": "int", "n9": "decimal(9, 2)", "n38": "decimal(38, 10)", "n50": "string", "n": "string", "hundreds": "decimal(5, 0)", "small": "decimal(5, 5)",
		"cost": "decimal(8, 2)", "d": "date", "ts": "timestamp", "tz": "timestamptz", "t": "string", "u": "uuid", "b": "binary", "prices": "decimal(10, 2)[]", "moods": "string[]",
	})

	l.Write(t, `INSERT INTO every_type (id, n9, ts, ints, texts, prices) VALUES (7, 'NaN', '294276-01-01', '{{1,2},{3,4}}', '[0:1]={a,b}', '{NaN}')`)
	expectTypes(t, l.expect(t, "public/every_type", l.publish(t), "TABLE every_type"), map[string]string{
		"n9": "string", "ts": "string", "ints": "string", "texts": "string", "prices": "string", "n18": "decimal(18, 4)",
	})
	l.expect(t, "public/every_type", before, "SELECT * FROM every_type WHERE id < 7")
	harness.Says(t, pgtest.Value[string](t, l.Replica, "SELECT reason FROM pilaster.iceberg"), `column "n9" is text, because it has had the numeric NaN`)

	l.Write(t, "DELETE FROM every_type WHERE id = 7")
	expectTypes(t, l.expect(t, "public/every_type", l.publish(t), "TABLE every_type"), map[string]string{"n9": "string"})
	pgtest.Exec(t, l.Replica, "CALL pilaster.recopy('every_type')")
	expectTypes(t, l.expect(t, "public/every_type", l.publish(t), "TABLE every_type"), map[string]string{"n9": "decimal(9, 2)"})
}

func TestMigrations(t *testing.T) {
	t.Parallel()
	l := newLake(t, directory(t), `
		CREATE TABLE t (id int PRIMARY KEY, n numeric(10, 2), v varchar(10), gone int);
		INSERT INTO t SELECT i, i / 4.0, 'v' || i, i FROM generate_series(1, 6000) i;
		CREATE TABLE keyless (a int, b text); ALTER TABLE keyless REPLICA IDENTITY FULL;
		INSERT INTO keyless SELECT i % 3, 'same' FROM generate_series(1, 30) i`)
	files := l.expect(t, "public/t", l.publish(t), "TABLE t").DataFiles
	for _, step := range []struct {
		sql      string
		rewrites bool
	}{
		{"UPDATE t SET n = -n WHERE id % 100 = 0; DELETE FROM t WHERE id % 101 = 0; DELETE FROM keyless WHERE ctid = '(0,1)'", false},
		{"ALTER TABLE t ADD note text; UPDATE t SET note = 'new' WHERE id = 1", false},
		{"ALTER TABLE t RENAME v TO w", false},
		{"ALTER TABLE t DROP gone", false},
		{"ALTER TABLE t ADD gone int", false},
		{"ALTER TABLE t ALTER n TYPE numeric(14, 2), ALTER w TYPE text", false},
		{"ALTER TABLE t ADD flag int NOT NULL DEFAULT 7", true},
		{"ALTER TABLE t ALTER n TYPE numeric(30, 2)", true},
		{"ALTER TABLE t ALTER id TYPE bigint, ALTER w TYPE int USING length(w)", true},
		{"TRUNCATE t; INSERT INTO t VALUES (1)", true},
		{"CREATE TABLE u AS SELECT 1 AS x; ALTER TABLE u ADD PRIMARY KEY (x); ALTER TABLE t RENAME TO old; ALTER TABLE u RENAME TO t", true},
	} {
		l.Write(t, step.sql)
		l.expectAll(t)
		now := l.read(t, "public/t", "main").DataFiles
		if kept := slices.Contains(now, files[0]); kept == step.rewrites {
			t.Errorf("after %s, the table's files are %v, and were %v", step.sql, now, files)
		} else if !kept {
			files = now
		}
	}
	l.Write(t, "DROP TABLE old")
	l.publish(t)
	if left, err := l.bucket.List(t.Context(), l.database+"/public/old/", 0); len(left) > 0 || err != nil {
		t.Errorf("a dropped table has left %v, %v", left, err)
	}
}

const oddTables = `
	CREATE SCHEMA "My.Schema"; CREATE SCHEMA "Pilaster";
	CREATE TABLE "User" (id int PRIMARY KEY, "Name" text, name text, "a.b c" int, "日本" int, "1st" int[], _pilaster_key int);
	INSERT INTO "User" VALUES (1, 'A', 'a', 2, 3, '{4}', 5);
	CREATE TABLE "My.Schema"."../x/y z" (id int PRIMARY KEY); INSERT INTO "My.Schema"."../x/y z" VALUES (2);
	CREATE TABLE "Pilaster".cut (id int PRIMARY KEY); INSERT INTO "Pilaster".cut VALUES (3);
	CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE "Orders" (id int PRIMARY KEY); INSERT INTO "Orders" VALUES (4);
	CREATE TABLE "注文" (id int PRIMARY KEY); CREATE TABLE metadata (id int PRIMARY KEY);
	CREATE TABLE events (id int, day int, what text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
	CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
	CREATE TABLE late (what text, day int NOT NULL, id int NOT NULL); ALTER TABLE events ATTACH PARTITION late FOR VALUES FROM (10) TO (20);
	INSERT INTO events SELECT i, i % 20, 'e' || i FROM generate_series(1, 100) i;
	CREATE TABLE animal (id int PRIMARY KEY); CREATE TABLE dog (PRIMARY KEY (id), breed text) INHERITS (animal);
	INSERT INTO animal VALUES (1); INSERT INTO dog VALUES (2, 'pug');`

func TestOddNamesAndFamilies(t *testing.T) {
	t.Parallel()
	l := newLake(t, directory(t), oddTables)
	names := l.expectAll(t)
	for source, want := range map[string]string{"User": "public.user", "orders": "public.orders", "../x/y z": "my_schema.___x_y_z", "events": "public.events", "early": ""} {
		if names[source] != want {
			t.Errorf("%s is published as %q, want %q", source, names[source], want)
		}
	}
	if distinct := slices.Compact(slices.Sorted(maps.Values(names))); len(distinct) != 10 {
		t.Errorf("the tables are %v", names)
	}
	l.Write(t, "UPDATE events SET day = 19 - day WHERE id < 30; ALTER TABLE animal ADD breed text")
	l.expectAll(t)
	l.Write(t, "ALTER TABLE events DETACH PARTITION early")
	if names := l.expectAll(t); names["early"] != "public.early" || names["events"] != "public.events" {
		t.Errorf("the tables are %v", names)
	}
}

func TestTablesThatAreLeftOut(t *testing.T) {
	t.Parallel()
	l := newLake(t, directory(t), `
		CREATE TABLE secret (id int PRIMARY KEY); CREATE TABLE allowed (LIKE secret INCLUDING ALL); CREATE TABLE later (LIKE secret INCLUDING ALL);
		CREATE TABLE unwanted (LIKE secret INCLUDING ALL); CREATE TABLE broken (LIKE secret INCLUDING ALL); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (secret);
		ALTER TABLE secret ENABLE ROW LEVEL SECURITY; ALTER TABLE allowed ENABLE ROW LEVEL SECURITY;
		INSERT INTO allowed VALUES (1); INSERT INTO later VALUES (1); INSERT INTO broken VALUES (1)`,
		"--iceberg-bypass-rls", "allowed", "--iceberg-tables", "!unwanted")
	l.expectAll(t)
	first := l.publish(t)
	l.Write(t, "ALTER TABLE later ENABLE ROW LEVEL SECURITY; ALTER TABLE broken DROP CONSTRAINT broken_pkey")
	states := l.expectAll(t)
	for _, table := range []string{"secret", "heir", "later", "unwanted"} {
		if left, err := l.bucket.List(t.Context(), l.database+"/public/"+table+"/", 0); len(left) > 0 || err != nil {
			t.Errorf("%s has %v, %v", table, left, err)
		}
	}
	harness.Says(t, states["later"], "row-level security")
	harness.Says(t, states["allowed"], "public.allowed")
	if tags := l.expect(t, "public/broken", first, "TABLE broken").Tags; tags[len(tags)-1] != first {
		t.Errorf("a table that is no longer replicated has the tags %v", tags)
	}

	catalog := "/iceberg/v1/" + l.database + "/namespaces"
	for _, c := range []struct {
		method, path, password string
		status                 int
		says                   string
	}{
		{"GET", "/iceberg/v1/config", "wrong", 401, "password"},
		{"GET", "/iceberg/v1/config", launch.Password, 200, l.database},
		{"GET", catalog, launch.Password, 200, `[["pilaster"],["public"]]`},
		{"GET", catalog + "/public/tables", launch.Password, 200, `[{"name":"allowed","namespace":["public"]}]`},
		{"GET", catalog + "/public/tables/allowed", launch.Password, 200, "manifest-list"},
		{"HEAD", catalog + "/public/tables/allowed", launch.Password, 204, ""},
		{"GET", catalog + "/public/tables/broken", launch.Password, 403, "not part of the newest cut"},
		{"GET", catalog + "/public/tables/unwanted", launch.Password, 404, "NoSuchTable"},
		{"DELETE", catalog + "/public/tables/allowed", launch.Password, 403, "read-only"},
		{"GET", "/metrics", "", 200, `pilaster_iceberg_tables{database="` + l.database + `",state="withheld"} 3`},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, l.Process.HTTP+c.path, nil)
		harness.Check(t, err)
		if request.Header.Set("Authorization", "Bearer "+c.password); c.password == "" {
			request.SetBasicAuth("pilaster", launch.Password)
		}
		response, err := http.DefaultClient.Do(request)
		harness.Check(t, err)
		body, err := io.ReadAll(response.Body)
		harness.Check(t, err)
		harness.Check(t, response.Body.Close())
		if response.StatusCode != c.status || !strings.Contains(string(body), c.says) {
			t.Errorf("%s %s: %s %.3000s", c.method, c.path, response.Status, body)
		}
	}
}

func TestCutsInS3BalanceAcrossKills(t *testing.T) {
	t.Parallel()
	l := newLake(t, s3test.NewURL(t), `
		CREATE TABLE debit (id int PRIMARY KEY, amount int); CREATE TABLE credit (id uuid PRIMARY KEY, n int, amount int);
		INSERT INTO debit SELECT i, 0 FROM generate_series(1, 6000) i;
		INSERT INTO credit SELECT md5(i::text)::uuid, i, 0 FROM generate_series(1, 6000) i`, "--iceberg-every", "20ms")
	first := l.expect(t, "public/debit", l.publish(t), "TABLE debit").DataFiles[0]
	paid := func(table, tag string) (n int) {
		for _, row := range l.read(t, table, tag).Rows {
			if row[len(row)-1] != "0" {
				n++
			}
		}
		return n
	}
	for id, seen := 1, map[string]bool{}; len(seen) < 9; id++ {
		l.Write(t, "WITH d AS (UPDATE debit SET amount = -1 WHERE id = $1) UPDATE credit SET amount = 1 WHERE n = $1", id%1000)
		tag := icebergtest.NewestTag(t, l.bucket, l.database)
		if seen[tag] {
			continue
		}
		if debits, credits := paid("public/debit", tag), paid("public/credit", tag); debits != credits {
			t.Fatalf("%s has %d debits and %d credits", tag, debits, credits)
		}
		if seen[tag] = true; len(seen)%4 == 0 {
			harness.Check(t, l.Process.Kill())
			l.Start(t)
		}
	}
	l.expectAll(t)
	if files := l.read(t, "public/debit", "main").DataFiles; !slices.Contains(files, first) {
		t.Errorf("the table was written in full again: %v", files)
	}
}

func TestANewMachineGoesOnFromTheTables(t *testing.T) {
	t.Parallel()
	l := newLake(t, directory(t), "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT i, 0 FROM generate_series(1, 6000) i", "--store", directory(t))
	l.Write(t, "UPDATE t SET n = 1 WHERE id % 50 = 0")
	before := l.expect(t, "public/t", l.publish(t), "TABLE t").DataFiles
	l.Write(t, "UPDATE t SET n = 2 WHERE id % 51 = 0")
	harness.Check(t, l.Process.Kill())
	l.Dir = t.TempDir()
	l.Start(t)
	l.Write(t, "DELETE FROM t WHERE id % 52 = 0")
	after := l.expect(t, "public/t", l.publish(t), "TABLE t").DataFiles
	if !slices.ContainsFunc(before, func(file string) bool { return slices.Contains(after, file) }) {
		t.Errorf("the table was written in full again: %v after %v", after, before)
	}
}
