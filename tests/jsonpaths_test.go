package tests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

// shapedDocument is the SQL of row i's document. Its paths are of each type, and are missing or null in some rows.
const shapedDocument = `CASE WHEN i % 53 = 0 THEN NULL WHEN i % 59 = 0 THEN (ARRAY['null', '"plan"', '[{"n": 1}]', '{}', '7'])[1 + i % 5]::jsonb
	ELSE jsonb_build_object(
		'plan', (ARRAY['free', 'pro', '', E'a"b\\é\n', '12', 'true', 'null', NULL])[1 + i * 7 % 8], 'n', nullif(i % 97, 3) - 20, 'seq', i,
		'big', i::bigint * 3000017, 'price', round((i % 1000) / 7.0, i % 3), 'ratio', sqrt(i::float8), 'digits', (i % 30)::text, 'tags', jsonb_build_array(i % 3),
		'odd', CASE i % 400 WHEN 1 THEN '"x"' WHEN 2 THEN '{"in": 1}' WHEN 3 THEN '1.5' WHEN 4 THEN 'true' WHEN 5 THEN '"12"' ELSE to_jsonb(i % 20) END,
		'app', CASE WHEN i % 41 = 0 THEN '["beta", {"v": "4.1"}]' ELSE jsonb_build_object('beta', nullif(i % 3, 0) = 1, 'v', '4.' || i % 5, '0', i % 4) END)
		- (ARRAY['plan', 'n', 'price', 'app', 'odd', '', '', '', '', '', ''])[1 + i % 11] END`

func insertShaped(table string, from, to int) string {
	return fmt.Sprintf("INSERT INTO %s SELECT i, i %% 7, %s FROM generate_series(%d, %d) i;", table, shapedDocument, from, to)
}

// pathQueries draws queries that follow paths in every way of writing them.
type pathQueries struct{ *rand.Rand }

func (g pathQueries) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// follow spells a path from a column, as text or as jsonb.
func (g pathQueries) follow(column, path string, text bool) string {
	keys, arrow, suffix := strings.Split(path, "."), "", ""
	if text {
		arrow, suffix = ">", "_text"
	}
	last := len(keys) - 1
	switch g.IntN(5) {
	case 0:
		return fmt.Sprintf("(%s #>%s '{%s}')", column, arrow, strings.Join(keys, ","))
	case 1:
		return fmt.Sprintf("jsonb_extract_path%s(%s, '%s')", suffix, column, strings.Join(keys, "', '"))
	case 2:
		return fmt.Sprintf("(%s['%s'] #>%s '{}')", column, strings.Join(keys, "']['"), arrow)
	default:
		for _, key := range keys[:last] {
			column += " -> '" + key + "'"
		}
		return fmt.Sprintf("(%s ->%s '%s')", column, arrow, keys[last])
	}
}

// value returns an expression of a document, and constants to compare it with. Unless it may fail, it casts only what fits.
func (g pathQueries) value(column string, mayFail bool) (expr string, constants []string) {
	path := g.pick("plan", "n", "seq", "big", "price", "ratio", "digits", "odd", "odd.in", "tags", "app.beta", "app.v", "app.0", "app", "none")
	numbers := []string{"0", "12", "1.5", "-3", "500", "3000017"}
	casts := map[string]string{
		"n": "int2 int int8 numeric float8 numeric(9,1) float4", "seq": "int int8 numeric", "big": "int8 numeric float8", "price": "numeric float8",
		"ratio": "numeric float8", "app.beta": "bool", "odd.in": "int", "none": "int bool",
	}[path]
	if mayFail {
		casts = "int2 int int8 numeric float8 bool"
	}
	switch way := g.IntN(5); {
	case way == 0 && !mayFail:
		return g.follow(column, path, false), []string{`'"pro"'`, `'12'`, `'12.0'`, `'"12"'`, `'true'`, `'"true"'`, `'false'`, `'null'`, `'"null"'`, `'[1]'`, `'"4.1"'`}
	case way == 1 && !mayFail || casts == "":
		return g.follow(column, path, true), []string{"'pro'", "''", "'12'", "'true'", "'null'", "'4.1'", "'1.5'"}
	}
	cast := g.pick(strings.Fields(casts)...)
	if cast == "bool" {
		numbers = []string{"true", "false"}
	}
	return g.follow(column, path, g.IntN(3) > 0) + "::" + cast, numbers
}

