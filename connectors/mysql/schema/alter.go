package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pilaster/connectors/mysql/column"
	"pilaster/connectors/mysql/ddl"
	"pilaster/internal/catalog"
)

// slot is a column after ALTER TABLE.
type slot struct {
	name   string
	old    int         // its ordinal before, or -1
	clause *ddl.Clause // that defines it anew, if any
}

func slotNames(slots []slot) (names []string) {
	for _, s := range slots {
		names = append(names, s.name)
	}
	return names
}

// rearrange does as the server does. First columns are dropped and changed, by their old names. Then they are
// added and moved in the order of the clauses, by their new names.
func rearrange(names []string, clauses []ddl.Clause) (slots []slot, ok bool) {
	for i, name := range names {
		slots = append(slots, slot{name: name, old: i})
	}
	var placed []*ddl.Clause
	for i := range clauses {
		c := &clauses[i]
		old := Ordinal(names, c.Name)
		at := slices.IndexFunc(slots, func(s slot) bool { return s.old == old })
		switch {
		case c.Kind == ddl.AddColumn:
			if !c.Optional || Ordinal(names, c.NewName) < 0 {
				placed = append(placed, c)
			}
		case c.Kind > ddl.RenameColumn, at < 0 && c.Optional:
		case at < 0:
			return nil, false
		case c.Kind == ddl.DropColumn:
			slots = slices.Delete(slots, at, at+1)
		case c.Kind == ddl.RenameColumn:
			slots[at].name = c.NewName
		default:
			if slots[at].name, slots[at].clause = c.NewName, c; c.First || c.After != "" {
				placed = append(placed, c)
			}
		}
	}
	for _, c := range placed {
		s := slot{name: c.NewName, old: -1, clause: c}
		if at := Ordinal(slotNames(slots), c.NewName); at >= 0 && c.Kind == ddl.AddColumn {
			return nil, false
		} else if at >= 0 {
			s = slots[at]
			slots = slices.Delete(slots, at, at+1)
		}
		at := len(slots)
		if c.First {
			at = 0
		} else if c.After != "" {
			if at = 1 + Ordinal(slotNames(slots), c.After); at == 0 {
				return nil, false
			}
		}
		slots = slices.Insert(slots, at, s)
	}
	return slots, true
}

// renamed returns the new names of some of the columns, or nil if one is gone.
func renamed(some, all []string, slots []slot) (names []string) {
	for _, old := range Ordinals(all, some) {
		at := slices.IndexFunc(slots, func(s slot) bool { return s.old == old && old >= 0 })
		if at < 0 {
			return nil
		}
		names = append(names, slots[at].name)
	}
	return names
}

// renamedEach returns the new names of those of some columns that are left.
func renamedEach(some, all []string, slots []slot) (names []string) {
	for _, name := range some {
		names = append(names, renamed([]string{name}, all, slots)...)
	}
	return names
}

// altered returns the table after ALTER TABLE, or else why its rows cannot be kept.
func (o *Options) altered(table *catalog.Table, clauses []ddl.Clause) (_ *catalog.Table, reason string) {
	before, d := Of(table), Of(table)
	slots, ok := rearrange(before.Names(), clauses)
	if !ok || !d.alterKeys(clauses, slots) {
		return nil, "ALTER TABLE has changed its rows or its key"
	}
	d.Columns, d.Lacking, d.Inert = nil, renamedEach(d.Lacking, before.Names(), slots), renamedEach(d.Inert, before.Names(), slots)
	var columns []catalog.Column
	for _, s := range slots {
		var c Column
		var stored catalog.Column
		if s.old >= 0 {
			c, stored = before.Columns[s.old], table.Columns[s.old]
		}
		if c.Name = s.name; s.clause != nil {
			old := c
			if c, ok = o.declared(d, s); ok && s.old < 0 {
				d.LastColumn++
				stored.ID = d.LastColumn
				stored.Missing, ok = initialValue(c, s.clause.Definition)
				// MariaDB lets the same statement give it another default.
				ok = ok && !slices.ContainsFunc(clauses, func(k ddl.Clause) bool { return k.Kind == ddl.AlterColumn && strings.EqualFold(k.Name, s.name) })
			} else if ok {
				keyed := Ordinal(d.Identity.Columns, c.Name) >= 0
				ok = c.Type.Holds(old.Type) && !old.Virtual && (old.NotNull || !c.NotNull || s.clause.Definition.Strict && c.Type.Family() != column.Timestamp) &&
					(c.NotNull || !keyed) && !s.clause.Definition.AutoIncrement
			}
			if !ok {
				return nil, fmt.Sprintf("ALTER TABLE has given column %s values that the binary log lacks", s.name)
			}
		}
		d.Columns, columns = append(d.Columns, c), append(columns, stored)
	}
	return d.describe(*table, columns), ""
}

// alterKeys reports whether the identity and the cascades are still known.
func (d *Definition) alterKeys(clauses []ddl.Clause, slots []slot) bool {
	for _, c := range clauses {
		identity := d.Identity.Name != "" && strings.EqualFold(c.Name, d.Identity.Name)
		named := slices.IndexFunc(d.Cascades, func(k Cascade) bool { return strings.EqualFold(k.Name, c.Name) })
		switch {
		case c.Kind == ddl.Rewrite, c.Kind == ddl.DropConstraint && (identity || named >= 0):
			return false
		case c.Kind == ddl.RenameIndex && identity:
			d.Identity.Name = c.NewName
		case c.Kind == ddl.DropForeignKey && named >= 0:
			d.Cascades = slices.Delete(d.Cascades, named, named+1)
		case (c.Kind == ddl.DropForeignKey || c.Kind == ddl.DropConstraint) && len(d.Cascades) > 0 && strings.Contains(c.Name, "_ibfk_"):
			return false // such a name changes with the table's
		}
	}
	keys := []*ddl.Key{&d.Identity}
	for i := range d.Cascades {
		keys = append(keys, &d.Cascades[i].Key)
	}
	for _, key := range keys {
		if key.Columns != nil {
			if key.Columns = renamed(key.Columns, d.Names(), slots); key.Columns == nil {
				return false
			}
		}
	}
	return true
}

// declared returns a column as a clause defines it. A character set alone would need its default collation, which is the server's to say.
func (o *Options) declared(d *Definition, s slot) (c Column, ok bool) {
	definition := s.clause.Definition
	if definition == nil {
		return c, false
	}
	c = Column{Name: s.name, Type: definition.Type, NotNull: definition.NotNull || d.Identity.Name == ddl.Primary && Ordinal(d.Identity.Columns, s.name) >= 0}
	if t := &c.Type; t.HasCharset() {
		if t.Charset != "" && t.Collation == "" {
			return c, false
		}
		t.Collation = cmp.Or(t.Collation, d.Collation)
		if t.Charset, _, _ = strings.Cut(t.Collation, "_"); t.Charset == "utf8" || t.Charset == "binary" || t.Charset == "uca1400" {
			return c, false
		}
	}
	c.Type.AsText = o.keepsAsText(d.Name, c)
	return c, true
}
