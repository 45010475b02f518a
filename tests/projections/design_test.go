package projections

import (
	"fmt"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

func TestDesignServesOtherConstants(t *testing.T) {
	pair := harness.NewPair(t, `
		CREATE TABLE "Shop's" (id int PRIMARY KEY, city text, "size" int);
		INSERT INTO "Shop's" SELECT n, 'city ' || n % 40, n % 7 FROM generate_series(0, 999) n;
		CREATE TABLE orders AS SELECT n AS id, n * 31 % 1000 AS shop, '2024-01-01'::timestamp + n % 9973 * interval '10 minutes' AS at,
			(n % 977)::numeric(8,2) AS total, n * 7919::bigint % 1000003 AS buyer FROM generate_series(1, 600000) n;
		ALTER TABLE orders ADD PRIMARY KEY (id)`)
	workload := []string{
		`SELECT city, sum(total * 2), avg(total) FROM orders JOIN "Shop's" s ON s.id = shop WHERE size <> %d GROUP BY 1`,
		`SELECT extract(month FROM at), count(*), max(total) FROM orders WHERE at >= '2024-01-0%d' GROUP BY 1`,
		`SELECT buyer %% 3, shop, sum(total) FROM orders WHERE shop > %d GROUP BY ROLLUP (1, 2)`,
		`SELECT id, total FROM orders WHERE buyer BETWEEN %d000 AND %[1]d400 AND md5(total::text) > '8'`,
	}
	create(t, pair, "idle", "SELECT total FROM orders ORDER BY 1")
	for _, sql := range workload {
		pair.Compare(t, fmt.Sprintf(sql, 1))
	}
	design := func(flags ...string) string {
		t.Helper()
		status, output := harness.Command(t, append([]string{"design", "--data", pair.Dir}, flags...)...)
		if status != 0 {
			t.Fatalf("status %d\n%s", status, output)
		}
		return output
	}
	harness.Says(t, design("--budget", "1kB"), " 0 projections proposed", "idle has not been used")
	harness.Says(t, design("--budget", "1 GiB"), "aggregate, about", "gain:", "apply cost", "600 for Shop's", "CALL pilaster.create_projection(")
	if n := pgtest.Value[int](t, pair.Replica, "SELECT count(*) FROM pilaster.projections"); n != 1 {
		t.Fatalf("a proposal made %d projections", n-1)
	}
	output := design("--apply")
	pair.Write(t, `UPDATE orders SET total = total + 1 WHERE id % 1000 = 0; UPDATE "Shop's" SET city = 'new' WHERE id = 1`)
	await(t, pair, caughtUp)
	// The last query may have been too quick to be recorded.
	for _, sql := range workload[:3] {
		sql = fmt.Sprintf(sql, 5)
		if pair.Compare(t, sql); !strings.Contains(explain(t, pair.Replica, sql), "Projection Scan") {
			t.Errorf("no projection serves %s\n%s", sql, output)
		}
	}
	pair.Compare(t, fmt.Sprintf(workload[3], 5))
	if again := design(); strings.Contains(again, "aggregate") {
		t.Errorf("more is proposed:\n%s", again)
	}
}
