package clients

import (
	"fmt"
	"net/url"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

func TestForeignDataWrapper(t *testing.T) {
	pair := newPair(t)
	local := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	pgtest.Exec(t, local, `CREATE EXTENSION postgres_fdw;
		CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy'); CREATE TYPE address AS (street text, zip int);
		CREATE DOMAIN positive AS numeric(10, 2); CREATE DOMAIN code AS varchar(8)`)
	for name, server := range map[string]string{"source": pair.SourceURL, "replica": pair.Process.URL} {
		u, err := url.Parse(server)
		harness.Check(t, err)
		password, _ := u.User.Password()
		pgtest.Exec(t, local, fmt.Sprintf(`CREATE SCHEMA %[1]s;
			CREATE SERVER %[1]s FOREIGN DATA WRAPPER postgres_fdw
				OPTIONS (host '%s', port '%s', dbname '%s', fetch_size '2', use_remote_estimate 'true');
			CREATE USER MAPPING FOR CURRENT_USER SERVER %[1]s OPTIONS (user '%[5]s', password '%s');
			IMPORT FOREIGN SCHEMA public EXCEPT (cheerful) FROM SERVER %[1]s INTO %[1]s;
			IMPORT FOREIGN SCHEMA sales FROM SERVER %[1]s INTO %[1]s OPTIONS (import_default 'true');
			ANALYZE %[1]s.orders, %[1]s.spending, %[1]s.events`, name, u.Hostname(), u.Port(), u.Path[1:], u.User.Username(), password))
	}
	for _, sql := range []string{
		`SELECT relname, reltuples, attname, format_type(atttypid, atttypmod), attnotnull, attcollation, attgenerated, pg_get_expr(adbin, adrelid)
			FROM pg_class c JOIN pg_attribute ON attrelid = c.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
			WHERE relnamespace = current_schema::regnamespace AND attnum > 0`,
		"SELECT * FROM customers",
		"SELECT * FROM orders WHERE total > 5 AND id = ANY ('{10,12}') ORDER BY placed DESC LIMIT 5",
		"SELECT name, sum(total), count(*) FROM customers c JOIN orders o ON o.customer = c.id GROUP BY 1",
		"SELECT n, (SELECT max(amount) FROM lines WHERE order_id = n) FROM generate_series(10, 12) n",
		"SELECT o::text FROM orders o LEFT JOIN best ON who = customer",
		"BEGIN; SELECT FROM dogs; SAVEPOINT s; SELECT FROM events; ROLLBACK TO s; SELECT FROM animals; COMMIT",
	} {
		fetch := func(schema string) *answer.Answer {
			pgtest.Exec(t, local, "SET search_path = "+schema+", public")
			a, err := answer.Fetch(harness.Patience(t), local, sql)
			harness.Check(t, err)
			return a
		}
		want := fetch("source")
		if err := answer.Compare(sql, want, fetch("replica")); err != nil || len(want.Rows) == 0 {
			t.Errorf("%s\n%v %v", sql, err, want.Error)
		}
	}
}
