package history

import (
	"net/url"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

const orders = `CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, total numeric(10,2), status text);
	INSERT INTO orders SELECT i, i % 7, i * 1.5, 'open' FROM generate_series(1, 1000) i;`

func TestMomentsThatCannotBeRead(t *testing.T) {
	r := newRig(t, orders)
	r.fails("SET pilaster.as_of = 'noon-ish'", "22023", "10 minutes ago")
	r.fails("SET pilaster.as_of = 'infinity'", "22023", "out of range")
	r.at("1 hour ago")
	r.fails("SELECT * FROM orders", "72000", "History began then")
	r.at("-2 days")
	r.fails("SELECT * FROM orders", "72000", "--retain is 24h")
	r.at("tomorrow 12:00")
	r.fails("SELECT * FROM orders", "22023", "in the future")
	r.at("")
	r.at(pgtest.Value[string](t, r.Replica, "SELECT history_from::text FROM pilaster.sources"))
	r.fails("SELECT * FROM orders", "42P01", "does not exist") // it had yet to be seen

	// The replica is away while a table is written to and then rewritten, and another dropped.
	r.run("RESET pilaster.as_of")
	r.Write(t, "CREATE TABLE doomed (id int PRIMARY KEY); CREATE TABLE steady (id int PRIMARY KEY)")
	r.sync()
	before, want := r.now(), r.fetch(r.Source, "SELECT * FROM orders")
	r.sync()
	harness.Check(t, r.Process.Shutdown())
	r.Write(t, "DELETE FROM orders WHERE id > 10; INSERT INTO doomed VALUES (1)")
	alone := r.now()
	r.Write(t, "INSERT INTO steady VALUES (1)")
	during, steady := r.now(), r.fetch(r.Source, "SELECT * FROM steady")
	r.Write(t, "ALTER TABLE orders ALTER total TYPE float8; DROP TABLE doomed; INSERT INTO steady VALUES (2)")
	r.Start(t)
	r.sync()
	r.at(before)
	r.gives("SELECT * FROM orders", want)
	for _, moment := range []string{alone, during} {
		r.at(moment)
		r.fails("SELECT * FROM orders", "55000", "has a gap from")
		r.fails("SELECT * FROM doomed", "55000", "has a gap from")
	}
	r.gives("SELECT * FROM steady", steady)
}

func TestATransactionReadsSeveralMoments(t *testing.T) {
	r := newRig(t, orders)
	const sums = "SELECT customer, count(*), sum(total) FROM orders GROUP BY 1"
	r.run("CALL pilaster.create_projection('sums', '"+sums+"')", "SET pilaster.projections = 'always'", "PREPARE sums AS "+sums)
	first, was := r.now(), r.fetch(r.Source, sums)
	r.Write(t, "UPDATE orders SET total = 0 WHERE id % 2 = 0")
	is := r.fetch(r.Source, sums)
	r.run("BEGIN")
	r.gives("EXECUTE sums", is)
	r.Write(t, "DELETE FROM orders")
	r.run("SET LOCAL pilaster.as_of = '" + first + "'")
	r.gives("EXECUTE sums", was)
	r.run("DECLARE past CURSOR FOR "+sums, "RESET pilaster.as_of")
	r.gives("EXECUTE sums", is)
	r.gives("FETCH ALL past", was)
	r.run("COMMIT")
	r.Compare(t, sums)
	r.at("now")
	r.Compare(t, sums)
}

func TestSeveralSourcesAreReadAtOneMoment(t *testing.T) {
	t.Parallel()
	other := pgtest.Shared(t).NewDatabase(t)
	writer := pgtest.Connect(t, other)
	pgtest.Exec(t, writer, "CREATE SCHEMA crm; CREATE TABLE crm.customers AS SELECT generate_series(0, 6) id, 'old' name; ALTER TABLE crm.customers ADD PRIMARY KEY (id)")
	source := pgtest.Shared(t).NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), orders)
	// The second source follows the first on the command line.
	process, err := launch.Start(harness.Binary(t), "run", source, other, "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	harness.Check(t, err)
	replica := &launch.Replica{Program: process}
	defer func() { harness.Check(t, replica.Kill()) }()
	harness.Check(t, replica.AwaitReady(harness.Patience(t)))
	address, err := url.Parse(replica.URL)
	harness.Check(t, err)
	address.Path = launch.DatabaseOf(source)
	r := rig{&harness.Pair{Process: replica, Source: pgtest.Connect(t, source), Replica: pgtest.Connect(t, address.String())}, t}

	const joined = "SELECT count(*) FROM orders JOIN crm.customers c ON c.id = customer WHERE name = 'old'"
	moment, want := r.now(), r.fetch(r.Source, "SELECT count(*) FROM orders")
	r.Write(t, "DELETE FROM orders WHERE id > 500")
	pgtest.Exec(t, writer, "UPDATE crm.customers SET name = 'new'; ALTER TABLE crm.customers RENAME TO clients")
	r.run("SET pilaster.read = 'strong'", "SELECT * FROM "+launch.DatabaseOf(other)+".crm.clients")
	r.at(moment)
	r.gives(joined, want)
}

func TestWithoutHistory(t *testing.T) {
	r := newRig(t, orders, "--retain", "0")
	want := r.fetch(r.Source, "SELECT * FROM orders")
	r.run("CALL pilaster.clone('orders', 'kept')")
	r.Write(t, "DELETE FROM orders WHERE id > 10")
	r.Call(t, "mergeout")
	r.Write(t, "DROP TABLE orders")
	r.Call(t, "mergeout")
	r.gives("SELECT * FROM kept", want)
	r.fails("CALL pilaster.undrop('orders')", "72000", "keeps no history")
	r.at("now")
	r.fails("SELECT * FROM kept", "72000", "keeps no history")

	for _, flags := range [][]string{{"--retain", "91d"}, {"--retain", "soon"}, {"--history-disk", "0"}} {
		status, output := harness.Command(t, append([]string{"run", r.SourceURL, "--data", t.TempDir()}, flags...)...)
		if harness.Says(t, output, flags[0]); status == 0 {
			t.Errorf("%v was accepted", flags)
		}
	}
}
