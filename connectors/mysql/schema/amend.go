package schema

import (
	"bytes"
	"maps"
	"slices"

	"pilaster/capture"
	"pilaster/connectors/mysql/ddl"
	"pilaster/internal/catalog"
)

// amendment works out what one statement makes of the tables that are streaming.
type amendment struct {
	*Options
	tables map[string]*catalog.Table // by folded name
	// has reports whether a table's copy has the statement's effect already.
	has    func(*catalog.Table) bool
	failed bool
}

// Amend returns the edit for a statement's steps. A table keeps its rows only if the statement proves that they are right.
// Those that need a copy, the new ones among them, are described from the listing.
func (o *Options) Amend(namer *Namer, known *catalog.Catalog, listing Listing, steps []ddl.Step, failed bool, has func(*catalog.Table) bool) (edit catalog.Edit) {
	a := &amendment{Options: o, tables: o.ByName(known), has: has, failed: failed}
	for _, step := range steps {
		if o.Follows(step.Database) {
			a.take(step)
		} else if step.Action == ddl.Rename {
			a.reset(o.Local(step.To), "it was replaced by a table of another database")
		}
	}
	for name, id := range namer.ids(a.tables, listing) {
		if table := a.tables[name]; table == nil || table.State == catalog.Copying && table != known.Table(id) {
			if listed := o.table(listing, listing[name], id); listed.State == catalog.Copying && table != nil {
				a.tables[name] = capture.Due(listed, table.Reason)
			} else if listed.State == catalog.Copying {
				a.tables[name] = listed
			}
		}
	}
	kept := map[catalog.TableID]bool{}
	for _, table := range a.tables {
		if kept[table.ID] = true; table != known.Table(table.ID) {
			edit.Put = append(edit.Put, table)
		}
	}
	for table := range known.All() {
		if !kept[table.ID] {
			edit.Drop = append(edit.Drop, table.ID)
		}
	}
	return edit
}

// follows reports whether the statement applies to a table's rows here.
func (a *amendment) follows(table *catalog.Table) bool {
	return table != nil && table.State == catalog.Streaming && !a.has(table)
}

func (a *amendment) take(step ddl.Step) {
	name := a.Fold(a.Local(step.Name))
	switch {
	case step.Action == ddl.Create:
	case step.Action == ddl.DropDatabase:
		dropped := slices.DeleteFunc(slices.Collect(maps.Keys(a.tables)), func(name string) bool { return !a.IsIn(name, step.Database) })
		a.drop(dropped...)
	case step.Action == ddl.Disturb || a.failed:
		a.reset(name, "it was changed by a statement whose effect on its rows is not known")
		a.reset(a.Local(step.To), "it was changed by a statement that failed halfway")
	case step.Action == ddl.Drop:
		a.drop(name)
	case step.Action == ddl.Rename:
		a.rename(name, step.To)
	case step.Action == ddl.Alter:
		a.alter(name, step.Clauses)
	}
}

func (a *amendment) drop(names ...string) {
	for _, name := range names {
		if a.follows(a.tables[name]) {
			delete(a.tables, name)
		}
	}
	for _, name := range names {
		a.resetChildren(name, "the table that it refers to was dropped")
	}
}

// reset has a table copied again, with those that its cascades reach.
func (a *amendment) reset(name, reason string) {
	a.due(a.Fold(name), reason)
	a.resetChildren(a.Fold(name), "the table that it refers to was changed")
}

func (a *amendment) due(name, reason string) {
	if table := a.tables[name]; a.follows(table) {
		a.tables[name] = capture.Due(table, reason)
	}
}

func (a *amendment) resetChildren(parent, reason string) {
	for reached := []string{parent}; len(reached) > 0; reached = reached[1:] {
		a.eachChild(reached[0], func(name string, _ *Cascade) bool {
			reached = append(reached, name)
			return false
		}, reason)
	}
}

// eachChild has the foreign keys that refer to a table revised. A table is copied again if that fails for one of its own.
func (a *amendment) eachChild(parent string, revise func(child string, c *Cascade) bool, reason string) {
	for name, table := range a.tables {
		if !bytes.Contains(table.SourceState, []byte(`"Cascades"`)) || !a.follows(table) { // saves parsing most
			continue
		}
		d, refers, revised := Of(table), false, true
		for i := range d.Cascades {
			if c := &d.Cascades[i]; a.Fold(a.Local(c.Parent)) == parent {
				refers, revised = true, revise(name, c) && revised
			}
		}
		if !revised {
			a.due(name, reason)
		} else if refers {
			a.tables[name] = d.describe(*table, table.Columns)
		}
	}
}

func (a *amendment) rename(name string, to ddl.Name) {
	a.eachChild(name, func(_ string, c *Cascade) bool {
		c.Parent = to
		return a.Follows(to.Database)
	}, "the table that it refers to has left the database")
	table, target := a.tables[name], a.Fold(a.Local(to))
	if !a.follows(table) {
		a.due(target, "another table has taken its name")
		return
	}
	delete(a.tables, name)
	if other := a.tables[target]; other != nil && other.State == catalog.Streaming && a.has(other) {
		return
	}
	d, moved := Of(table), *table
	d.Name, moved.Schema = a.Local(to), clip(a.Split(a.Local(to)).Database)
	if a.tables[target] = d.describe(moved, table.Columns); !a.Follows(to.Database) || !a.Selects(d.Name) {
		delete(a.tables, target)
	}
}

func (a *amendment) alter(name string, clauses []ddl.Clause) {
	if slices.ContainsFunc(clauses, func(c ddl.Clause) bool { return c.Kind == ddl.AddCascade }) {
		a.reset(name, "it has a new foreign key that cascades")
		return
	}
	if table := a.tables[name]; a.follows(table) {
		if altered, reason := a.altered(table, clauses); altered == nil {
			a.due(name, reason)
		} else if !altered.Equal(table) {
			altered.Revision++
			a.tables[name] = altered
		}
	}
	a.eachChild(name, func(_ string, c *Cascade) (ok bool) {
		slots, ok := rearrange(c.ParentColumns, clauses)
		c.Referenced, c.ParentColumns = renamed(c.Referenced, c.ParentColumns, slots), slotNames(slots)
		return ok && c.Referenced != nil
	}, "the table that it refers to was changed")
}
