package designer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pilaster/internal/catalog"
	"pilaster/query/function/text"
	"pilaster/query/optimize/tree"
)

// draft is a projection's definition in parts. Their text names a table by its path between two NULs, so
// that the drafts of different queries can be compared and combined.
type draft struct {
	tables          []drafted // the anchor first, and parents before their children
	values          []string  // those that it is sorted by first
	measures, order []string
	grouped         bool
}

type drafted struct {
	path  string
	table *catalog.Table
	on    string
}

func quote(name string) string { return string(text.AppendIdentifier(nil, []byte(name))) }

func placeholder(path string) string { return "\x00" + path + "\x00" }

func union[T any](a, b []T, same func(T, T) bool) []T {
	a = slices.Clone(a)
	for _, item := range b {
		if !slices.ContainsFunc(a, func(other T) bool { return same(item, other) }) {
			a = append(a, item)
		}
	}
	return a
}

func sameText(a, b string) bool { return a == b }

// with returns an aggregate that has all that both have, or nil.
func (d *draft) with(other *draft) *draft {
	if !d.grouped || !other.grouped || d.tables[0].table != other.tables[0].table {
		return nil
	}
	return &draft{
		tables: union(d.tables, other.tables, func(a, b drafted) bool { return a.path == b.path }),
		values: union(d.values, other.values, sameText), measures: union(d.measures, other.measures, sameText), grouped: true,
	}
}

func (d *draft) sql() string {
	var from, names []string
	aliases := map[string]int{}
	for _, t := range d.tables {
		item, alias := quote(t.table.Schema)+"."+quote(t.table.Name), t.table.Name
		if aliases[alias]++; aliases[alias] > 1 {
			alias = fmt.Sprint(alias, "_", aliases[alias])
			item += " " + quote(alias)
		}
		if t.on != "" {
			item += " ON " + t.on
		}
		from, names = append(from, item), append(names, placeholder(t.path), quote(alias))
	}
	list := cmp.Or(strings.Join(slices.Concat(d.values, d.measures), ", "), "count(*)")
	sql := "SELECT " + list + " FROM " + strings.Join(from, " JOIN ")
	if d.grouped && len(d.values) > 0 {
		sql += " GROUP BY " + strings.Join(tree.Map(d.values, func(value string) string { return fmt.Sprint(1 + slices.Index(d.values, value)) }), ", ")
	}
	if len(d.order) > 0 {
		sql += " ORDER BY " + strings.Join(d.order, ", ")
	}
	return strings.NewReplacer(names...).Replace(sql)
}
