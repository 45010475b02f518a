package scaleout

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/locals3"
	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
	"pilaster/internal/s3test"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func withLogin(t *testing.T, address, user, password string) string {
	parsed, err := url.Parse(address)
	harness.Check(t, err)
	parsed.User = url.UserPassword(user, password)
	return parsed.String()
}

// eachFile visits those under a directory, or a file:// URL.
func eachFile(t *testing.T, root string, visit func(path string, size int64)) {
	t.Helper()
	harness.Check(t, filepath.WalkDir(strings.TrimPrefix(root, "file://"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil { // or it has just gone
				visit(path, info.Size())
			}
		}
		return nil
	}))
}

func TestAReaderHasAllThatTheWriterHas(t *testing.T) {
	t.Parallel()
	r := newRig(t, directoryURL(t), `
		CREATE TABLE orders (id int PRIMARY KEY, shop int NOT NULL, total numeric(10,2), doc jsonb);
		INSERT INTO orders SELECT i, i % 7, i / 10.0, jsonb_build_object('n', i % 100) FROM generate_series(1, 40000) i;
		CREATE TABLE "odd / name" (a text, b bytea); ALTER TABLE "odd / name" REPLICA IDENTITY FULL; INSERT INTO "odd / name" VALUES ('x', NULL), ('x', NULL);
		CREATE TABLE secrets (id int PRIMARY KEY); CREATE TABLE doomed (id int PRIMARY KEY); INSERT INTO doomed VALUES (5);
		CREATE ROLE scaleout_clerk LOGIN PASSWORD 'clerk-secret'; GRANT SELECT ON orders TO scaleout_clerk;
		ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON orders USING (shop = 3)`)
	early := r.reader([]string{"PILASTER_PASSWORD="})
	const grouped = "SELECT shop, count(*), sum(total) FROM orders GROUP BY shop"
	pgtest.Exec(t, r.Replica, "CALL pilaster.create_projection('by_shop', '"+grouped+"'); CALL pilaster.clone('orders', 'first')")
	then := pgtest.Value[string](t, r.Source, "SELECT clock_timestamp()::text")
	for _, change := range []string{
		"UPDATE orders SET total = total + 1 WHERE id % 3 = 0", "ALTER TABLE orders ADD note text DEFAULT 'none'", "DELETE FROM orders WHERE id % 11 = 0",
		`DELETE FROM "odd / name" WHERE ctid = '(0,1)'`, "ALTER TABLE secrets ALTER id TYPE text; INSERT INTO secrets VALUES ('s')",
		"DROP TABLE doomed", "CREATE TABLE later (id uuid PRIMARY KEY); INSERT INTO later VALUES (gen_random_uuid())",
	} {
		r.Write(t, change)
		early.Compare(t, grouped)
	}
	r.Call(t, "mergeout")
	pgtest.Exec(t, r.Replica, "CALL pilaster.undrop('doomed')")
	r.Write(t, "UPDATE orders SET total = 0 WHERE id < 50")

	for _, reader := range []*harness.Pair{early, r.reader(nil)} {
		reader.CompareTables(t)
		reader.Compare(t, "SELECT doc->>'n', count(*) FROM orders GROUP BY 1")
		await(t, reader, "(SELECT state = 'ready' FROM pilaster.projections)")
		reader.Compare(t, grouped)
		if got := pgtest.Value[string](t, reader.Replica, "SELECT concat_ws(' ', (SELECT count(*) FROM first), (SELECT id FROM doomed), (SELECT uses > 0 FROM pilaster.projections))"); got != "40000 5 t" {
			t.Errorf("the clones, and whether the projection is used: %s", got)
		}
		past := pgtest.Connect(t, reader.Process.URL)
		pgtest.Exec(t, past, "SET pilaster.as_of = '"+then+"'")
		if got := pgtest.Value[string](t, past, "SELECT count(*) || ' ' || sum(total) FROM orders"); got != "40000 80002000.00" {
			t.Errorf("history gives %s", got)
		}
		expectCode(t, reader.Replica, "25006", "CALL pilaster.clone('orders', 'second')")

		clerk := pgtest.Connect(t, withLogin(t, reader.Process.URL, "scaleout_clerk", "clerk-secret"))
		if shops := pgtest.Value[int64](t, clerk, "SELECT count(DISTINCT shop) FROM orders"); shops != 1 {
			t.Errorf("the clerk sees %d shops", shops)
		}
		expectCode(t, clerk, "42501", "SELECT * FROM secrets")
		for _, user := range []string{"pilaster", "scaleout_clerk"} {
			if _, err := pgx.Connect(t.Context(), withLogin(t, reader.Process.URL, user, "wrong")); err == nil {
				t.Errorf("%s got in with a wrong password", user)
			}
		}
	}
	clerk := pgtest.Connect(t, withLogin(t, early.Process.URL, "scaleout_clerk", "clerk-secret"))
	r.Write(t, "DROP POLICY own ON orders; REVOKE SELECT ON orders FROM scaleout_clerk")
	pgtest.Exec(t, clerk, "SET pilaster.read = 'strong'")
	expectCode(t, clerk, "42501", "SELECT * FROM orders")
	r.Write(t, "DROP ROLE scaleout_clerk")
	if metric(t, early, "pilaster_store_up") != 1 { // which takes the password that this reader was never given
		t.Error("the store is shown as failing")
	}
}

