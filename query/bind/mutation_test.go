package bind_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pilaster/internal/sqlerr"
	"pilaster/tests/answer"
)

var (
	leaf = regexp.MustCompile(`\b[tu]\.[abce]\b|\b[a-e]\b|\b\d\d?\b|'[xyz]'`)
	// grafts stand in for a column or a constant.
	grafts = strings.Split(`a;b;c;d;e;t.a;t.b;u.a;u.b;1;2;2.5;'1';'x';null;true;$1;(b + 1);(b > 10);count(*);max(a);sum(t.b);min(u.a);grouping(b);`+
		`rank() over (order by b);sum(b) over ();generate_series(1, 2);(select 1);(select t.b);(select max(t.a));(select max(e) from u);`+
		`(select count(*) from u where u.b = t.b);(b in (select b from u));coalesce(b, 0);nullif(b + 0, 10);greatest(a, b);b::text;`+
		`case b + 0 when 10 then 1 end;(b + 0 between 1 and 15)`, ";")
	// leavesOrderOpen finds the statements whose rows may depend on the order of evaluation.
	leavesOrderOpen = regexp.MustCompile(`limit|offset|distinct on|string_agg|row_number|lag\(|rows |greatest|order by.*generate_series|generate_series.*order by`)
)

// Grafting puts aggregates, subqueries and the like in places that no one would think to try.
func TestMutatedStatementsMatchPostgres(t *testing.T) {
	postgres, pilaster := connectBoth(t)
	seeds := slices.DeleteFunc(slices.Concat(statements(t, "accepted.sql"), statements(t, "rejected.sql")), func(sql string) bool {
		return !strings.Contains(sql, "from t")
	})
	random := rand.New(rand.NewPCG(3, 4))
	failures := 0
	fail := func(sql string, problem ...any) {
		t.Helper()
		if t.Error(append([]any{sql, "\n"}, problem...)...); failures >= 20 {
			t.FailNow()
		}
		failures++
	}
	for range 2500 {
		sql := seeds[random.IntN(len(seeds))]
		for range 1 + random.IntN(2) {
			if places := leaf.FindAllStringIndex(sql, -1); len(places) > 0 {
				at := places[random.IntN(len(places))]
				sql = sql[:at[0]] + grafts[random.IntN(len(grafts))] + sql[at[1]:]
			}
		}
		want, got := describe(t, postgres, sql), describe(t, pilaster, sql)
		switch {
		case got.unsupported():
		case want.err.Code == string(sqlerr.AmbiguousParameter) && got.err.Code != "":
			// Postgres copies an untyped parameter for each item of IN, and so meets this error first.
		case want.shape != got.shape || want.err.Code != got.err.Code:
			fail(sql, "got", got, "\nwant", want)
		case want.err.Code == "" && want.params == 0:
			wantRows, err := answer.Fetch(t.Context(), postgres, sql)
			check(t, err)
			gotRows, err := answer.Fetch(t.Context(), pilaster, sql)
			check(t, err)
			// SQL leaves open whether an expression that fails is reached.
			open := leavesOrderOpen.MatchString(sql) || wantRows.Error != nil
			crashed := gotRows.Error != nil && gotRows.Error.Code == string(sqlerr.InternalError)
			if err := answer.Compare(sql, wantRows, gotRows); crashed || err != nil && !open {
				fail(sql, err)
			}
		}
	}
}
