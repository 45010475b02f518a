package projector

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/query/bind"
	"pilaster/query/exec"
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
func (d Definition) bind(c *catalog.Catalog) (layout *derive.Layout, pending bool, err error) {
	err = exec.Guard(func() (err error) {
		layout, err = d.define(c, func(table *catalog.Table) { pending = pending || table.Pending() })
		return err
	})
	return layout, pending, err
}

func (d Definition) define(c *catalog.Catalog, reads func(*catalog.Table)) (*derive.Layout, error) {
	statements, err := parse.Statements(d.SQL)
	if err != nil {
		return nil, unlocated(err)
	}
	if len(statements) != 1 || statements[0].Node.GetSelectStmt() == nil {
		return nil, sqlerr.New(sqlerr.SyntaxError, "a projection is defined by one SELECT statement")
	}
	settings, err := setting.Defaults("").With("TimeZone", d.TimeZone)
	if err == nil {
		settings, err = settings.With("DateStyle", d.DateStyle)
	}
	if err != nil {
		return nil, err
	}
	bound, err := bind.Select(statements[0], &bind.Env{Catalog: c, SearchPath: d.SearchPath, NoParams: true, Format: &settings.Format, Reads: reads})
	if err != nil {
		return nil, unlocated(err)
	}
	s, err := shape.Define(bound.Query, settings.Format)
	if err != nil {
		return nil, err
	}
	return derive.NewLayout(s), nil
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
			names[column.ID] = fmt.Sprint(i)
			for _, member := range link.Relation.Members {
				stored := member.Table.Columns[member.Ordinals[at]]
				names[column.ID] += fmt.Sprint(" ", member.Table.ID, ".", stored.ID, stored.Missing)
			}
		}
	}
	show := func(e plan.Expr) string {
		text := explain.SQL(e, func(column plan.Column) string { return names[column.ID] })
		plan.Contains(e, func(e plan.Expr) bool {
			described, _ := json.Marshal(e.Type()) // as the catalog has it, with an enum's labels and a row's fields
			text += string(described)
			return false
		})
		return text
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
