package projections

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

func TestBadDefinitionsAreRefused(t *testing.T) {
	pair := openShop(t)
	create(t, pair, "taken", "SELECT units FROM sales ORDER BY 1")
	for _, c := range []struct{ name, sql, code, says string }{
		{"taken", "SELECT units FROM sales", "42710", "already exists"},
		{"", "SELECT units FROM sales", "42602", "name"},
		{"p", "DELETE FROM sales", "42601", "one SELECT"},
		{"p", "SELECT nothing FROM sales", "42703", "nothing"},
		{"p", "SELECT units FROM sales WHERE units > 1", "0A000", "condition"},
		{"p", "SELECT units + 1 FROM sales", "0A000", "expression"},
		{"p", "SELECT units FROM sales LIMIT 1", "0A000", "LIMIT"},
		{"p", "SELECT units, name FROM sales JOIN regions ON name = note", "0A000", "unique key"},
		{"p", "SELECT tip, count(*) FROM sales GROUP BY 1", "0A000", "numeric"},
		{"p", "SELECT count(DISTINCT units) FROM sales", "0A000", "DISTINCT"},
		{"p", "SELECT at > now(), count(*) FROM sales GROUP BY 1", "0A000", "now"},
		{"p", "SELECT day::text, count(*) FROM sales GROUP BY 1", "0A000", "calls"},
		{"p", "SELECT units, count(*) FROM sales GROUP BY 1 HAVING count(*) > 1", "0A000", "HAVING"},
		{"p", "SELECT sum(1 / units) FROM sales", "22012", "division by zero"},
	} {
		_, err := pair.Replica.Exec(t.Context(), "CALL pilaster.create_projection($1, $2)", c.name, c.sql)
		if report, ok := errors.AsType[*pgconn.PgError](err); !ok || report.Code != c.code || !strings.Contains(report.Message, c.says) {
			t.Errorf("%s: got %v, want %s with %q", c.sql, err, c.code, c.says)
		}
	}
	if names := pgtest.Value[string](t, pair.Replica, "SELECT string_agg(name, ',') FROM pilaster.projections"); names != "taken" {
		t.Errorf("the projections are %s", names)
	}
}

// TestLookalikesAreNotAnswered asks what a projection nearly holds.
func TestLookalikesAreNotAnswered(t *testing.T) {
	pair := openShop(t)
	create(t, pair, "daily", "SELECT date_trunc('day', at), segment, sum(units), sum(ratio) FROM sold GROUP BY 1, 2")
	refused := func(sql string) {
		t.Helper()
		if plan := explain(t, pair.Replica, sql); strings.Contains(plan, "Projection") {
			t.Errorf("%s\n%s", sql, plan)
		}
	}
	for _, sql := range []string{
		"SELECT sum(units) FROM sales WHERE at >= '2024-03-20 10:00'",
		"SELECT sum(units) FROM sales WHERE at <= '2024-03-20'",
		"SELECT date_trunc('hour', at), sum(units) FROM sales GROUP BY 1",
		"SELECT sum(DISTINCT units) FROM sales",
		"SELECT sum(units) FROM sales WHERE random() < 0.5",
		"SELECT segment, sum(units) FROM sales JOIN customers c ON c.id = units GROUP BY 1",
		"SELECT segment, sum(units) FROM sales LEFT JOIN customers c ON c.id = customer AND segment > 'a' GROUP BY 1",
		"SELECT segment, sum(units) FROM customers c LEFT JOIN sales ON c.id = customer GROUP BY 1",
		"SELECT sum(units) FROM sales WHERE EXISTS (SELECT FROM items WHERE items.kind = sales.kind)",
		"SELECT string_agg(segment, ',') FROM sold",
	} {
		refused(sql)
	}
	pgtest.Exec(t, pair.Replica, "SET TimeZone = 'Asia/Tokyo'")
	refused("SELECT date_trunc('day', at), sum(units) FROM sales GROUP BY 1")
}

func TestDDLRebuildsOrRetires(t *testing.T) {
	pair := openShop(t)
	const sql = "SELECT segment, sum(units) FROM sales JOIN customers c ON c.id = customer GROUP BY 1"
	create(t, pair, "segments", sql)
	for _, step := range []struct{ ddl, retired string }{
		{ddl: "DROP VIEW sold; ALTER TABLE sales ADD extra int DEFAULT 3, DROP wait CASCADE; UPDATE sales SET units = 9 WHERE id < 50"},
		{ddl: "ALTER TABLE sales ALTER units TYPE bigint USING units * 2"},
		{ddl: "ALTER TABLE sales RENAME units TO x; ALTER TABLE sales RENAME serial TO units"},
		{ddl: "ALTER TABLE customers RENAME segment TO class", retired: `"segment" does not exist`},
		{ddl: "ALTER TABLE customers RENAME class TO segment"},
		{ddl: "TRUNCATE customers; INSERT INTO customers VALUES (1, 'r1', 'only')"},
		{ddl: "ALTER TABLE customers REPLICA IDENTITY FULL, DROP CONSTRAINT customers_pkey; INSERT INTO customers VALUES (1, 'r2', 'twin')", retired: "unique key"},
	} {
		pair.Write(t, step.ddl)
		if pair.Compare(t, sql); step.retired != "" {
			await(t, pair, "state = 'retired' AND rows = 0 AND reason LIKE '%"+step.retired+"%'")
			continue
		}
		harness.Check(t, pair.Process.Await(harness.Patience(t), "its use after "+step.ddl, func() bool {
			return strings.Contains(explain(t, pair.Replica, sql), "Projection Scan")
		}))
		pair.Compare(t, sql)
	}
}

func TestPlannerChoosesByCost(t *testing.T) {
	pair := harness.NewPair(t, `CREATE TABLE t AS SELECT n AS id, n * 7919::bigint % 100003 AS k, n % 10 AS v, n % 3 AS rest FROM generate_series(1, 200000) n;
		ALTER TABLE t ADD PRIMARY KEY (id)`)
	create(t, pair, "by_k", "SELECT id, v FROM t ORDER BY k")
	create(t, pair, "by_v", "SELECT v, count(*) FROM t GROUP BY 1")
	for sql, scans := range map[string][]string{
		"SELECT sum(v) FROM t WHERE k < 100":     {"Projection Scan on by_k"},
		"SELECT rest FROM t WHERE k = 77":        {"Projection Scan on by_k", "Column Scan on t"},
		"SELECT sum(rest) FROM t WHERE k < 9000": {"Column Scan on t"},
		"SELECT k FROM t WHERE id = 5":           {"Column Scan on t"},
		"SELECT count(*) FROM t WHERE v > 3":     {"Projection Scan on by_v"},
	} {
		plan := explain(t, pair.Replica, sql)
		if harness.Says(t, plan, scans...); strings.Count(plan, "Scan on") != len(scans) {
			t.Errorf("%s\n%s", sql, plan)
		}
		pair.Compare(t, sql)
	}
}
