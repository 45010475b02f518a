package tests

import (
	"flag"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
	"pilaster/tests/randomsql"
)

var randomQueries = flag.Int("queries", 1500, "how many random queries to compare")

// TestRandomQueries compares random queries with Postgres, on rows in both stores. Every
// fourth query runs without the optimizer too, unless it reads the large table.
func TestRandomQueries(t *testing.T) {
	g := randomsql.New(*seed)
	pair := harness.NewPair(t, randomsql.Schema()+g.Rows(1))
	pair.Write(t, g.Rows(3)+"ANALYZE; SET jit = off; SET statement_timeout = '2s'")
	pgtest.Exec(t, pair.Replica, "SET statement_timeout = '1min'")
	plain := pgtest.Connect(t, pair.Process.URL)
	pgtest.Exec(t, plain, "SET pilaster.read = 'strong'; SET pilaster.optimize = off; SET statement_timeout = '5s'")

	patience := map[*pgx.Conn]int{pair.Replica: *randomQueries / 50_000, plain: 1 + *randomQueries/10_000}
	compared, withRows, failures, unfinished := 0, 0, 0, map[*pgx.Conn]int{}
	for refused := 0; compared < *randomQueries; {
		sql := g.Query()
		want, err := answer.Fetch(t.Context(), pair.Source, sql)
		harness.Check(t, err)
		if want.Error != nil || len(want.Rows) > 100_000 { // it has no plan for some full joins, or takes too long
			if refused++; refused > 100+compared/4 {
				t.Fatalf("Postgres refuses too many queries, the last with %v:\n%s", want.Error, sql)
			}
			continue
		}
		compared, withRows = compared+1, withRows+min(len(want.Rows), 1)
		for _, conn := range []*pgx.Conn{pair.Replica, plain} {
			if conn == plain && (compared%4 != 0 || !randomsql.IsSmall(sql)) {
				continue
			}
			got, err := answer.Fetch(t.Context(), conn, sql)
			harness.Check(t, err)
			// A cross join may have billions of rows that Postgres's plan happens never to ask for.
			if got.Error != nil && got.Error.Code == "57014" && unfinished[conn] < patience[conn] {
				unfinished[conn]++
			} else if err := answer.Compare(sql, want, got); err != nil {
				t.Errorf("optimized: %t\n%s\n%v", conn != plain, sql, err)
				if failures++; failures == 20 {
					t.FailNow()
				}
			}
		}
	}
	t.Logf("%d queries, %d with rows; too slow: %d with the optimizer, %d without", compared, withRows, unfinished[pair.Replica], unfinished[plain])
	if withRows < compared/2 {
		t.Error("most queries return no rows")
	}
}
