package kafka

import (
	"os/exec"
	"strings"
	"testing"

	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestSourcesOfThreeKindsAreListedAndJoined(t *testing.T) {
	l := newLab(t)
	l.options = "?database=events"
	for _, topic := range []string{"clicks", "sales.leads", "web.pages"} {
		l.create(topic, 1)
		l.send(topic, 0, record{value: `{"customer":1}`})
	}
	server, mysql := pgtest.Start(t), mysqltest.Start(t, mysqltest.MySQL)
	postgres, billing := pgtest.Connect(t, server.URL("postgres")), mysql.NewDatabase(t)
	pgtest.Exec(t, postgres, `CREATE TYPE tier AS ENUM ('low', 'high'); CREATE SCHEMA sales;
		CREATE TABLE customers (id serial PRIMARY KEY, name text, tier tier DEFAULT 'high'); COMMENT ON TABLE customers IS 'Who buys';
		CREATE TABLE sales.leads (customer int PRIMARY KEY REFERENCES customers); CREATE VIEW best AS SELECT name FROM customers WHERE tier = 'high';
		INSERT INTO customers (name) VALUES ('Ann'); INSERT INTO sales.leads VALUES (1)`)
	invoices := mysqltest.Connect(t, billing)
	mysqltest.Exec(t, invoices, "CREATE TABLE invoices (id int PRIMARY KEY, customer int, total decimal(6,2)); INSERT INTO invoices VALUES (1, 1, 9.5)")
	harness.Check(t, l.startWith(server.URL("postgres"), billing).AwaitReady(harness.Patience(t)))
	names := strings.NewReplacer("BILLING", launch.DatabaseOf(billing))

	// What a tool lists, it can read.
	for database, want := range map[string]string{
		"postgres": "events,clicks events_sales,leads public,best public,customers sales,leads BILLING,invoices web,pages",
		"events":   "postgres,best postgres,customers postgres_sales,leads public,clicks sales,leads BILLING,invoices web,pages",
		"BILLING":  "events,clicks events_sales,leads postgres,best postgres,customers postgres_sales,leads BILLING,invoices web,pages",
	} {
		conn := connect(t, l.process, names.Replace(database))
		expect(t, conn, `SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema')
			AND has_table_privilege(format('%I.%I', table_schema, table_name), 'SELECT') ORDER BY 1, 2`, names.Replace(want))
		for table := range strings.FieldsSeq(strings.ReplaceAll(names.Replace(want), ",", ".")) {
			column := ask(t, conn, "SELECT attname FROM pg_attribute WHERE attnum = 1 AND attrelid = '"+table+"'::regclass")
			expect(t, conn, "SELECT count("+table+"."+column+") FROM "+names.Replace(database)+"."+table, "1")
		}
		expect(t, conn, "SELECT datname FROM pg_database ORDER BY 1", names.Replace("events postgres BILLING"))
	}
	events := connect(t, l.process, "events")
	expect(t, events, "SELECT pg_typeof(tier), reltuples FROM postgres.customers, pg_class WHERE relname = 'customers' AND tier > 'low'::postgres.tier", "postgres.tier,1")
	psql := exec.Command(server.Program("psql"), "--no-psqlrc", l.process.URL+"?dbname=events", "-c", `\dt+ postgres.*`, "-c", `\d postgres.customers`, "-c", `\d+ postgres.best`, "-c", `\l`)
	output, err := psql.CombinedOutput()
	if harness.Says(t, string(output), "Who buys", "nextval('postgres.customers_id_seq'::regclass)", "'high'::postgres.tier", "FROM postgres.customers",
		`TABLE "postgres_sales.leads" CONSTRAINT "leads_customer_fkey" FOREIGN KEY (customer) REFERENCES postgres.customers(id)`); err != nil {
		t.Errorf("%v: %s", err, output)
	}

	joined := names.Replace(`SELECT name, sum(total), (SELECT count(*) FROM events.public.clicks WHERE customer = c.id)
		FROM postgres.public.customers c JOIN BILLING.invoices ON customer = c.id GROUP BY c.id`)
	expect(t, events, joined, "Ann,9.50,1")
	const listed = "SELECT count(*) FROM pg_tables WHERE tablename = 'later'"
	expect(t, events, listed, "0")
	mysqltest.Exec(t, invoices, "CREATE TABLE later (id int PRIMARY KEY)")
	l.safe = pgtest.Connect(t, l.process.URL+"?dbname=events")
	l.await(listed, "1")

	// Each of two sources goes away in turn, and the rest go on.
	harness.Check(t, mysql.Crash())
	pgtest.Exec(t, postgres, "UPDATE customers SET name = 'Al'")
	l.send("clicks", 0, record{value: `{"customer":1}`})
	expect(t, events, "SELECT name, count(*) FROM postgres.customers JOIN clicks ON customer = id GROUP BY 1", "Al,2")
	l.await("SELECT state FROM pilaster.sources WHERE kind = 'mysql'", "retrying")
	expect(t, l.safe, joined, "Al,9.50,2")
	server.Stop(t)
	harness.Check(t, mysql.Resume(harness.Patience(t)))
	mysqltest.Exec(t, mysqltest.Connect(t, billing), "INSERT INTO invoices VALUES (2, 1, 1)")
	l.send("clicks", 0, record{value: `{"customer":1}`})
	l.await(joined, "Al,10.50,3")
}