func (g pathQueries) condition(column string, depth int) string {
	expr, constants := g.value(column, false)
	switch g.IntN(7 + 3*depth) {
	case 0:
		return expr + g.pick(" IS NULL", " IS NOT NULL")
	case 1:
		return fmt.Sprintf("%s IN (%s, %s)", expr, g.pick(constants...), g.pick(constants...))
	case 2, 3:
		member := func() string {
			return g.pick(`"plan": "pro"`, `"plan": "12"`, `"plan": "true"`, `"plan": "null"`, `"plan": null`, `"plan": 12`, `"plan": ""`, `"n": 12.0`, `"n": null`,
				`"odd": 12`, `"odd": "12"`, `"odd": true`, `"odd": {"in": 1}`, `"odd": {}`, `"price": 2`, `"tags": [1]`, `"tags": 1`, `"none": 1`,
				`"app": {"beta": true}`, `"app": {"beta": false, "v": "4.1"}`, `"app": {}`, `"app": "beta"`, `"app": {"0": 1}`)
		}
		part := "'{" + g.pick(member(), member(), member()+", "+member(), "") + "}'"
		return g.pick(column+" @> "+part, column+" @> "+part, part+" <@ "+column, column+" -> 'app' @> "+g.pick(`'{"beta": true}'`, `'"beta"'`))
	case 4, 5:
		return expr + g.pick(" = ", " = ", " <> ", " < ", " >= ") + g.pick(constants...)
	case 6:
		return g.pick("k = 3", "k IN (1, 2)", "id < 900", "id > 21000")
	case 7:
		return "NOT (" + g.condition(column, depth-1) + ")"
	default:
		return "(" + g.condition(column, depth-1) + g.pick(" OR ", " OR ", " AND ") + g.condition(column, depth-1) + ")"
	}
}

func (g pathQueries) query() string {
	table, condition := g.pick("docs", "docs", "parts", "late"), g.condition("doc", 2)
	value, _ := g.value("doc", false)
	risky, _ := g.value("doc", true)
	// Equal numbers print as the first of them does, so groups are only counted.
	grouped := func(expr, rest string) string {
		return fmt.Sprintf("SELECT v IS NULL, count(*), sum(n), sum(n * ids) FROM (SELECT %s v, count(*) n, sum(id) ids FROM %s GROUP BY 1) g GROUP BY 1", expr, rest)
	}
	switch g.IntN(10) {
	case 0:
		return fmt.Sprintf("SELECT id, %s, doc FROM %s WHERE id %% 23 < 2 AND %s", value, table, condition)
	case 1:
		return fmt.Sprintf("SELECT id, %s FROM %s ORDER BY 2 %s, id LIMIT 7", value, table, g.pick("", "DESC", "NULLS FIRST", "DESC NULLS LAST"))
	case 2:
		return grouped(value, fmt.Sprintf("(SELECT s.id, t.doc FROM generate_series(-3, 3000) s(id) LEFT JOIN %s t ON t.id = s.id * 7 AND %s) j", table, condition))
	case 3: // which fails unless the rows at fault are left out
		return fmt.Sprintf("SELECT count(%s) FROM %s WHERE %s", risky, table, g.pick("id > 0", "id BETWEEN 406 AND 409", "id = 401", "id > 21990", "id % 400 = 7"))
	case 4:
		return fmt.Sprintf("SELECT sum(CASE WHEN jsonb_typeof(doc -> 'odd') = 'number' THEN %s::numeric END) FROM %s WHERE %s", g.follow("doc", "odd", true), table, condition)
	case 5:
		return fmt.Sprintf(`SELECT a ->> 'v', sum(n::int), count(*) FILTER (WHERE %s) FROM (SELECT doc -> 'app' a, doc ->> 'n' n, * FROM %s OFFSET 0) s GROUP BY 1`, condition, table)
	case 6:
		return fmt.Sprintf("SELECT count(*), sum(t.id) FROM %s t JOIN (VALUES (12), (-3), (700)) v(n) ON %s::int = v.n WHERE %s", table, g.follow("doc", g.pick("n", "seq"), true), condition)
	case 7:
		return grouped(value, table+" WHERE "+condition)
	default:
		return fmt.Sprintf("SELECT count(*), sum(id) FROM %s WHERE %s", table, condition)
	}
}

