package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"pilaster/tests/answer"
)

type functionSuite struct {
	Rows  int            `default:"10000000" help:"Rows of the table."`
	Match *regexp.Regexp `help:"Only the lines of functions.txt that match."`
}

// functionLines has a line for each case: a name, Postgres's SQL and, if it differs, DuckDB's
// or a dash, between tabs. SQL that is not a query is an expression, whose values are counted.
//
//go:embed functions.txt
var functionLines string

// functionColumns are valid in both engines. Every hundredth n is NULL.
const functionColumns = `id::int AS id, (n * 7919 % 1000003)::int AS i, (n * 2654435761 % 4000000007)::bigint AS b,
	(n % 50 + 1)::int AS small, (n * 31 % 1000000 * 0.01)::numeric(12,2) AS price, (n * 17 % 9973 + 1)::float8 / 7 AS f,
	'kind ' || n % 20 AS kind, 'User ' || n * 7919 % 1000003 || '@host' || n % 977 || '.example, ' || substr(md5(n::text), 1, 12) AS t,
	(n % 99991)::text AS digits, date '2015-01-01' + (n % 3650)::int AS d, timestamp '2024-01-01' + n * interval '3 seconds' AS ts,
	timestamptz '2024-01-01 00:00+00' + n * interval '3 seconds' AS tz, md5(n::text)::uuid AS u, ARRAY[n % 7, n % 100, n]::int[] AS list`

const functionDocument = `'{"id": ' || n || ', "tags": ["a", "b' || n % 9 || '"], "user": {"name": "u' || n % 1000 || '", "plan": "free"}}'`

func (s *functionSuite) run(ctx context.Context, l *lab) error {
	progress("making %d rows in each engine", s.Rows)
	admin, err := l.startSource(ctx)
	if err != nil {
		return err
	}
	postgres, err := l.newSourceDatabase(ctx, admin, "template0")
	if err != nil {
		return err
	}
	duck, err := openDuckDB("")
	if err != nil {
		return err
	}
	l.onClose(duck.Close)
	from := fmt.Sprintf(" FROM (SELECT id, CASE WHEN id %% 100 > 0 THEN id END AS n FROM generate_series(1::bigint, %d) g(id)) x", s.Rows)
	create := "CREATE TABLE sample AS SELECT " + functionColumns + ", (" + functionDocument + ")"
	err = errors.Join(duck.execute(ctx, create+"::json AS doc"+from), execute(ctx, postgres,
		create+"::jsonb AS doc, inet '10.0.0.0' + n AS address, int8range(n, n + 9) AS span"+from,
		"ALTER TABLE sample ADD PRIMARY KEY (id)", "VACUUM ANALYZE", "CHECKPOINT"))
	if err != nil {
		return err
	}
	process, err := l.newPilaster(ctx)
	if err != nil {
		return err
	}
	r := &queryRun{querySuite: &querySuite{Runs: 1}, postgres: postgres, duck: duck}
	if r.replica, err = process.start(ctx); err != nil {
		return err
	}
	rows := [][]string{{"Case", "Pilaster ms", "DuckDB ms", "Postgres ms", "Pilaster / DuckDB", "Pilaster / Postgres"}}
	for line := range strings.Lines(functionLines) {
		if s.Match != nil && !s.Match.MatchString(line) {
			continue
		}
		fields := append(strings.Split(strings.TrimSpace(line), "\t"), "")
		row, err := r.timeCase(ctx, fields[1], cmp.Or(fields[2], fields[1]))
		if err != nil {
			r.wrong = append(r.wrong, fmt.Errorf("%s: %w", fields[0], err))
			continue
		}
		rows = append(rows, append(fields[:1], row...))
	}
	printTable(fmt.Sprintf("Functions and operators on %d rows", s.Rows), rows...)
	return errors.Join(r.wrong...)
}

func asQuery(sql string) string {
	if strings.HasPrefix(sql, "SELECT ") {
		return sql
	}
	return "SELECT count(" + sql + ") FROM sample"
}

func (r *queryRun) timeCase(ctx context.Context, sql, duckSQL string) ([]string, error) {
	q := benchQuery{sql: asQuery(sql), want: new(answer.Answer)}
	postgres, err := timed(func() (err error) {
		q.want, err = fetchRows(ctx, r.postgres, q.sql)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("on Postgres: %w", err)
	}
	ours, err := r.timePilaster(ctx, q)
	row := []string{milliseconds(ours), "", milliseconds(postgres), "", ratio(ours, postgres)}
	if err != nil || duckSQL == "-" {
		return row, err
	}
	var duck time.Duration
	q.sql = asQuery(duckSQL)
	duck, err = r.timeDuckDB(ctx, q)
	row[1], row[3] = milliseconds(duck), ratio(ours, duck)
	return row, err
}
