package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// TestSQLFiles runs each folder of testdata as one database. In a folder, schema.sql makes the tables, data.sql
// fills them and changes.sql alters their rows. Every other file holds statements, each ending a line with a
// semicolon, that run on both sides. Postgres must accept them, except in errors.sql, where it must refuse them.
func TestSQLFiles(t *testing.T) {
	folders, err := os.ReadDir("testdata")
	harness.Check(t, err)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			runFolder(t, filepath.Join("testdata", folder.Name()))
		})
	}
}

func runFolder(t *testing.T, dir string) {
	data, changes := readFile(t, dir, "data.sql"), readFile(t, dir, "changes.sql")
	pair := harness.NewPair(t, readFile(t, dir, "schema.sql")+data+"ANALYZE")
	for _, stage := range []struct {
		name  string
		reach func()
	}{
		{"copied", func() {}},
		{"both stores", func() { pair.Write(t, changes) }},
		{"not optimized", func() { pgtest.Exec(t, pair.Replica, "SET pilaster.optimize = off") }},
		{"tiny blocks", func() { pgtest.Exec(t, pair.Replica, "RESET pilaster.optimize; SET pilaster.block_rows = 3") }},
		{"merged", func() {
			pgtest.Exec(t, pair.Replica, "RESET pilaster.block_rows")
			pair.Call(t, "mergeout")
		}},
		{"write store", func() { pair.Write(t, "TRUNCATE "+strings.Join(pair.Tables(t), ", ")+";"+data+changes+"ANALYZE") }},
		{"recovered", func() {
			harness.Check(t, pair.Process.Kill())
			pair.Start(t)
		}},
		{"moved out", func() { pair.Call(t, "moveout") }},
		{"projected", func() { projectAll(t, pair) }},
	} {
		stage.reach()
		// Later stages would mostly repeat a failure.
		if !t.Run(stage.name, func(t *testing.T) { compareFolder(t, pair, dir) }) {
			return
		}
	}
	if strings.Contains(pair.Process.Output(), "panicked") { // in choosing projections, that fails no query
		t.Error("something panicked")
	}
}

// projectAll has queries read a grouping of each table where they can, and else a copy of it.
func projectAll(t *testing.T, pair *harness.Pair) {
	for i, table := range pair.Tables(t) {
		keys := pgtest.Value[string](t, pair.Source, `
			SELECT coalesce(string_agg(quote_ident(attname), ', '), '()') FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation
			WHERE attrelid = $1::regclass AND attnum > 0 AND attgenerated <> 'v' AND collisdeterministic IS NOT FALSE AND (
				atttypid = ANY ('{int2,int4,int8,bool,text,varchar,date,timestamp,timestamptz,uuid}'::regtype[]) OR
				atttypid = ANY ('{numeric,bpchar}'::regtype[]) AND atttypmod >= 0)`, table)
		columns := pgtest.Value[string](t, pair.Source, `
			SELECT coalesce(string_agg(quote_ident(attname), ', '), '') FROM pg_attribute
			WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated <> 'v' AND atttypid::regtype::text NOT LIKE 'reg%'`, table)
		for kind, sql := range []string{"SELECT count(*) FROM " + table + " GROUP BY " + keys, "SELECT " + columns + " FROM " + table} {
			pgtest.Exec(t, pair.Replica, "CALL pilaster.create_projection($1, $2)", fmt.Sprint("p", kind, "_", i), sql)
		}
	}
	pgtest.Exec(t, pair.Replica, "SET pilaster.projections = 'always'")
}

func compareFolder(t *testing.T, pair *harness.Pair, dir string) {
	pair.CompareTables(t)
	files, err := os.ReadDir(dir)
	harness.Check(t, err)
	for _, file := range files {
		if slices.Contains([]string{"schema.sql", "data.sql", "changes.sql"}, file.Name()) {
			continue
		}
		for sql := range strings.SplitSeq(strings.TrimSuffix(readFile(t, dir, file.Name()), ";\n"), ";\n") {
			want := pair.Compare(t, sql)
			if mustFail := file.Name() == "errors.sql"; mustFail != (want.Error != nil) {
				t.Errorf("%s: the test is wrong, as Postgres gave the error %v for\n%s", file.Name(), want.Error, sql)
			}
		}
	}
}

func readFile(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	harness.Check(t, err)
	return string(content)
}
