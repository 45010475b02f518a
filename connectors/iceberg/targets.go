package iceberg

import (
	"cmp"
	"fmt"
	"slices"

	"pilaster/internal/catalog"
)

// name is that of an Iceberg table within a database's folder.
type name struct{ namespace, table string }

// target is a table of the source, as one cut finds it.
type target struct {
	name
	source *catalog.Table
	// parts are the tables whose rows a query on it reads.
	parts []*catalog.Table
	// state is empty if the table can be published, and otherwise has a reason.
	state, reason string
	pending       bool // it will become readable by itself
}

func (t *target) leaveOut(state, format string, args ...any) {
	if t.state == "" || state == Withheld {
		t.state, t.reason = state, fmt.Sprintf(format, args...)
	}
}

// family is a catalog's tables, with their relations and the user's choices among them.
type family struct {
	catalog          *catalog.Catalog
	parents          map[catalog.TableID][]*catalog.Table
	chosen, unveiled map[catalog.TableID]bool
	rowSecurity      map[catalog.TableID]bool // nil if the source has none
}

// targets lists what is to be published. A partition is not a target beside its partitioned table.
func (o *Options) targets(c *catalog.Catalog) (targets []*target) {
	all := c.Tables()
	f := &family{catalog: c, parents: map[catalog.TableID][]*catalog.Table{}, chosen: o.Tables.Choose(all)}
	if len(o.BypassRLS) > 0 {
		f.unveiled = o.BypassRLS.Choose(all)
	}
	if o.RowSecurity != nil {
		f.rowSecurity = o.RowSecurity(c.Metadata)
	}
	for _, table := range all {
		for _, child := range table.Children {
			f.parents[child] = append(f.parents[child], table)
		}
	}
	all = slices.DeleteFunc(all, func(t *catalog.Table) bool { return t.Unlisted })
	names, whole := namesOf(all), map[*catalog.Table]bool{}
	for _, table := range all {
		whole[table] = !slices.ContainsFunc(f.descent(table), func(t *catalog.Table) bool { return !f.chosen[t.ID] })
	}
	for _, table := range all {
		if whole[table] && !slices.ContainsFunc(f.parents[table.ID], func(p *catalog.Table) bool { return p.Virtual && whole[p] }) {
			targets = append(targets, f.target(table, names[table]))
		}
	}
	return targets
}

func namesOf(tables []*catalog.Table) map[*catalog.Table]name {
	var schemas []string
	bySchema := map[string][]string{}
	for _, t := range tables {
		schemas, bySchema[t.Schema] = append(schemas, t.Schema), append(bySchema[t.Schema], t.Name)
	}
	namespaces, folders := Folders(schemas, cutName.namespace), map[string]map[string]string{}
	for schema, names := range bySchema {
		folders[schema] = Folders(names)
	}
	names := map[*catalog.Table]name{}
	for _, t := range tables {
		names[t] = name{namespaces[t.Schema], folders[t.Schema][t.Name]}
	}
	return names
}

// reach returns a table and those that its relations lead to, each once.
func reach(table *catalog.Table, relations func(*catalog.Table) []*catalog.Table) []*catalog.Table {
	found, seen := []*catalog.Table{table}, map[*catalog.Table]bool{table: true}
	for i := 0; i < len(found); i++ {
		for _, next := range relations(found[i]) {
			if !seen[next] {
				found, seen[next] = append(found, next), true
			}
		}
	}
	return found
}

func (f *family) descent(table *catalog.Table) []*catalog.Table {
	return reach(table, func(t *catalog.Table) (children []*catalog.Table) {
		for _, id := range t.Children {
			children = append(children, cmp.Or(f.catalog.Table(id), &catalog.Table{ID: id, Schema: t.Schema, Name: "?", State: catalog.Excluded}))
		}
		return children
	})
}

func (f *family) target(table *catalog.Table, name name) *target {
	t, descent := &target{name: name, source: table}, f.descent(table)
	for _, part := range descent {
		switch {
		case part.Pending():
			t.pending = true
			t.leaveOut(Waiting, "%s is being copied or is catching up", part.QualifiedName())
		case !part.Readable():
			t.leaveOut(Failed, "%s is %s: %s", part.QualifiedName(), part.ShownState(), part.Reason)
		case !part.Virtual:
			t.parts = append(t.parts, part)
		}
	}
	if f.rowSecurity == nil || f.unveiled[table.ID] {
		return t
	}
	ancestry := reach(table, func(t *catalog.Table) []*catalog.Table { return f.parents[t.ID] })
	for _, related := range append(descent, ancestry[1:]...) {
		if on, known := f.rowSecurity[related.ID]; on {
			t.leaveOut(Withheld, "%s has row-level security, which Iceberg lacks: --iceberg-bypass-rls publishes all its rows", related.QualifiedName())
		} else if !known {
			t.leaveOut(Waiting, "it is not known whether %s has row-level security", related.QualifiedName())
		}
	}
	return t
}
