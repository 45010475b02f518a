package randomsql

import (
	"fmt"
	"slices"
	"strings"
)

// relation is a FROM item.
type relation struct {
	sql     string
	columns []column
}

// Query returns the next query.
func (g *Generator) Query() string {
	g.names, g.large, g.shared = 0, g.chance(85), nil
	with := ""
	if g.chance(12) {
		name, kinds := g.name("w"), g.someKinds()
		g.large = true // its readers may multiply it
		with = fmt.Sprintf("WITH %s AS %s(%s) ", name, choose(g, "", "MATERIALIZED "), g.limited(scope{nesting: 1}, kinds))
		g.shared = []relation{{name, outputs(kinds)}}
	}
	return with + g.limited(scope{nesting: choose(g, 0, 1, 1, 2, 2, 3)}, g.someKinds())
}

func (g *Generator) someKinds() []kind {
	kinds := make([]kind, 1+g.random.IntN(4))
	for i := range kinds {
		kinds[i] = g.anyKind()
	}
	return kinds
}

func outputs(kinds []kind) (columns []column) {
	for i, k := range kinds {
		columns = append(columns, column{fmt.Sprint("c", i), k})
	}
	return columns
}

func (g *Generator) limited(s scope, kinds []kind) string {
	sql := g.query(s, kinds)
	if g.chance(75) {
		return sql
	}
	var keys []string
	for _, at := range g.random.Perm(len(kinds)) {
		keys = append(keys, g.ordering(fmt.Sprint(at+1)))
	}
	return sql + " ORDER BY " + strings.Join(keys, ", ") + choose(g, "", " LIMIT 3", " LIMIT 10 OFFSET 2", " FETCH FIRST 2 ROWS WITH TIES")
}

// query returns a statement with columns c0, c1 and so on, to which ORDER BY may be added.
func (g *Generator) query(s scope, kinds []kind) string {
	if g.chance(8) {
		operator := choose(g, "UNION", "UNION ALL", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
		return "(" + g.limited(s, kinds) + ") " + operator + " (" + g.query(s, kinds) + ")"
	}
	from, s := g.fromWhere(s)
	value := func(k kind) string { return g.expr(s, k, 2) }
	switch {
	case g.chance(30):
		value, from = g.grouped(s, from)
	case g.chance(12):
		plain, left := value, 1 // the ties of a second window could fall another way
		value = func(k kind) string {
			if left--; left < 0 {
				return plain(k)
			}
			return g.window(s, k)
		}
	}
	var list []string
	for i, k := range kinds {
		list = append(list, fmt.Sprintf("%s AS c%d", value(k), i))
	}
	return "SELECT " + choose(g, "", "", "", "", "", "DISTINCT ") + strings.Join(list, ", ") + from
}

func (g *Generator) grouped(s scope, from string) (value func(kind) string, sql string) {
	after := scope{outer: s.outer, nesting: s.nesting}
	var keys []string
	for range g.random.IntN(4) {
		key := choose(g, s.own...)
		after.own, keys = append(after.own, key), append(keys, key.sql)
	}
	if len(keys) > 0 {
		from += " GROUP BY " + choose(g, "", "", "", "ROLLUP ", "CUBE ") + "(" + strings.Join(keys, ", ") + ")"
	} else {
		from += " GROUP BY ()"
	}
	value = func(k kind) string {
		if g.chance(55) {
			return g.aggregate(s, k)
		}
		return g.expr(after, k, 1)
	}
	if g.chance(20) {
		from += " HAVING " + choose(g, value(boolean), value(integer)+" > "+value(integer))
	}
	return value, from
}

func (g *Generator) fromWhere(s scope) (string, scope) {
	from := g.joins(s, choose(g, 1, 1, 1, 2, 2, 3, 4)-min(len(s.outer), 1))
	s.own = from.columns
	var conditions []string
	if len(s.outer) > 0 && g.chance(70) {
		conditions = append(conditions, g.link(s.own, s.outer))
	}
	for g.chance(40) {
		conditions = append(conditions, g.expr(s, boolean, 1+g.random.IntN(2)))
	}
	if len(conditions) == 0 {
		return " FROM " + from.sql, s
	}
	return " FROM " + from.sql + " WHERE " + strings.Join(conditions, " AND "), s
}

func (g *Generator) joins(s scope, count int) relation {
	if count <= 1 {
		return g.table(s)
	}
	size := 1 + g.random.IntN(count-1)
	left, kind := g.joins(s, size), choose(g, "JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
	var right relation
	if count-size == 1 && s.nesting > 0 && (kind == "JOIN" || kind == "LEFT JOIN") && g.chance(20) {
		g.large = true
		right = g.derived(scope{own: left.columns, outer: s.outer, nesting: s.nesting}.inner())
		right.sql = "LATERAL " + right.sql
	} else {
		right = g.joins(s, count-size)
	}
	s.own = slices.Concat(left.columns, right.columns)
	on := g.link(left.columns, right.columns)
	if kind == "FULL JOIN" {
		s.nesting = 0
	}
	if g.chance(20) {
		on += choose(g, " AND ", " AND ", " OR ") + choose(g, g.link(left.columns, right.columns), g.expr(s, boolean, 1))
	}
	return relation{fmt.Sprintf("(%s %s %s ON %s)", left.sql, kind, right.sql, on), s.own}
}

func (g *Generator) table(s scope) relation {
	if s.nesting > 0 && g.chance(18) {
		return g.derived(scope{outer: s.outer, nesting: s.nesting - 1})
	}
	if len(g.shared) > 0 && g.chance(50) {
		return g.aliased(g.shared[0])
	}
	table := choose(g, 0, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5)
	if !g.large && len(s.outer) == 0 {
		table, g.large = len(tableRows)-1, true
	}
	r := relation{fmt.Sprint("t", table), []column{{"id", integer}}}
	for _, c := range storedColumns {
		r.columns = append(r.columns, c.column)
	}
	return g.aliased(r)
}

func (g *Generator) derived(s scope) relation {
	kinds := append(g.someKinds(), integer)
	return g.aliased(relation{"(" + g.limited(s, kinds) + ")", outputs(kinds)})
}

func (g *Generator) aliased(r relation) relation {
	alias := g.name("a")
	r.sql, r.columns = r.sql+" "+alias, slices.Clone(r.columns)
	for i := range r.columns {
		r.columns[i].sql = alias + "." + r.columns[i].sql
	}
	return r
}
