package randomsql

import (
	"fmt"
	"slices"
	"strings"
)

// scope is the columns that an expression may read.
type scope struct {
	own, outer []column
	// nesting is how many more levels of subqueries there may be.
	nesting int
}

func (s scope) inner() scope {
	return scope{outer: slices.Concat(s.own, s.outer), nesting: s.nesting - 1}
}

// In a form, a capital letter after $ stands for an expression: I, N, F, T, B, D and S by
// kind, K for one of the form's own kind, and X for one of any kind, the same throughout.
const kindLetters = "INFTBDS"

var anyForms = []string{
	"CASE WHEN $B THEN $K ELSE $K END", "CASE WHEN $B THEN $K WHEN $B THEN $K END", "CASE $X WHEN $X THEN $K ELSE $K END",
	"coalesce($K, $K)", "nullif($K, $K)", "greatest($K, $K)", "least($K, $K, $K)",
}

var forms = [kinds][]string{
	integer: {
		"($I::bigint + $I)", "($I::bigint - $I)", "($I::bigint * $I % 1000)", "($I / nullif($I, 0))", "($I % nullif($I, 0))",
		"abs($I)", "length($T)", "($D - $D)", "$B::int", "($N % 1000)::int", "position($T in $T)", "extract(month from $D)::int",
	},
	decimal: {
		"($N + $N)", "($N - $I)", "round($N * $N % 1000, 2)", "round($N / nullif($N, 0), 2)", "(-$N)", "$I::numeric(30,2)", "abs($N)",
		"(floor($N) + 0.00)", "extract(year from $S)::numeric(30,2)",
	},
	float: {"($F + $F)", "($F - $F)", "($F * 2)", "$I::float8", "abs($F)"},
	text: {
		"($T || $T)", "upper($T)", "substr($T, 2)", "left($T, ($I % 5)::int)", "$I::text", "$N::text", "replace($T, $T, $T)",
		"concat($T, $X)", "trim($T)", "to_char($D, 'YYYY-MM')",
	},
	boolean: {
		"($X = $X)", "($X = $X)", "($X <> $X)", "($X < $X)", "($X >= $X)", "($X <= $X)", "($I < $N)", "($D <= $S)", "($I = $F)",
		"($B AND $B)", "($B OR $B)", "($B OR $B)", "(NOT $B)", "($X IS NULL)", "($X IS NOT NULL)", "($B IS NOT TRUE)",
		"($X IS DISTINCT FROM $X)", "($X IS NOT DISTINCT FROM $X)", "($X BETWEEN $X AND $X)", "($X IN ($X, $X, $X))",
		"($X NOT IN ($X, $X))", "($T LIKE 'a%')", "($T NOT LIKE '%b%')", "($T LIKE $T)", "(($X, $I) < ($X, $I))",
		"(extract(year from $D) = 2020)", "($S::date = $D)",
	},
	date:      {"($D + ($I % 400)::int)", "$S::date"},
	timestamp: {"($D + interval '1 month')", "($S - interval '36 hours')", "date_trunc('month', $S)", "$D::timestamp"},
}

func (g *Generator) expr(s scope, k kind, depth int) string {
	switch {
	case depth <= 0 || k != boolean && g.chance(45):
		return g.leaf(s, k)
	case s.nesting > 0 && g.chance(20):
		return "(" + g.subquery(s, k) + ")"
	case g.chance(15):
		return "(" + g.fill(choose(g, anyForms...), s, k, depth-1) + ")"
	default:
		return g.fill(choose(g, forms[k]...), s, k, depth-1)
	}
}

func (g *Generator) fill(form string, s scope, own kind, depth int) string {
	parts, other := strings.Split(form, "$"), g.anyKind()
	for i, part := range parts[1:] {
		k := other
		if at := strings.IndexByte(kindLetters, part[0]); at >= 0 {
			k = kind(at)
		} else if part[0] == 'K' {
			k = own
		}
		parts[i+1] = g.expr(s, k, depth) + part[1:]
	}
	return strings.Join(parts, "")
}

func (g *Generator) leaf(s scope, k kind) string {
	from := s.own
	if len(s.outer) > 0 && g.chance(25) {
		from = s.outer
	}
	if c, ok := g.columnOf(from, k); ok && g.chance(75) {
		return c.sql
	}
	if g.chance(5) {
		return "NULL::" + typeNames[k]
	}
	return g.literal(k)
}

