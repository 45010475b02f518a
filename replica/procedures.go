package replica

import (
	"context"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
)

type procedure = func(ctx context.Context, args []string) error

func (m *member) procedures() map[string]procedure {
	procedures := map[string]procedure{}
	define := func(name, parameters string, arity int, run procedure) {
		procedures[name] = func(ctx context.Context, args []string) error {
			if len(args) != arity {
				return sqlerr.New(sqlerr.UndefinedFunction, "procedure pilaster.%s with %d arguments does not exist", name, len(args)).
					WithHint("Write CALL pilaster.%s(%s).", name, parameters)
			}
			return run(ctx, args)
		}
	}
	define("moveout", "", 0, func(ctx context.Context, _ []string) error { return m.store.Flush(ctx) })
	define("mergeout", "", 0, func(ctx context.Context, _ []string) error { return m.store.Compact(ctx) })
	define("recopy", "'schema.table'", 1, func(ctx context.Context, args []string) error {
		return m.follower.Recopy(ctx, func(c *catalog.Catalog) (*catalog.Table, error) { return findTable(c, args[0]) })
	})
	return procedures
}

// findTable takes a name as pilaster.tables shows it, with its schema unless only one has such a table.
func findTable(c *catalog.Catalog, name string) (*catalog.Table, error) {
	var found []*catalog.Table
	for _, table := range c.Tables() {
		if table.QualifiedName() == name {
			return table, nil
		}
		if table.Name == name {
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
