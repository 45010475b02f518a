package bind

import (
	"cmp"
	"slices"

	"pilaster/internal/catalog"
	"pilaster/query/pgcatalog"
	"pilaster/query/plan"
)

// withGenerated computes the generated columns that the source does not send, over the rows of
// the members of r's table, and gives r a table that has them. The others stay omitted.
func (b *binder) withGenerated(node plan.Node, r *relation, members []*catalog.Table) plan.Node {
	if len(r.table.Omitted) == 0 {
		return node
	}
	sent, params := r.table, slices.Clone(r.fields)
	whole := *sent
	whole.Columns = slices.Clone(sent.Columns)
	var items []plan.Item
	for _, g := range b.scope().Generated(sent) {
		if slices.ContainsFunc(members, func(member *catalog.Table) bool { return !b.generatesAlike(member, g) }) {
			continue
		}
		value, ok := b.generatedValue(g, params)
		if !ok {
			continue
		}
		column := b.define(&items, g.Name, value)
		b.columns[column.ID].domain = g.Domain
		f := fieldFor(column)
		f.origin = Origin{Table: sent.ID, Column: g.ID}
		at, _ := slices.BinarySearchFunc(whole.Columns, g.ID, func(c catalog.Column, id catalog.ColumnID) int { return cmp.Compare(c.ID, id) })
		r.fields, whole.Columns = slices.Insert(r.fields, at, f), slices.Insert(whole.Columns, at, g.Column)
		whole.Omitted = slices.DeleteFunc(slices.Clone(whole.Omitted), func(name string) bool { return name == g.Name })
	}
	if len(items) > 0 {
		moved := func(ordinal int) int {
			return slices.IndexFunc(whole.Columns, func(c catalog.Column) bool { return c.ID == sent.Columns[ordinal].ID })
		}
		whole.Key, whole.PrimaryKey, whole.Unique = mapped(sent.Key, moved), mapped(sent.PrimaryKey, moved), nil
		r.table = &whole
	}
	return project(node, items)
}

// generatesAlike is false for a partition or child that has an expression of its own.
func (b *binder) generatesAlike(member *catalog.Table, g pgcatalog.Generated) bool {
	return slices.ContainsFunc(b.scope().Generated(member), func(own pgcatalog.Generated) bool { return own.Name == g.Name && own.SQL == g.SQL })
}

// generatedValue returns false if the expression cannot be computed here, which must not fail
// the queries that have no use for the column.
func (b *binder) generatedValue(g pgcatalog.Generated, params []field) (value plan.Expr, ok bool) {
	expanding, env, level, refs, expansions := b.expanding, b.env, b.level, len(b.refs), b.expansions
	err := attempt(func() {
		o := b.expandExpression(&expansion{what: "generated column " + g.Name, sql: "SELECT " + g.SQL, params: params, enter: func(env *Env) { env.builtin = true }})
		t := b.checked(g.Type)
		value = relabel(b.cast(o, t, nowhere).expr, t)
	})
	// A function of the source's may have been replaced since a value was stored.
	ok = err == nil && (!g.Stored || b.expansions == expansions+1)
	b.expanding, b.env, b.level, b.refs, b.expansions = expanding, env, level, b.refs[:refs], expansions
	return value, ok
}
