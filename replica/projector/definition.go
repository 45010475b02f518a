package projector

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/query/bind"
	"pilaster/query/explain"
	"pilaster/query/optimize/tree"
	"pilaster/query/parse"
	"pilaster/query/plan"
	"pilaster/query/projection/derive"
	"pilaster/query/projection/shape"
	"pilaster/query/setting"
)

// Definition is a projection's text, with the settings that give it its meaning.
type Definition struct {
	SQL                 string
	SearchPath          []string
	TimeZone, DateStyle string
}

// DefinitionOf takes the settings from a session.
func DefinitionOf(sql string, settings *setting.Values) Definition {
	zone, _ := settings.Get("TimeZone")
	style, _ := settings.Get("DateStyle")
	return Definition{SQL: sql, SearchPath: settings.SearchPath, TimeZone: zone.Value, DateStyle: style.Value}
}

// Bind returns what the definition means in a catalog.
func (d Definition) Bind(c *catalog.Catalog) (*derive.Layout, error) {
	layout, _, err := d.bind(c)
	return layout, err
}

// bind also reports whether it read a table that will become readable by itself.
func (d Definition) bind(c *catalog.Catalog) (_ *derive.Layout, pending bool, err error) {
	statements, err := parse.Statements(d.SQL)
	if err != nil {
		return nil, false, unlocated(err)
	}
	if len(statements) != 1 || statements[0].Node.GetSelectStmt() == nil {
		return nil, false, sqlerr.New(sqlerr.SyntaxError, "a projection is defined by one SELECT statement")
	}
	settings, err := setting.Defaults("").With("TimeZone", d.TimeZone)
	if err == nil {
		settings, err = settings.With("DateStyle", d.DateStyle)
	}
	if err != nil {
		return nil, false, err
	}
	bound, err := bind.Select(statements[0], &bind.Env{
		Catalog: c, SearchPath: d.SearchPath, NoParams: true, Format: &settings.Format,
		Reads: func(table *catalog.Table) { pending = pending || table.Pending() },
	})
	if err != nil {
		return nil, pending, unlocated(err)
	}
	s, err := shape.Define(bound.Query, settings.Format)
	if err != nil {
		return nil, false, err
	}
	return derive.NewLayout(s), false, nil
}

// unlocated drops an error's position, which a client would look for in the CALL.
func unlocated(err error) error {
	return tree.Edit(sqlerr.From(err), func(e *sqlerr.Error) { e.Position = 0 })
}

// signature differs between two bindings of a definition unless they would store the same rows.
func signature(l *derive.Layout) string {
	names := map[plan.ColumnID]string{}
	for i, link := range l.Links {
		for _, at := range l.Used(i) {
			column := link.Relation.Columns[at]
			names[column.ID] = fmt.Sprint(i, " ", column.Type, " ", column.Type.Collation)
			if column.Type.IsEnum() {
				names[column.ID] += fmt.Sprintf("%q", column.Type.Opaque.Labels)
			}
			for _, member := range link.Relation.Members {
				stored := member.Table.Columns[member.Ordinals[at]]
				names[column.ID] += fmt.Sprint(" ", member.Table.ID, ".", stored.ID, stored.Missing)
			}
		}
	}
	show := func(e plan.Expr) string {
		return explain.SQL(e, func(column plan.Column) string { return names[column.ID] })
	}
	parts := tree.Map(l.Exprs(), show)
	for _, m := range l.Measures {
		parts = append(parts, fmt.Sprint(m.Name, m.Ties))
	}
	for _, key := range l.Order {
		parts = append(parts, fmt.Sprint(show(key.Expr), key.Descending))
	}
	return fmt.Sprintf("%x", xxh3.HashString128(strings.Join(parts, "\x00")).Bytes())
}
