package schema

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// firstID is the first that Postgres gives to a user's object.
const firstID = 16384

// Namer gives tables their IDs. A name keeps the ID that the replica has for it. It is safe for concurrent use.
type Namer struct {
	mu      sync.Mutex
	last    catalog.TableID
	offered map[string]catalog.TableID // and not yet seen in the replica's catalog
}

// Skip keeps the namer from giving out any ID that a table of a catalog has had.
func (n *Namer) Skip(known *catalog.Catalog) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.last = max(n.last, known.LastID)
}

// ids returns the ID of each listed table.
func (n *Namer) ids(known map[string]*catalog.Table, listing Listing) map[string]catalog.TableID {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.last = max(n.last, firstID-1)
	taken := map[catalog.TableID]bool{}
	for _, table := range known {
		n.last, taken[table.ID] = max(n.last, table.ID), true
	}
	ids, offered := map[string]catalog.TableID{}, map[string]catalog.TableID{}
	for name := range listing {
		if table := known[name]; table != nil {
			ids[name] = table.ID
			continue
		}
		if ids[name] = n.offered[name]; ids[name] == 0 || taken[ids[name]] {
			n.last++
			ids[name] = n.last
		}
		offered[name] = ids[name]
	}
	n.offered = offered
	return ids
}

// ByName returns a catalog's tables by the folded names that they have on the source.
func (o *Options) ByName(c *catalog.Catalog) map[string]*catalog.Table {
	tables := map[string]*catalog.Table{}
	for table := range c.All() {
		name := table.Name
		if len(name) > types.MaxNameBytes-utf8.UTFMax || !o.Owns(table.Schema) { // it may have been clipped, or lack its database
			name = Of(table).Name
		}
		tables[o.Fold(name)] = table
	}
	return tables
}

// Schema is a listing as it bears on a replica. It implements capture.Schema.
type Schema struct {
	*Options
	Listing Listing
	catalog *catalog.Catalog
	ids     map[string]catalog.TableID
	// level says that the stream has passed all DDL that the listing shows.
	level bool
}

// New describes the listed tables as a copy would begin them. Unless the stream is level with the listing, a table
// that is streaming and not listed stays, for the stream to rename or drop.
func (o *Options) New(namer *Namer, known map[string]*catalog.Table, listing Listing, database catalog.Database, level bool) *Schema {
	edit, ids := catalog.Edit{Database: &database}, namer.ids(known, listing)
	for name, id := range ids {
		edit.Put = append(edit.Put, o.table(listing, listing[name], id))
	}
	for name, table := range known {
		if !level && listing[name] == nil && table.State == catalog.Streaming {
			unlisted := *table
			unlisted.State, unlisted.Ahead, unlisted.Copied = catalog.Copying, nil, nil
			edit.Put = append(edit.Put, &unlisted)
		}
	}
	return &Schema{Options: o, Listing: listing, catalog: new(catalog.Catalog).Apply(edit), ids: ids, level: level}
}

func (o *Options) table(listing Listing, l *Listed, id catalog.TableID) *catalog.Table {
	d, columns := l.Definition, make([]catalog.Column, len(l.Columns))
	for i := range columns {
		d.LastColumn++
		columns[i].ID = d.LastColumn
	}
	table := d.describe(catalog.Table{ID: id, Schema: clip(o.Split(l.Name).Database), State: catalog.Copying}, columns)
	if table.Reason, table.Remedy = o.obstacle(listing, l); !o.Selects(l.Name) {
		table.Reason, table.Remedy = "it is not among the tables chosen for replication", ""
	}
	if table.Reason != "" {
		table.State, table.Unlisted = catalog.Excluded, l.view || !o.Selects(l.Name)
	}
	return table
}

// Columns names some columns of some tables.
type Columns map[catalog.TableID][]string

// KeepingAsText returns the schema with some more columns as text.
func (s *Schema) KeepingAsText(columns Columns) *Schema {
	var edit catalog.Edit
	for id, names := range columns {
		if table := s.catalog.Table(id); table != nil && len(names) > 0 {
			d := Of(table)
			d.keepAsText(names)
			edit.Put = append(edit.Put, d.describe(*table, table.Columns))
		}
	}
	kept := *s
	kept.catalog = s.catalog.Apply(edit)
	return &kept
}

// Catalog implements capture.Schema.
func (s *Schema) Catalog() *catalog.Catalog { return s.catalog }

// ID returns that of the listed table with a folded name.
func (s *Schema) ID(name string) catalog.TableID { return s.ids[name] }

// Agrees reports whether a table's definition is the listed one.
func (s *Schema) Agrees(table *catalog.Table) bool {
	d := Of(table)
	listed := s.Listing[s.Fold(d.Name)]
	return listed != nil && d.agrees(listed)
}

// HasAsText reports whether a table.column is kept as text.
func (s *Schema) HasAsText(name string) bool {
	for _, l := range s.Listing {
		if slices.ContainsFunc(l.Columns, func(c Column) bool { return c.Type.AsText && strings.EqualFold(name, shown(l.Name)+"."+c.Name) }) {
			return true
		}
	}
	return false
}

// Follow implements capture.Schema.
func (s *Schema) Follow(known *catalog.Table) capture.Change {
	switch current := s.catalog.Table(known.ID); {
	case current != nil && current.Unlisted && !s.Selects(known.Name):
		return capture.Change{Reason: current.Reason}
	case !s.level:
	case current == nil || current.State == catalog.Excluded || !s.Agrees(known):
		return capture.Change{Reason: "its definition is not the one that the binary log led to"}
	default: // an earlier release may have made less of the same definition
		if described := Of(known).describe(*known, known.Columns); !described.Equal(known) {
			return capture.Change{Table: described}
		}
	}
	return capture.Change{Table: known}
}
