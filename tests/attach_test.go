package tests

import (
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

// states lists the tables that the replica knows, once it has all that was written.
func states(t *testing.T, pair *harness.Pair) string {
	t.Helper()
	return pgtest.Value[string](t, pair.Replica, "SELECT string_agg(table_name || ' ' || state, ', ' ORDER BY table_name) FROM pilaster.tables")
}

func awaitStates(t *testing.T, pair *harness.Pair, want string) {
	t.Helper()
	var got string
	if err := pair.Process.Await(harness.Patience(t), want, func() bool { got = states(t, pair); return got == want }); err != nil {
		t.Fatalf("the tables are %s: %v", got, err)
	}
}

func dump(t *testing.T, source string) string {
	out, err := exec.Command(pgtest.Shared(t).Program("pg_dump"), source).Output()
	harness.Check(t, err)
	return regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAllString(string(out), "") + footprint(t, source)
}

func TestTablesChangeBetweenRunsAndDetachLeavesNothing(t *testing.T) {
	source, dir := pgtest.Shared(t).NewDatabase(t), t.TempDir()
	pgtest.Exec(t, pgtest.Connect(t, source), oneTable+`;
		CREATE TABLE t_old (LIKE t INCLUDING ALL); CREATE SCHEMA audit; CREATE TABLE audit.log (LIKE t INCLUDING ALL);
		CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE leaf PARTITION OF parted DEFAULT`)
	defer unchanged(t, dump, source)()
	for _, run := range []struct{ patterns, want, published string }{
		{"!*_old,!parted,!*_future", "log streaming, t streaming", "log, t"},
		{"public.*,!t", "leaf streaming, parted streaming, t_old streaming", "leaf, t_old"},
		{"t", "t streaming", "t"},
	} {
		pair := harness.Replicate(t, source, dir, "--tables", run.patterns)
		awaitStates(t, pair, run.want)
		pair.Verify(t, 0)
		harness.Check(t, pair.Process.Await(harness.Patience(t), "a publication of "+run.published, func() bool {
			return run.published == pgtest.Value[string](t, pair.Source, "SELECT string_agg(tablename, ', ' ORDER BY tablename) FROM pg_publication_tables")
		}))
		pair.Write(t, "UPDATE t SET id = id")
		harness.Check(t, pair.Process.Kill())
	}
	refusal(t, `"!absent", which matches no table`, source, dir, "--tables", "!absent")

	conn := pgtest.Connect(t, source)
	pgtest.Exec(t, conn, "ALTER TABLE t RENAME TO renamed")
	_, output := harness.Command(t, "check", source, "--data", dir, "--tables", "t")
	harness.Says(t, output, "no longer matches", "is ready")
	pgtest.Exec(t, conn, "ALTER TABLE renamed RENAME TO t")

	if status, output := harness.Command(t, "detach", source, "--data", dir); status != 0 {
		t.Fatal(output)
	}
	if stores, err := fs.Glob(os.DirFS(dir), "pilaster_*"); len(stores) > 0 || err != nil {
		t.Errorf("the data directory still has %v: %v", stores, err)
	}
}

// asReader returns the URL of a new role that may replicate and read the tables in public, and no more.
func asReader(t *testing.T, source string) string {
	role := "reader_" + launch.DatabaseOf(source)
	pgtest.Exec(t, pgtest.Connect(t, source), strings.ReplaceAll(`CREATE ROLE reader LOGIN REPLICATION PASSWORD 'secret';
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader;
		ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO reader`, "reader", role))
	parsed, err := url.Parse(source)
	harness.Check(t, err)
	parsed.User = url.UserPassword(role, "secret")
	return parsed.String()
}

func TestAdministratorsPublicationNeedsOnlyAReader(t *testing.T) {
	source, dir := pgtest.Shared(t).NewDatabase(t), t.TempDir()
	admin, flags := pgtest.Connect(t, source), []string{"--publication", `DBA's "own", really`}
	pgtest.Exec(t, admin, oneTable+"; CREATE TABLE keyless (n int)")
	reader := asReader(t, source)
	check := func(want int, flags ...string) string {
		status, output := harness.Command(t, append([]string{"check", reader, "--data", dir}, flags...)...)
		if status != want {
			t.Fatalf("check ended with status %d:\n%s", status, output)
		}
		return output
	}
	harness.Says(t, check(1), "--publication")
	const alter = `ALTER PUBLICATION "DBA's ""own"", really" `
	pgtest.Exec(t, admin, regexp.MustCompile("CREATE PUBLICATION .*").FindString(check(1, flags...)))
	pgtest.Exec(t, admin, alter+"SET (publish = 'insert, update')")
	harness.Says(t, check(1, flags...), alter+"SET (publish = 'insert, update, delete, truncate');")
	pgtest.Exec(t, admin, alter+`SET (publish = 'insert, update, delete, truncate');
		CREATE TABLE outside (LIKE t INCLUDING ALL); INSERT INTO outside VALUES (5)`)

	pair := harness.Replicate(t, reader, dir, flags...)
	pair.Source = admin
	awaitStates(t, pair, "keyless excluded, outside excluded, t streaming")
	harness.Says(t, pgtest.Value[string](t, pair.Replica, "SELECT remedy FROM pilaster.tables WHERE table_name = 'outside'"), alter+"ADD TABLE ONLY public.outside;")
	pair.Write(t, check(0, flags...))
	pair.Write(t, "UPDATE t SET id = 2; INSERT INTO keyless VALUES (1)")
	pgtest.Exec(t, pair.Replica, "CALL pilaster.recopy('keyless'); CALL pilaster.recopy('outside')")
	pair.CompareTables(t)
	pair.Verify(t, 0)

	harness.Check(t, pair.Process.Shutdown())
	if status, output := harness.Command(t, "detach", reader, "--data", dir); status != 0 {
		t.Fatal(output)
	}
	if left := footprint(t, source); !strings.HasPrefix(left, "slots {},") || strings.Contains(left, "publications {}") {
		t.Errorf("the source has %s", left)
	}
}

// An upgrade by pg_dump or pg_upgrade gives the source another identity, and its tables other OIDs.
func TestSourceThatWasRestoredFromADumpIsCopiedAgain(t *testing.T) {
	pair := harness.NewPair(t, oneTable)
	server, name, file := pgtest.Shared(t), launch.DatabaseOf(pair.SourceURL), filepath.Join(t.TempDir(), "dump")
	harness.Check(t, exec.Command(server.Program("pg_dump"), "-Fc", "-f", file, pair.SourceURL).Run())
	restore := func(flags ...string) {
		harness.Check(t, pair.Process.Shutdown())
		admin := pgtest.Connect(t, server.URL("postgres"))
		for ctx := harness.Patience(t); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) { // until the slot is free
			if _, err := admin.Exec(ctx, "DROP DATABASE "+name+" (FORCE)"); err == nil {
				break
			}
		}
		pgtest.Exec(t, admin, "CREATE DATABASE "+name)
		harness.Check(t, exec.Command(server.Program("pg_restore"), append(flags, "-d", pair.SourceURL, file)...).Run())
		pair.Source = pgtest.Connect(t, pair.SourceURL)
	}
	pair.Write(t, "INSERT INTO t VALUES (2)")
	pair.CompareTables(t)
	slot := pgtest.Value[string](t, pair.Replica, "SELECT slot FROM pilaster.sources")
	restore()
	pair.Start(t)
	pair.Write(t, "INSERT INTO t VALUES (3)")
	pair.CompareTables(t)

	// Without the publication nothing shows that it is the same, and the refusal gives a way out.
	restore("--no-publications")
	refusal(t, "--slot "+slot, pair.SourceURL, pair.Dir)
	if status, output := harness.Command(t, "detach", pair.SourceURL, "--data", pair.Dir, "--slot", slot); status != 0 {
		t.Fatal(output)
	}
	pair.Start(t)
	pair.CompareTables(t)
}
