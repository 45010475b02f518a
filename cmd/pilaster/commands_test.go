package main

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pilaster/capture"
	"pilaster/demo"
	"pilaster/internal/catalog"
	"pilaster/internal/pgtest"
	"pilaster/server/auth"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestMain(m *testing.M) { harness.Main(m) }

const oneTable = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);"

func pilaster(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = execute(harness.Patience(t), args, &out, &errs)
	return status, out.String(), errs.String()
}

// expect runs a command that must end with the status, and print the text.
func expect(t *testing.T, status int, text string, args ...string) {
	t.Helper()
	if got, stdout, stderr := pilaster(t, args...); got != status || !strings.Contains(stdout+stderr, text) {
		t.Errorf("want status %d and %q, got %d and:\n%s%s", status, text, got, stdout, stderr)
	}
}

func TestUnboundedWALNeedsConsent(t *testing.T) {
	source := pgtest.Start(t, "max_slot_wal_keep_size=-1").NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), oneTable+"CREATE TABLE keyless (n int)")
	dir := filepath.Join(t.TempDir(), "data")
	const remedy = "ALTER SYSTEM SET max_slot_wal_keep_size"
	expect(t, failed, remedy, "check", source, "--data", dir)
	expect(t, failed, remedy, "run", source, "--data", dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	expect(t, failed, `"absent", which matches no table`, "check", source, "--data", dir, "--tables", "t, absent")
	expect(t, 0, "ALTER TABLE public.keyless REPLICA IDENTITY FULL;", "check", source, "--data", dir, "--allow-unbounded-wal")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the data directory was created")
	}

	// Every start says what is left out, and so does a query.
	pair := harness.Replicate(t, source, dir, "--allow-unbounded-wal")
	harness.Check(t, pair.Process.Shutdown())
	pair.Start(t)
	if !strings.Contains(pair.Process.Output(), "REPLICA IDENTITY FULL") {
		t.Error("the second start does not say how to mend the keyless table")
	}
	if _, err := pair.Replica.Exec(t.Context(), "TABLE keyless"); err == nil || !strings.Contains(err.Error(), "no primary key") {
		t.Errorf("a query on the keyless table gave %v", err)
	}
	pair.Write(t, "ALTER TABLE keyless REPLICA IDENTITY FULL; INSERT INTO keyless VALUES (1)")
	pair.CompareTables(t)
}

func TestViewsAndProcedures(t *testing.T) {
	pair := harness.NewPair(t, oneTable+"CREATE VIEW v AS TABLE t")
	holds := func(condition string) {
		t.Helper()
		if !pgtest.Value[bool](t, pair.Replica, "SELECT "+condition) {
			t.Errorf("not true: %s", condition)
		}
	}
	pair.Write(t, "INSERT INTO t VALUES (2), (3); DELETE FROM t WHERE id = 1")
	holds("count(*) = 1 AND bool_and(table_name = 't' AND state = 'streaming' AND rows = 2 AND delta_rows = 2 AND copied IS NULL) FROM pilaster.tables")
	holds("state = 'streaming' AND error IS NULL AND lag_seconds >= 0 AND last_commit > '2020-01-01' AND applied_position LIKE '%/%' FROM pilaster.sources")
	pair.Call(t, "moveout")
	holds("rows = 2 AND delta_rows = 0 AND stored_bytes > 0 FROM pilaster.tables")
	pair.Call(t, "mergeout")
	holds("rows = 2 AND dead_rows = 0 AND containers = 1 FROM pilaster.tables")

	pair.Write(t, "ALTER TABLE t ADD n int DEFAULT 7")
	pair.CompareTables(t)
	pair.Write(t, "ALTER TABLE t REPLICA IDENTITY NOTHING")
	holds("state = 'stopped' AND reason LIKE '%no replica identity%' AND remedy LIKE '%IDENTITY DEFAULT%' FROM pilaster.tables")
	pair.Write(t, "ALTER TABLE t REPLICA IDENTITY DEFAULT")
	pair.CompareTables(t)
	pgtest.Exec(t, pair.Replica, "CALL pilaster.recopy('public.t')")
	pair.CompareTables(t)
	for call, want := range map[string]string{"recopy()": "42883", "moveout(1)": "42883", "recopy('absent')": "42P01", "recopy('v')": "55000"} {
		if _, err := pair.Replica.Exec(t.Context(), "CALL pilaster."+call); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", call, err, want)
		}
	}
}

