package projections

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
	"pilaster/tests/randomsql"
)

var randomQueries = flag.Int("queries", 200, "how many random queries to compare with each kind of projection")

// TestRandomQueries gives every table of the random queries a projection, in which %[2]d and %[3]d are two smaller tables.
func TestRandomQueries(t *testing.T) {
	const joined = " FROM t%[1]d a JOIN t%[2]d b ON b.id = a.i JOIN t%[3]d c ON c.id = a.s JOIN t%[3]d d ON d.id = b.r JOIN t%[1]d e ON e.id = a.b"
	g := randomsql.New(*seed)
	pair := harness.NewPair(t, randomsql.Schema()+g.Rows(1))
	pair.Write(t, "ANALYZE; SET jit = off; SET statement_timeout = '2s'")
	pgtest.Exec(t, pair.Replica, useAlways)
	for _, definition := range []string{
		"SELECT a.s, a.i, a.n, a.t, a.ts FROM t%[1]d a ORDER BY a.t, a.f",
		"SELECT a.*, b.*, c.*, d.*, e.*" + joined + " ORDER BY b.n",
		"SELECT min(f), max(f), sum(f), sum(n), avg(i), max(t), count(v), max(ts) FROM t%[1]d GROUP BY id, s, i, b, r, n, t, v, ok, d, ts",
		"SELECT sum(a.f), avg(a.n), sum(a.b), min(a.d), max(a.ts), min(a.t), max(a.n), count(b.t)" + joined +
			" GROUP BY a.s, a.i, a.b, a.r, a.ok, a.v, date_trunc('day', a.ts), b.t, b.r, b.ok, c.d, c.i, d.n",
	} {
		const tables = 7
		for table := range tables {
			sql := fmt.Sprintf(definition+" -- %[3]d", table, max(table-1, 0), max(table-2, 0))
			create(t, pair, fmt.Sprint("p", table), sql)
		}
		for n := range *randomQueries {
			if n%25 == 24 {
				pair.Write(t, g.Rows(11+n%17))
			}
			compareRandom(t, pair, g.Query())
		}
		uses := pgtest.Value[int](t, pair.Replica, "SELECT sum(uses)::int FROM pilaster.projections")
		if t.Logf("%d uses of %s", uses, definition); uses < *randomQueries/50 {
			t.Error("that is too few")
		}
		for table := range tables {
			pgtest.Exec(t, pair.Replica, "CALL pilaster.drop_projection($1)", fmt.Sprint("p", table))
		}
	}
	expectCalm(t, pair)
}

// compareRandom passes over the queries that read no projection, and those that Postgres has no plan or no time for.
func compareRandom(t *testing.T, pair *harness.Pair, sql string) {
	t.Helper()
	plan, err := answer.Fetch(t.Context(), pair.Replica, "EXPLAIN "+sql)
	if harness.Check(t, err); plan.Error == nil && !strings.Contains(explain(t, pair.Replica, sql), "Projection Scan") {
		return
	}
	want, err := answer.Fetch(t.Context(), pair.Source, sql)
	if harness.Check(t, err); want.Error != nil || len(want.Rows) > 100_000 {
		return
	}
	got, err := answer.Fetch(harness.Patience(t), pair.Replica, sql)
	harness.Check(t, err)
	if err := answer.Compare(sql, want, got); err != nil {
		t.Errorf("%s\n%v", sql, err)
	}
}