func (g *Generator) columnOf(columns []column, k kind) (column, bool) {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != k })
	if len(columns) == 0 {
		return column{}, false
	}
	return choose(g, columns...), true
}

// link returns a condition between two sets of columns, most often an equality.
func (g *Generator) link(left, right []column) string {
	k := g.anyKind()
	a, aOK := g.columnOf(left, k)
	b, bOK := g.columnOf(right, k)
	if !aOK || !bOK {
		return "true"
	}
	return fmt.Sprintf("%s %s %s", a.sql, choose(g, "=", "=", "=", "=", "=", "=", "<", "IS NOT DISTINCT FROM"), b.sql)
}

func (g *Generator) subquery(s scope, k kind) string {
	if k != boolean || g.chance(15) {
		if g.chance(30) {
			return g.query(s.inner(), []kind{k}) + " ORDER BY 1 LIMIT 1"
		}
		from, inner := g.fromWhere(s.inner())
		return "SELECT " + g.aggregate(inner, k) + from
	}
	if g.chance(40) {
		return choose(g, "", "NOT ") + "EXISTS (" + g.query(s.inner(), []kind{integer}) + ")"
	}
	k = g.anyKind()
	return g.expr(s, k, 1) + choose(g, " IN (", " IN (", " NOT IN (", " > ANY (", " <= ALL (") + g.query(s.inner(), []kind{k}) + ")"
}

var aggregateForms = [kinds][]string{
	integer: {"count(*)@", "count($X)@", "count(DISTINCT $X)@", "sum($I)@::bigint", "sum(DISTINCT $I)@::bigint"},
	decimal: {"sum($N)@", "round(avg($N)@, 2)", "round(avg($I)@, 2)"},
	float:   {"sum($F)@"},
	boolean: {"bool_and($B)@", "bool_or($B)@"},
}

// aggregateForm returns a call with @ where FILTER and OVER go.
func (g *Generator) aggregateForm(s scope, k kind) string {
	s = scope{own: s.own} // one that read only outer columns would belong to the outer query
	form := choose(g, "min($K)@", "max($K)@")
	if k == boolean || len(aggregateForms[k]) > 0 && g.chance(70) {
		form = choose(g, aggregateForms[k]...)
	}
	if g.chance(15) {
		form = strings.Replace(form, "@", " FILTER (WHERE $B)@", 1)
	}
	return g.fill(form, s, k, 1)
}

func (g *Generator) aggregate(s scope, k kind) string {
	return strings.Replace(g.aggregateForm(s, k), "@", "", 1)
}

func (g *Generator) window(s scope, k kind) string {
	s = scope{own: s.own}
	over := " OVER ("
	if g.chance(60) {
		over += "PARTITION BY " + choose(g, s.own...).sql + " "
	}
	call := strings.Replace(g.aggregateForm(s, k), "DISTINCT ", "", 1)
	start := choose(g, "UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW")
	frame := " BETWEEN " + start + " AND " + choose(g, "CURRENT ROW", "1 FOLLOWING", "3 FOLLOWING", "UNBOUNDED FOLLOWING") +
		choose(g, "", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES")
	switch key, hasKey := g.columnOf(s.own, choose(g, integer, decimal, float)); {
	case g.chance(20):
	case g.chance(40):
		if k == integer && g.chance(50) {
			call = choose(g, "rank()@", "dense_rank()@")
		}
		over += "ORDER BY " + g.ordering(choose(g, s.own...).sql)
	case hasKey && g.chance(50):
		over += "ORDER BY " + g.ordering(key.sql) + choose(g, " RANGE", " GROUPS") + frame
	default: // rows that tie in every column cannot be told apart
		if g.chance(50) {
			call = g.fill(choose(g, "lag($K)@", "lead($K, 2, $K)@", "first_value($K)@", "last_value($K)@", "nth_value($K, 2)@"), s, k, 0)
		}
		var keys []string
		for _, c := range s.own {
			keys = append(keys, c.sql)
		}
		over += "ORDER BY " + strings.Join(keys, ", ") + " ROWS" + frame
	}
	return strings.Replace(call, "@", over+")", 1)
}

func (g *Generator) ordering(key string) string {
	return key + choose(g, "", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
}
