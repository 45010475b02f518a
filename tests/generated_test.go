package tests

import (
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

// TestUnsentGeneratedColumns uses the kind that the source does not send: virtual from 18 on, and stored before.
func TestUnsentGeneratedColumns(t *testing.T) {
	t.Parallel()
	pair := harness.NewPair(t, "")
	kind := pgtest.Value[string](t, pair.Source, "SELECT CASE WHEN current_setting('server_version_num')::int < 180000 THEN 'STORED' ELSE 'VIRTUAL' END")
	write := func(sql string) { pair.Write(t, strings.ReplaceAll(sql, "KIND", kind)) }
	write(`CREATE TABLE item (total numeric(8,1) GENERATED ALWAYS AS (price * n) KIND, id int PRIMARY KEY, price numeric, n int,
			label text COLLATE "C" GENERATED ALWAYS AS (coalesce(name, 'no ') || n::text) KIND, name text, one bigint GENERATED ALWAYS AS (1) KIND);
		INSERT INTO item (id, price, n, name) VALUES (1, 1.25, 3, 'a'), (2, 7, NULL, 'B'), (3, 0.05, 1, NULL);
		CREATE TABLE part (id int PRIMARY KEY, half int GENERATED ALWAYS AS (id / 2.0) KIND) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF part FOR VALUES FROM (0) TO (5);
		CREATE TABLE high PARTITION OF part DEFAULT;
		INSERT INTO part SELECT generate_series(1, 9);
		CREATE VIEW priced AS SELECT id, total FROM item;
		CREATE TABLE page (id int PRIMARY KEY, body text, words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) KIND);
		INSERT INTO page VALUES (1, 'some text')`)
	compare := func() {
		for _, sql := range []string{
			"TABLE item", "TABLE part", "TABLE priced", "SELECT i, to_json(i) FROM item i", "SELECT a, c FROM item i (a, b, c)",
			"SELECT id, total, label FROM item GROUP BY id", "SELECT label, collation for (label) FROM item ORDER BY label",
			"SELECT * FROM part p LEFT JOIN item i ON i.id = p.half", "SELECT half, count(*) FROM part WHERE half > 1 GROUP BY 1",
			"SELECT id, (SELECT sum(half) FROM part WHERE half < total) FROM item", "SELECT id, body FROM page",
		} {
			if want := pair.Compare(t, sql); want.Error != nil {
				t.Errorf("%s: %v", sql, want.Error)
			}
		}
	}
	compare()
	write(`UPDATE item SET n = n + 1; ALTER TABLE item RENAME n TO swap; ALTER TABLE item RENAME price TO n; ALTER TABLE item RENAME swap TO price;
		ALTER TABLE item DROP one, ADD twice int GENERATED ALWAYS AS (id * 2) KIND`)
	compare()
	got, err := answer.Fetch(t.Context(), pair.Replica, "SELECT words FROM page")
	if harness.Check(t, err); got.Error == nil || got.Error.Code != "0A000" {
		t.Errorf("a column that cannot be computed gave %v", got)
	}
}
