package kafka

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

// connect opens a strong session on one of a replica's databases.
func connect(t *testing.T, process *launch.Replica, database string) *pgx.Conn {
	conn := pgtest.Connect(t, process.URL+"?dbname="+database)
	pgtest.Exec(t, conn, "SET pilaster.read = 'strong'")
	return conn
}

func readFile(t *testing.T, path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	harness.Check(t, err)
	return string(content)
}

// startWith runs a replica of the lab's topics and of other sources, and returns once it serves.
func (l *lab) startWith(others ...string) *launch.Replica {
	program, err := launch.Start(harness.Binary(l), append(append([]string{"run"}, others...), l.url(), "--data", l.dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")...)
	harness.Check(l, err)
	l.Cleanup(func() { _ = program.Kill() })
	l.process = &launch.Replica{Program: program}
	harness.Check(l, l.process.AwaitServing(harness.Patience(l)))
	return l.process
}

func TestSeveralSources(t *testing.T) {
	l := newLab(t)
	l.options = "?database=events"
	l.create("web.clicks", 1)
	l.send("web.clicks", 0, record{value: `{"customer":1}`}, record{value: `{"customer":1}`}, record{value: `{"customer":2}`})
	// The two servers give their tables and their enums the same OIDs.
	server, away := pgtest.Start(t), pgtest.Start(t)
	crm, shop := server.URL("postgres"), away.NewDatabase(t)
	const schema = `CREATE TABLE orders (id int PRIMARY KEY, customer int, size size);`
	pgtest.Exec(t, pgtest.Connect(t, crm), `CREATE TYPE size AS ENUM ('large', 'small');`+schema+`
		CREATE TABLE customers (id int PRIMARY KEY, name text); INSERT INTO customers VALUES (1, 'Ann'), (2, 'Bo'); INSERT INTO orders VALUES (9, 2, 'small')`)
	writer := pgtest.Connect(t, shop)
	pgtest.Exec(t, writer, `CREATE TYPE size AS ENUM ('small', 'large');`+schema+`INSERT INTO orders VALUES (1, 1, 'large'), (2, 1, 'small');
		CREATE VIEW big AS SELECT id, customer FROM orders WHERE size > 'small';
		CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (5)`)
	start := func() *launch.Replica { return l.startWith(crm, shop) }
	harness.Check(t, start().AwaitReady(harness.Patience(t)))
	home, events := connect(t, l.process, "postgres"), connect(t, l.process, "events")

	const joined = `SELECT name, (SELECT count(*) FROM test_1.orders WHERE customer = c.id), count(k.*)
		FROM postgres.public.customers c JOIN events.web.clicks k ON k.customer = c.id GROUP BY c.id ORDER BY 1`
	expect(t, home, joined, "Ann,2,2 Bo,0,1")
	expect(t, events, joined, "Ann,2,2 Bo,0,1")
	for sql, want := range map[string]string{
		"SELECT count(*) FROM web.clicks":    "3",
		"SELECT count(*) FROM events.clicks": "3",
		"SELECT public.orders.id, test_1.public.orders.id FROM orders, test_1.public.orders ORDER BY 2": "9,1 9,2",
		"SELECT min(o.size), max(p.size) FROM orders o, test_1.orders p WHERE p.size <> 'small'":        "small,large",
		"SELECT name FROM test_1.big JOIN customers c ON c.id = big.customer":                           "Ann",
		"SELECT * FROM test_1.parts":                                                  "5",
		"SELECT table_name FROM events.pilaster.tables":                               "clicks",
		"SELECT database, kind, consistency FROM pilaster.sources ORDER BY 1 LIMIT 2": "events,kafka,per-key order only postgres,postgres,whole transactions",
	} {
		expect(t, home, sql, want)
	}
	for sql, code := range map[string]string{
		"SELECT 1 FROM orders o JOIN test_1.orders p ON o.size = p.size": "42883", "SELECT 1 FROM test_1.absent": "42P01", "SELECT 1 FROM parts": "42P01",
		"SELECT 1 FROM nowhere.public.orders": "0A000", "SELECT 1 FROM test_1.pg_catalog.pg_class": "0A000",
	} {
		harness.Says(t, ask(t, home, sql), code)
	}

	// A transaction keeps its snapshot of each source. A prepared statement takes new ones, and new definitions.
	const count = "SELECT count(*) FROM test_1.orders WHERE id > $1"
	pgtest.Exec(t, home, "BEGIN")
	before := pgtest.Value[int](t, home, count, 0)
	pgtest.Exec(t, writer, "ALTER TABLE orders ADD n float8 DEFAULT random(); INSERT INTO orders VALUES (3, 2, 'small')")
	during := pgtest.Value[int](t, events, count, 0) - pgtest.Value[int](t, home, count, 0)
	pgtest.Exec(t, home, "COMMIT")
	if after := pgtest.Value[int](t, home, count, 0); before != 2 || during != 1 || after != 3 {
		t.Errorf("counted %d, %d more in another session, and %d", before, during, after)
	}
	if status, output := harness.Command(t, "verify", "--data", l.dir, "--load", "100"); status != 0 {
		t.Errorf("verify ended with status %d: %s", status, output)
	}

	// The others go on without one, also through a restart, and its last copy can be joined.
	away.Stop(t)
	harness.Check(t, l.process.Shutdown())
	home = connect(t, start(), "postgres")
	pgtest.Exec(t, pgtest.Connect(t, crm), "UPDATE customers SET name = 'Al' WHERE id = 1")
	l.send("web.clicks", 0, record{value: `{"customer":2}`})
	expect(t, home, "SELECT min(name), count(*) FROM customers JOIN web.clicks ON id = customer", "Al,4")
	pgtest.Exec(t, home, "RESET pilaster.read")
	expect(t, home, joined, "Al,2,2 Bo,1,2")
}