// The rows lie in blocks that store their paths, in blocks that store none or others, and in the delta trees.
func TestJSONPathsAnswerAsPostgresDoes(t *testing.T) {
	pair := harness.NewPair(t, `CREATE TABLE docs (id int PRIMARY KEY, k int, doc jsonb);
		CREATE TABLE late (id int PRIMARY KEY, k int); INSERT INTO late SELECT i, i % 7 FROM generate_series(1, 300) i;
		CREATE TABLE parts (id int PRIMARY KEY, k int, doc jsonb) PARTITION BY RANGE (id); CREATE TABLE empty PARTITION OF parts DEFAULT;
		CREATE TABLE few PARTITION OF parts FOR VALUES FROM (0) TO (7); CREATE TABLE many PARTITION OF parts FOR VALUES FROM (7) TO (30000);`+
		insertShaped("docs", 1, 2500)+insertShaped("parts", 1, 1500))
	g, failures := pathQueries{rand.New(rand.NewPCG(*seed, 4))}, 0
	for _, stage := range []struct{ change, then string }{
		{"SELECT", "moveout"},
		{`ALTER TABLE late ADD doc jsonb DEFAULT '{"n": 5, "plan": "pro"}';` + insertShaped("late", 301, 1500) + insertShaped("docs", 21000, 21004), "moveout"},
		{insertShaped("docs", 21005, 22000) + insertShaped("parts", 21900, 22000) + "UPDATE docs SET doc = doc - 'seq' WHERE k = 2 AND doc ? 'seq'; DELETE FROM docs WHERE id % 400 < 6", ""},
		{"UPDATE docs SET doc = doc || '{\"odd\": \"y\"}' WHERE id = 2007", "mergeout"},
	} {
		if pair.Write(t, stage.change); stage.then != "" {
			pair.Call(t, stage.then)
		}
		for range sized(100, 2500) {
			// Until the first change, one table has no documents.
			if sql := g.query(); stage.change != "SELECT" || !strings.Contains(sql, " late") {
				if pair.Compare(t, sql).Error != nil {
					failures++
				}
			}
		}
	}
	if failures == 0 || failures > sized(100, 2500) {
		t.Errorf("Postgres refused %d queries", failures)
	}
	pair.CompareTables(t)

	// A projection stores the paths too, and hides its rows that have changed since.
	pgtest.Exec(t, pair.Replica, "CALL pilaster.create_projection('by_k', 'SELECT id, k, doc FROM docs ORDER BY k')")
	pgtest.Exec(t, pair.Replica, "SET pilaster.projections = always")
	for round := range sized(40, 1000) {
		if round%10 == 5 {
			pair.Write(t, fmt.Sprintf("UPDATE docs SET doc = doc || '{\"n\": %d}' WHERE id %% 100 = %[1]d %% 100 AND doc ? 'n'", round))
		}
		pair.Compare(t, g.query())
	}
	if pgtest.Value[int](t, pair.Replica, "SELECT uses FROM pilaster.projections") == 0 {
		t.Error("no query read the projection")
	}
}

func TestJSONPathsAreReadAsColumns(t *testing.T) {
	pair := harness.NewPair(t, "CREATE TABLE docs (id int PRIMARY KEY, k int, doc jsonb);"+insertShaped("docs", 1, 1000))
	// What is written after a restart has its paths too.
	harness.Check(t, pair.Process.Shutdown())
	pair.Start(t)
	pair.Write(t, insertShaped("docs", 1001, 2000))
	pair.Call(t, "moveout")
	const paths = "SELECT string_agg(concat_ws(' ', path, type, blocks), '; ' ORDER BY path) FROM pilaster.columns WHERE path LIKE '[\"p%' AND stored_bytes > 0"
	if got := pgtest.Value[string](t, pair.Replica, paths); got != `["plan"] text 2; ["price"] numeric 2` {
		t.Errorf("pilaster.columns lists %s", got)
	}
	explain := func(condition string) string {
		pair.Compare(t, "SELECT count(*) FROM docs WHERE "+condition)
		plan, err := answer.Fetch(t.Context(), pair.Replica, "EXPLAIN ANALYZE SELECT count(*) FROM docs WHERE "+condition)
		harness.Check(t, err)
		return fmt.Sprint(plan.Rows)
	}
	for _, condition := range []string{
		"(doc ->> 'seq')::int < 10", "(doc -> 'seq')::bigint = 1500", "doc['seq']::numeric > 1200.5", `doc @> '{"seq": 17}'`,
		"jsonb_extract_path_text(doc, 'seq')::int IN (1, 2)", "(doc #>> '{seq}')::int < 10 OR doc ->> 'plan' = 'zz'",
	} {
		harness.Says(t, explain(condition), `doc["seq"]::`, "read=1 skipped=1")
	}
	// A row that a cast would refuse keeps it out of the scan, unless its block is skipped.
	pair.Write(t, `INSERT INTO docs VALUES (3000, 0, '{"seq": "none"}')`)
	harness.Says(t, explain("id < 3000 AND (doc ->> 'seq')::int < 10"), `doc["seq"]::integer <`)
	harness.Says(t, explain("doc ->> 'seq' <> 'none' AND (doc ->> 'seq')::int < 10"), `doc["seq"]::text::integer <`)
	if pair.Compare(t, "SELECT sum((doc ->> 'seq')::int) FROM docs").Error == nil {
		t.Error("the cast did not fail")
	}
}