// A table many times the cache is written, changed and read. A reader fetches the columns that it needs, and mends its cache.
func TestDataOutgrowsTheCache(t *testing.T) {
	t.Parallel()
	r := newRig(t, directoryURL(t), `CREATE TABLE t (id int PRIMARY KEY, small int, wide bytea);
		INSERT INTO t SELECT i, hashint4(i) % 1000, (SELECT string_agg(sha512((i * 10 + j)::text::bytea), '') FROM generate_series(1, 6) j) FROM generate_series(1, 100000) i`,
		"--disk-cache", "16MiB")
	reader := r.reader(nil, "--disk-cache", "16MiB")
	reader.Compare(t, "SELECT sum(small) FROM t")
	if !pgtest.Value[bool](t, reader.Replica, "SELECT stored_bytes > 32e6 AND read_bytes < stored_bytes / 20 FROM pilaster.store, pilaster.tables") {
		t.Error("the reader has fetched more than a small column: ", pgtest.Value[string](t, reader.Replica, "SELECT read_bytes || ' of ' || stored_bytes FROM pilaster.store, pilaster.tables"))
	}
	r.Write(t, "UPDATE t SET small = 0 WHERE id % 1000 = 0")
	r.Call(t, "mergeout")
	for _, p := range []*harness.Pair{r.Pair, reader} {
		p.Compare(t, "SELECT sum(small), max(md5(wide)) FROM t")
		var cached int64
		eachFile(t, p.Dir, func(path string, size int64) {
			if strings.Contains(path, ".col") {
				cached += size
			}
		})
		if cached > 16<<20 {
			t.Errorf("the cache holds %d bytes", cached)
		}
	}
	reader.Compare(t, "SELECT sum(small) FROM t WHERE id < 10")
	eachFile(t, filepath.Join(reader.Dir, "cache"), func(path string, size int64) { harness.Check(t, os.WriteFile(path, make([]byte, size), 0o600)) })
	reader.Compare(t, "SELECT sum(id), sum(small), sum(length(wide)) FROM t")
}

