package access

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestEachLoginKeepsToItsSources(t *testing.T) {
	t.Parallel()
	mysql, shop := mysqltest.Start(t, mysqltest.MySQL), pgtest.Start(t).URL("postgres")
	billing, events := mysql.NewDatabase(t), mysql.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, shop), `CREATE ROLE chief LOGIN SUPERUSER PASSWORD 'chief';
		CREATE TABLE customers (id int PRIMARY KEY); INSERT INTO customers VALUES (1); GRANT SELECT ON customers TO PUBLIC`)
	invoices := mysqltest.Connect(t, billing)
	mysqltest.Exec(t, invoices, "CREATE TABLE invoices (id int PRIMARY KEY); CREATE TABLE cards (id int PRIMARY KEY); INSERT INTO invoices VALUES (1)")
	mysqltest.Exec(t, mysqltest.Connect(t, events), "CREATE TABLE clicks (id int PRIMARY KEY); INSERT INTO clicks VALUES (1)")
	names := strings.NewReplacer("SHOP", launch.DatabaseOf(shop), "BILLING", launch.DatabaseOf(billing), "EVENTS", launch.DatabaseOf(events))

	dir := t.TempDir()
	config, secret := filepath.Join(dir, "pilaster.toml"), filepath.Join(dir, "secret")
	harness.Check(t, os.WriteFile(secret, []byte("narrow\r\n"), 0o600))
	harness.Check(t, os.WriteFile(config, fmt.Appendf(nil, names.Replace(`
		[users.wide]
		password = "wide"
		tables = ["*", "!cards"]
		[users.narrow]
		password_file = %q
		databases = ["BILLING"]
		tables = ["BILLING.inv*", "clicks"]`), secret), 0o600))
	program, err := launch.Start(harness.Binary(t), "run", shop, billing, events, "--config", config, "--data", filepath.Join(dir, "data"), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	harness.Check(t, err)
	replica := &launch.Replica{Program: program}
	t.Cleanup(func() { harness.Check(t, replica.Shutdown()) })
	harness.Check(t, replica.AwaitReady(harness.Patience(t)))
	at := func(database string) string { return replica.URL + names.Replace(database) }

	refused(t, at("SHOP"), "wide", "wide")
	refused(t, at("BILLING"), "chief", "chief")
	refused(t, at("BILLING"), "wide", "narrow")
	refused(t, at("EVENTS"), "narrow", "narrow")
	refused(t, at("absent"), "wide", "wide")
	wide, narrow := pgtest.Connect(t, as(t, at("BILLING"), "wide")), pgtest.Connect(t, as(t, at("BILLING"), "narrow"))
	chief, builtIn := pgtest.Connect(t, as(t, at("SHOP"), "chief")), pgtest.Connect(t, at("SHOP"))
	const listed = "SELECT table_name FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1"
	for sql, want := range map[string][4]string{
		"TABLE BILLING.BILLING.invoices": {"1", "1", "0A000", "1"},
		"TABLE BILLING.BILLING.cards":    {"42501", "42501", "0A000", ""},
		"TABLE EVENTS.clicks":            {"1", "42P01", "42P01", "1"},
		"TABLE SHOP.public.customers":    {"0A000", "0A000", "1", "1"},
		listed:                           {"clicks, invoices", "invoices", "customers", "cards, clicks, customers, invoices"},
		"SELECT count(*) FROM pg_class WHERE relname = 'customers'":           {"0", "0", "1", "1"},
		"SELECT count(*) FROM pilaster.sources":                               {"2", "1", "1", "3"},
		"SELECT table_name FROM pilaster.tables":                              {"invoices", "invoices", "customers", "customers"},
		"SELECT count(*), count(state) FROM pg_stat_activity":                 {"2 1", "2 1", "2 1", "4 4"},
		"SELECT current_user, rolcanlogin FROM pg_roles WHERE rolname = user": {"wide t", "narrow t", "chief t", "pilaster t"},
		"CALL pilaster.moveout()":                                             {"42501", "42501", "42501", ""},
		"SELECT count(*) FROM pilaster.status":                                {"42501", "42501", "42501", "1"},
		"SET LOCAL ROLE pilaster; SELECT current_user":                        {"22023", "22023", "22023", "pilaster"},
		"SET LOCAL ROLE chief; SELECT count(*) FROM BILLING.BILLING.invoices": {"22023", "22023", "0A000", "0A000"},
	} {
		expect(t, wide, names.Replace(sql), want[0])
		expect(t, narrow, names.Replace(sql), want[1])
		expect(t, chief, names.Replace(sql), want[2])
		expect(t, builtIn, names.Replace(sql), want[3])
	}
	stop := fmt.Sprintf("SELECT pg_terminate_backend(%d)", narrow.PgConn().PID())
	expect(t, wide, stop, "42501")
	expect(t, chief, stop, "f")
	harness.Says(t, replica.Output(), `pattern matches no table" user=narrow pattern=clicks`)

	// Patterns go by today's names, also in an older snapshot.
	pgtest.Exec(t, narrow, "BEGIN; TABLE invoices")
	mysqltest.Exec(t, invoices, "RENAME TABLE invoices TO archive; CREATE TABLE inventory (id int PRIMARY KEY)")
	expect(t, wide, "SET pilaster.read = strong; SELECT count(*) FROM archive", "1")
	expect(t, narrow, "TABLE invoices", "42501")
	expect(t, narrow, "ROLLBACK; SET pilaster.read = strong; SELECT count(*) FROM inventory", "0")
}
