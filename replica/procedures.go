package replica

import (
	"context"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/query"
)

func (m *member) define(name, parameters string, fewest, most int, run query.Procedure) {
	m.procedures[name] = func(ctx context.Context, call *query.Call) error {
		if len(call.Args) < fewest || len(call.Args) > most {
			return sqlerr.New(sqlerr.UndefinedFunction, "procedure pilaster.%s with %d arguments does not exist", name, len(call.Args)).
				WithHint("Write CALL pilaster.%s(%s).", name, parameters)
		}
		return run(ctx, call)
	}
}

func (m *member) defineProcedures() {
	m.define("moveout", "", 0, 0, func(ctx context.Context, _ *query.Call) error { return m.store.Flush(ctx) })
	m.define("mergeout", "", 0, 0, func(ctx context.Context, _ *query.Call) error { return m.store.Compact(ctx) })
	m.define("recopy", "'schema.table'", 1, 1, func(ctx context.Context, call *query.Call) error {
		return m.follower.Recopy(ctx, func(c *catalog.Catalog) (*catalog.Table, error) { return findTable(c, call.Args[0]) })
	})
	m.define("verify", "['pattern,...' [, repair [, load]]]", 0, 3, m.verify)
	m.define("publish", "", 0, 0, m.publish)
	m.defineProjectionProcedures()
	m.defineCloneProcedures()
}

// findTable takes a name as pilaster.tables shows it, with its schema unless only one has such a table.
func findTable(c *catalog.Catalog, name string) (*catalog.Table, error) {
	var found []*catalog.Table
	for _, table := range c.Tables() {
		if table.QualifiedName() == name {
			return table, nil
		}
		if table.Name == name && (table.Clone == nil || !table.Unlisted) {
			found = append(found, table)
		}
	}
	switch len(found) {
	case 0:
		return nil, sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, name).
			WithHint("Write the name as pilaster.tables shows it, without double quotes.")
	case 1:
		return found[0], nil
	}
	return nil, sqlerr.New(sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, name).
		WithHint("Add its schema, as in '%s'.", found[0].QualifiedName())
}