// Garbage stays for as long as a transaction needs it, even one on a reader that cannot write to the store, and then goes.
func TestGarbageWaitsForReaders(t *testing.T) {
	t.Parallel()
	store := s3test.NewURL(t)
	r := newRig(t, store, "CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 20000) i", "--store-grace", "4s", "--retain", "0")
	reader := r.reader(locals3.Env(locals3.ReadOnlyKey))
	want := pgtest.Value[string](t, r.Source, "SELECT max(a) FROM t")
	pgtest.Exec(t, reader.Replica, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")
	first := listContainers(t, store)[0]
	r.Write(t, "UPDATE t SET a = 'new'")
	r.Call(t, "mergeout")
	time.Sleep(7 * time.Second)
	if got := pgtest.Value[string](t, reader.Replica, "SELECT max(a) FROM t"); got != want {
		t.Errorf("the transaction reads %s, want %s", got, want)
	}
	pgtest.Exec(t, reader.Replica, "COMMIT")
	harness.Check(t, r.Process.Await(harness.Patience(t), "the removal of "+first.Key, func() bool {
		time.Sleep(100 * time.Millisecond)
		return listContainers(t, store)[0] != first
	}))
	r.reader(nil).CompareTables(t)
}

func TestSeveralSourcesAreOneStore(t *testing.T) {
	t.Parallel()
	mysql := mysqltest.Shared(t, mysqltest.MariaDB).NewDatabase(t)
	conn := mysqltest.Connect(t, mysql)
	mysqltest.Exec(t, conn, "CREATE TABLE tickets (id int PRIMARY KEY, customer int); INSERT INTO tickets VALUES (1, 1)")
	source := pgtest.Shared(t).NewDatabase(t)
	if launch.DatabaseOf(source) == launch.DatabaseOf(mysql) { // each server counts for itself
		source = pgtest.Shared(t).NewDatabase(t)
	}
	postgres := pgtest.Connect(t, source)
	pgtest.Exec(t, postgres, "CREATE TABLE customers (id int PRIMARY KEY); INSERT INTO customers VALUES (1), (2); CREATE TABLE marker (id int PRIMARY KEY)")
	r := &rig{t: t, store: directoryURL(t), Pair: &harness.Pair{SourceURL: source, Source: postgres}}
	r.flags = []string{"--store", r.store}
	r.promote(r.launch())
	reader := r.reader(nil)

	// A writer with one more source has the reader start over.
	harness.Check(t, r.Process.Shutdown())
	both := func() {
		dir := t.TempDir()
		program, err := launch.Start(harness.Binary(t), "run", mysql, source, "--store", r.store, "--data", dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
		harness.Check(t, err)
		process := &launch.Replica{Program: program}
		harness.Check(t, process.AwaitReady(harness.Patience(t)))
		r.Process, r.Dir = process, dir
		t.Cleanup(func() { _ = process.Kill() })
	}
	both()
	_, err := reader.Process.AwaitOutput(harness.Patience(t), regexp.MustCompile(`(?s)(starting over).*serving`))
	harness.Check(t, err)
	harness.Check(t, r.Process.Shutdown())
	mysqltest.Exec(t, conn, "INSERT INTO tickets VALUES (2, 2)")
	both()
	expectNoCopy(t, r.Process)
	name := launch.DatabaseOf(mysql)
	across := pgtest.Connect(t, reader.Process.URL)
	pgtest.Exec(t, across, "SET pilaster.read = 'strong'")
	if n := pgtest.Value[int64](t, across, fmt.Sprintf("SELECT count(*) FROM customers c JOIN %s.%[1]s.tickets t ON t.customer = c.id", name)); n != 2 {
		t.Errorf("the join across sources has %d rows", n)
	}

	harness.Says(t, refusal(t, "detach", mysql, "--data", t.TempDir(), "--store", r.store), "has a writer at work")
	harness.Check(t, r.Process.Shutdown())
	harness.Says(t, refusal(t, run(source, t.TempDir(), "--store", r.store)...), "was made from another source, mysql://")
	if status, output := harness.Command(t, "detach", mysql, "--data", t.TempDir(), "--store", r.store); status != 0 {
		t.Fatal(output)
	}
	r.promote(r.launch())
	r.CompareTables(t)
	expectNoCopy(t, r.Process)
}
