package projections

import (
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

const events = `
CREATE EXTENSION citext;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE place AS (city text, zip int);
CREATE DOMAIN cents AS bigint;
CREATE TABLE owners (login citext PRIMARY KEY, code char(3) NOT NULL UNIQUE, rate numeric NOT NULL UNIQUE, team text COLLATE "und-x-icu");
INSERT INTO owners VALUES ('Ann', 'a', 1.0, 'b'), ('bob', 'b', 2.00, 'B'), ('Cy', 'c', 3, 'a');
CREATE TABLE events (id int PRIMARY KEY, login citext, code char(3), rate numeric, at timestamptz, local timestamp, day date, clock time,
	big int, free numeric, f4 real, cash money, span interval, due cents, tags text[], doc jsonb, ip inet, uid uuid, ok bool, home place,
	word text COLLATE caseless, state text, raw bytea, ratio numeric GENERATED ALWAYS AS (free / big) VIRTUAL);
CREATE PROCEDURE happen(first int, last int) LANGUAGE sql AS $$
	INSERT INTO events SELECT n, (ARRAY['ANN', 'ann', 'Bob', 'cy', 'dee'])[n % 6], chr(97 + n % 4), round(n % 4, n % 3),
		'2024-09-28 00:00+00'::timestamptz + n * interval '13 minutes', '2023-12-25'::timestamp + n * interval '5 hours', '2024-01-01'::date + n,
		'00:00'::time + n * interval '7 minutes', CASE WHEN n % 50 = 0 THEN 2e9 ELSE n END, round(n / 7.0, n % 4), n % 64, n % 90 * 1.25::money,
		n * interval '1 day 5 hours', nullif(n % 9, 0), ARRAY['t' || n % 3, 'u'], jsonb_build_object('n', n % 5, 'k', 'k' || n % 3, 'b', n % 2 = 0),
		('10.0.0.' || n % 5)::inet, md5((n % 4)::text)::uuid, nullif(n % 7, 0) > 1, ('c' || n % 3, n)::place, chr(97 + n % 20),
		(ARRAY['sad', 'fine', 'glad'])[n % 4], decode(md5(n::text), 'hex')
	FROM generate_series(first, last) n
$$;
CALL happen(1, 300);
CREATE VIEW shown AS SELECT *, now() - at AS age, 100 / big AS share, current_setting('TimeZone') AS zone FROM events;
CREATE TABLE logs (id int, level int, text text, PRIMARY KEY (id)) PARTITION BY RANGE (id);
CREATE TABLE logs_old PARTITION OF logs FOR VALUES FROM (0) TO (50);
CREATE TABLE logs_new PARTITION OF logs DEFAULT;
INSERT INTO logs SELECT n, n % 3, 'line ' || n FROM generate_series(1, 90) n;
`

// A form without queries must answer its own definition. A query that begins with ! must not be answered.
var forms = []projection{
	{sql: "SELECT code, uid, ok, due, clock < '12:00', sum(cash), min(cash), sum(span), max(span), sum(due), avg(due), sum(f4), avg(f4) FROM events GROUP BY 1, 2, 3, 4, 5"},
	{sql: "SELECT ok, min(code), max(ip), min(raw), max(clock), min(free + id), sum(free), avg(free), max(word || id), count(doc), count(home) FROM events GROUP BY 1"},
	{sql: "SELECT code, bool_and(ok), bool_or(ok), every(id > 3) FILTER (WHERE ok) FROM events GROUP BY 1"},
	{sql: "SELECT free::numeric(8,-1), round(free / 10, 1), state::varchar(2), count(*) FROM events GROUP BY 1, 2, 3"},
	{sql: "SELECT to_char(at, 'YYYY-MM-DD'), to_char(day, 'IYYY-IW'), local::time, count(*) FROM events GROUP BY 1, 2, 3"},
	{sql: "SELECT doc->>'k', (doc->'b')::bool, doc ? 'n', sum((doc->'n')::int), sum((doc->>'n')::numeric) FROM events GROUP BY 1, 2, 3"},
	{sql: "SELECT tags[1], 't1' = ANY (tags), (home).city, host(ip), state::mood, count(*) FROM events GROUP BY 1, 2, 3, 4, 5"},
	{sql: `SELECT concat(code, '-', due), initcap(state), regexp_replace(state, 'a.', ''), lower(login), nullif(due, 3), count(*) FILTER (WHERE state LIKE 's%'),
		count(*) FILTER (WHERE due IN (1, 2) OR id BETWEEN 5 AND 9), sum(CASE code WHEN 'a' THEN free ELSE 0 END) FROM events GROUP BY 1, 2, 3, 4, 5`},
	{sql: "SELECT team, min(team), count(*), sum(id) FROM events JOIN owners USING (login) GROUP BY 1"},
	{sql: "SELECT e.id, e.rate, o.rate, o.login FROM events e JOIN owners o ON o.rate = e.rate"},
	{sql: "SELECT id, o.code, team FROM events e LEFT JOIN owners o ON o.code = e.code ORDER BY team"},
	{sql: "SELECT id, tags, doc, home, cash FROM events ORDER BY state, word, login, uid, raw, ip, span, code"},
	{sql: "SELECT state, sum(due) FROM shown GROUP BY 1", queries: []string{"SELECT state, sum(due) FROM shown GROUP BY 1"}},
	{sql: "SELECT state, ok, sum(due), max(id), count(*) FILTER (WHERE id > 9) FROM events GROUP BY 1, 2", queries: []string{
		"SELECT state, ok, grouping(state, ok), sum(due), count(*), max(id), count(DISTINCT ok) FROM events GROUP BY CUBE (1, 2)",
		"SELECT upper(state), count(*) FILTER (WHERE id > 9), count(*) FILTER (WHERE ok), avg(due) FROM events GROUP BY ROLLUP (1)",
		"SELECT state, count(*), sum(due) FROM events WHERE state = 'none' GROUP BY ROLLUP (1)",
		"SELECT m, (SELECT count(*) FROM events WHERE state = m::text AND ok) FROM unnest(ARRAY['sad', 'mad']) m",
		"SELECT state, rank() OVER (ORDER BY sum(due)) FROM events GROUP BY 1",
	}},
	{sql: "SELECT id, big FROM events ORDER BY big", queries: []string{
		"SELECT big * 2 FROM events WHERE id IN (SELECT id FROM logs WHERE id % 50 <> 0)",
		"SELECT double FROM (SELECT id + id AS double, big FROM events) e WHERE EXISTS (SELECT FROM logs WHERE id = double)",
		"SELECT id FROM (SELECT id, upper(state), big FROM events ORDER BY big, id LIMIT 5) e",
		"SELECT id FROM (SELECT id, state FROM events UNION ALL SELECT id, text FROM logs) u",
	}},
	{sql: "SELECT id, level FROM logs_old ORDER BY level", queries: []string{
		"SELECT id FROM logs WHERE level = 1",
		"SELECT text FROM logs WHERE level = 1",
		"SELECT tableoid::regclass, text FROM logs WHERE level = 1",
		"SELECT count(*) FROM logs",
	}},
	{sql: "SELECT at::date, date_trunc('month', local)::date, sum(id) FROM events GROUP BY 1, 2", queries: []string{
		"SELECT date_trunc('week', at), extract(dow FROM at), date_trunc('year', local), sum(id) FROM events WHERE local >= '2024-01-01' GROUP BY 1, 2, 3",
		"!SELECT local::date, sum(id) FROM events GROUP BY 1",
		"!SET TimeZone = 'Asia/Tokyo'; SELECT at::date, sum(id) FROM events GROUP BY 1",
	}},
	{sql: "SELECT date_trunc('day', at AT TIME ZONE 'Asia/Kolkata'), date_trunc('day', at, 'UTC'), date_bin('1 day', at, '2024-01-01 00:00+00'), sum(id) FROM events GROUP BY 1, 2, 3", queries: []string{
		"SELECT date_trunc('month', at AT TIME ZONE 'Asia/Kolkata'), sum(id) FROM events WHERE at AT TIME ZONE 'Asia/Kolkata' >= '2024-09-29' GROUP BY 1",
		"SET TimeZone = 'Asia/Tokyo'; SELECT date_trunc('day', at, 'UTC'), sum(id) FROM events GROUP BY 1",
		"!SET TimeZone = 'UTC+3'; SELECT date_trunc('day', at, 'UTC'), sum(id) FROM events GROUP BY 1",
	}},
	{sql: "SELECT date_trunc('hour', at), count(*) FROM events GROUP BY 1", queries: []string{
		"SELECT extract(hour FROM at), count(*) FROM events GROUP BY 1",
	}},
	// There the clocks go from 2:45 to 3:45, and the rest of that hour is truncated to 2:00.
	{sql: "SET TimeZone = 'Pacific/Chatham'; SELECT date_trunc('hour', at), count(*) FROM events GROUP BY 1", queries: []string{
		"SELECT date_trunc('hour', at), count(*) FROM events GROUP BY 1",
		"!SELECT extract(hour FROM at), count(*) FROM events GROUP BY 1",
	}},
}

// TestFormsOfDefinitionsAndQueries compares each as it is built, with changes laid over it, and once those are stored.
func TestFormsOfDefinitionsAndQueries(t *testing.T) {
	pair := harness.NewPair(t, events)
	pgtest.Exec(t, pair.Replica, useAlways)
	afterSetting := func(sql string) string {
		if set, rest, ok := strings.Cut(sql, "; "); ok {
			pair.Write(t, set)
			pgtest.Exec(t, pair.Replica, set)
			return rest
		}
		return sql
	}
	for i, form := range forms {
		afterSetting("SET TimeZone = 'Europe/Berlin'; ")
		if _, err := pair.Replica.Exec(t.Context(), "CALL pilaster.create_projection('p', $1)", afterSetting(form.sql)); err != nil {
			t.Errorf("%s\n%v", form.sql, err)
			continue
		}
		if form.queries == nil {
			form.queries = []string{form.sql}
		}
		pair.Write(t, "DELETE FROM events WHERE id % 23 = $1 OR id BETWEEN 1000 * $1 AND 1000 * $1 + 9", i)
		pair.Write(t, "CALL happen(1000 * ($1 + 1), 1000 * ($1 + 1) + 20)", i)
		pair.Write(t, "UPDATE owners SET team = team || 'x' WHERE login = 'bob'; UPDATE logs SET level = (level + 1) % 3 WHERE id % 7 = 0")
		pair.Compare(t, afterSetting(form.queries[0]))
		await(t, pair, caughtUp)
		for _, sql := range form.queries {
			sql, refused := strings.CutPrefix(sql, "!")
			sql = afterSetting(sql)
			if want := pair.Compare(t, sql); want.Error != nil || len(want.Rows) == 0 {
				t.Errorf("%s\ngives no rows: %v", sql, want.Error)
			} else if plan := explain(t, pair.Replica, sql); strings.Contains(plan, "Projection Scan") == refused {
				t.Errorf("%s\n%s", sql, plan)
			}
		}
		pgtest.Exec(t, pair.Replica, "CALL pilaster.drop_projection('p')")
	}
	expectCalm(t, pair)
}