func TestSeveralSourcesShareADirectoryUntilDetached(t *testing.T) {
	first, other, dir := pgtest.Shared(t).NewDatabase(t), pgtest.Shared(t).NewDatabase(t), t.TempDir()
	conn := pgtest.Connect(t, first)
	pgtest.Exec(t, conn, oneTable)
	pgtest.Exec(t, pgtest.Connect(t, other), "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (5)")
	program, err := launch.Start(harness.Binary(t), "run", first, other, "--tables", "t,u", "--data", dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	harness.Check(t, err)
	both := &launch.Replica{Program: program}
	harness.Check(t, both.AwaitReady(harness.Patience(t)))
	if id := pgtest.Value[int](t, pgtest.Connect(t, both.URL+launch.DatabaseOf(other)), "TABLE u"); id != 5 {
		t.Errorf("the second source's table holds %d", id)
	}
	slot := pgtest.Value[string](t, conn, "SELECT pubname FROM pg_publication")

	expect(t, failed, "two sources are named", "check", other, other, "--data", dir)
	expect(t, failed, "in use", "detach", other, "--data", dir)
	harness.Check(t, both.Shutdown())
	expect(t, 0, "Dropped", "detach", other, "--data", dir)
	expect(t, failed, "no replica is attached", "detach", other, "--data", dir)

	pair := harness.Replicate(t, first, dir)
	pair.CompareTables(t)
	harness.Check(t, pair.Process.Shutdown())
	lost := filepath.Join(t.TempDir(), "lost")
	expect(t, failed, slot, "detach", pair.SourceURL, "--data", lost)
	expect(t, 0, slot, "detach", pair.SourceURL, "--data", lost, "--slot", slot)
	if n := pgtest.Value[int](t, conn, "SELECT count(*) FROM pg_replication_slots"); n != 0 {
		t.Errorf("%d slots remain", n)
	}
}

func TestGivenCertificateIsServed(t *testing.T) {
	keys := t.TempDir()
	_, err := auth.Certificate(keys, "", "")
	harness.Check(t, err)
	pem := filepath.Join(keys, "tls.pem")
	pair := harness.NewPair(t, oneTable, "--tls-cert", pem, "--tls-key", pem)
	if id := pgtest.Value[int](t, pgtest.Connect(t, pair.Process.URL+"?sslmode=verify-full&sslrootcert="+pem), "TABLE t"); id != 1 {
		t.Errorf("the table holds %d", id)
	}
}

func TestDemoPrintsAWorkingURL(t *testing.T) {
	program, err := launch.Start(harness.Binary(t), "demo", "--orders", "500", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	harness.Check(t, err)
	defer func() { harness.Check(t, program.Shutdown()) }()
	url, err := program.AwaitOutput(harness.Patience(t), regexp.MustCompile(`'(postgres://pilaster:[^']*)'`))
	harness.Check(t, err)
	conn := pgtest.Connect(t, url)
	for _, query := range demo.Queries {
		if tag, err := conn.Exec(t.Context(), query.SQL); err != nil || tag.RowsAffected() == 0 {
			t.Errorf("%s: %v, %v", query.Purpose, tag, err)
		}
	}
}

func TestLogLinesOutliveTheProgressBars(t *testing.T) {
	var screen strings.Builder
	c := &console{out: &screen}
	table, line := &catalog.Table{Schema: "public", Name: "t"}, rand.Text()+"\n"
	c.drawProgress([]capture.Progress{{Table: table, Rows: 10, Estimate: 20}})
	_, err := io.WriteString(c, line)
	harness.Check(t, err)
	c.drawProgress([]capture.Progress{{Table: table, Rows: 30, Estimate: 30, Done: true}})
	if c.drawProgress(nil); c.showsBars() || !strings.Contains(screen.String(), line) {
		t.Errorf("the screen shows %q", screen.String())
	}
}
