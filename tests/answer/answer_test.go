package answer_test

import (
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// Postgres plays both sides: the second query of each case stands for another server's answer to the first.
func TestCompare(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	const rows = "SELECT * FROM (VALUES (1, 'x'), (1, 'y'), (2, 'z')) v (a, b) "
	for _, c := range []struct {
		want, got string
		equal     bool
	}{
		{"SELECT 1 a", "SELECT 1 a", true},
		{"SELECT 1 a", "SELECT 2 a", false},
		{"SELECT 1 a", "SELECT 1 b", false},
		{"SELECT 1 a", "SELECT 1::bigint a", false},
		{"SELECT 1 a WHERE false", "SELECT 1 b WHERE false", false},
		{"SELECT 1.0 a", "SELECT 1.00 a", false},
		{"SELECT '' a", "SELECT NULL::text a", false},
		{"SELECT 1 a", "SELECT 1 a UNION ALL SELECT 1", false},
		{"SELECT 0.3::float8 a", "SELECT 0.1::float8 + 0.2::float8 a", true},
		{"SELECT 0.3::float8 a", "SELECT 0.300001::float8 a", false},
		{"SELECT 'Infinity'::float8 a", "SELECT '-Infinity'::float8 a", false},
		{"SELECT 1 / 0", "SELECT 2 / 0", true},
		{"SELECT 1 / 0", "SELECT missing", false},
		{"SELECT 1 / 0", "SELECT 1", false},
		{rows, rows + "ORDER BY b DESC", true},
		{rows + "ORDER BY a", rows + "ORDER BY a, b DESC", true},
		{rows + "ORDER BY 1", rows + "ORDER BY a, b DESC", true},
		{rows + "ORDER BY a", rows + "ORDER BY a DESC", false},
		{rows + "ORDER BY a, b || ''", rows + "ORDER BY a, b DESC", false},
	} {
		want, err := answer.Fetch(t.Context(), conn, c.want)
		if err != nil {
			t.Fatal(err)
		}
		got, err := answer.Fetch(t.Context(), conn, c.got)
		if err != nil {
			t.Fatal(err)
		}
		if err := answer.Compare(c.want, want, got); (err == nil) != c.equal {
			t.Errorf("%s\nagainst %s\ngave %v", c.want, c.got, err)
		}
	}
}
