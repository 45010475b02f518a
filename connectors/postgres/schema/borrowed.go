package schema

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/catalog"
)

// A borrowed publication is one that the database's administrator made. The replica never alters
// it, and takes what it sends: tables by name, by schema, by an ancestor or all at once, and of
// those perhaps only some rows and columns.

// reach is how a relation may come to be in a publication, besides by an entry of its own.
type reach struct {
	Parent catalog.TableID // if it is a partition
	// Placed and Attached are the transactions that put it in its schema, and under its parent.
	Placed, Attached string
}

// entry is what a relation's own entry in the publication leaves out.
type entry struct {
	SentColumns   []catalog.ColumnID // nil for all
	FiltersRows   bool
	FilterColumns []catalog.ColumnID // that the filter or the list of columns names
}

// borrow settles whether the relation is in a borrowed publication. Its Membership then changes
// whenever it may have been out of it for a while.
func (s *Schema) borrow(r *Relation) {
	r.Filtered = false // what the administrator leaves out is not missing
	p := s.Publication
	if p == nil || r.Kind != plainTable {
		return
	}
	if _, bySchema := p.Schemas[r.Schema]; bySchema {
		r.FiltersRows = false // the source ignores the filter then
	}
	if r.Membership == 0 {
		if route := s.route(r); route != "" {
			r.Membership, r.implied = crc32.ChecksumIEEE([]byte(route))|1, true
		}
	}
}

// route spells out what puts a relation in the publication, or is empty if nothing does.
func (s *Schema) route(r *Relation) string {
	p := s.Publication
	switch entry, bySchema := p.Schemas[r.Schema]; {
	case p.AllTables:
		return "all"
	case bySchema:
		return fmt.Sprint("schema ", entry, " since ", r.Placed)
	case r.Kind == partitionedTable && r.Membership != 0:
		return fmt.Sprint("entry ", r.Membership)
	}
	if above := s.routeOfParent(r); above != "" {
		return above + ", attached by " + r.Attached
	}
	return ""
}

func (s *Schema) routeOfParent(r *Relation) string {
	if parent := s.relations[r.Parent]; parent != nil {
		return s.route(parent)
	}
	return ""
}

// sends reports whether the stream has a column's values.
func (s *Schema) sends(r *Relation, c column) bool {
	switch {
	case s.options.Borrowed && r.SentColumns != nil:
		return slices.Contains(r.SentColumns, c.ID)
	case c.Generated == "":
		return true
	case c.Generated == virtualColumn || !s.options.SendsGenerated:
		return false
	}
	return !s.options.Borrowed || s.Publication == nil || s.Publication.Generated
}

// AlterPublication returns a statement for the publication's owner.
func (s *Schema) AlterPublication(format string, args ...any) string {
	return fmt.Sprintf("ALTER PUBLICATION %s %s;", pgx.Identifier{s.options.Publication}.Sanitize(), fmt.Sprintf(format, args...))
}

// PublishEverything is the option without which a publication leaves changes out.
const PublishEverything = "publish = 'insert, update, delete, truncate'"

// borrowedObstacle adds to what keeps a table from being published, if anything does, that the
// borrowed publication does not send its changes as they are needed.
func (s *Schema) borrowedObstacle(r *Relation, found *obstacle) *obstacle {
	p := s.Publication
	if !s.options.Borrowed || r.Kind != plainTable || !r.wanted {
		return found
	}
	name := fmt.Sprintf("publication %q", s.options.Publication)
	add := s.AlterPublication("ADD TABLE ONLY %s", r.SQL())
	switch {
	case p == nil && found == nil:
		return &obstacle{reason: name + " does not exist"}
	case p == nil:
	case r.Membership == 0 && found == nil:
		found = &obstacle{reason: "it is not in " + name, remedy: add}
		if access := s.accessObstacle(r); access != nil {
			found.reason, found.remedy = found.reason+", and "+access.reason, add+" "+access.remedy
		}
	case r.Membership == 0 && found.remedy != "":
		found.remedy += " " + add
	case r.Membership == 0:
	case r.SentColumns != nil && (r.Identity == fullIdentity || r.table.Key == nil && slices.ContainsFunc(r.Indexes, r.isIdentity)):
		return &obstacle{
			reason: name + " lists columns of it that do not cover its replica identity, so the source refuses to update it or delete from it",
			remedy: s.AlterPublication("DROP TABLE ONLY %s", r.SQL()) + " " + add,
		}
	case found != nil:
	case !p.AllChanges:
		return &obstacle{reason: name + " does not send every kind of change", remedy: s.AlterPublication("SET (%s)", PublishEverything)}
	case p.ViaRoot && s.routeOfParent(r) != "":
		return &obstacle{
			reason: name + " sends its changes as its parent's, and no TRUNCATE of it",
			remedy: s.AlterPublication("SET (publish_via_partition_root = false)"),
		}
	}
	return found
}

// Publishable returns the names of the chosen tables that it is safe to publish.
func (s *Schema) Publishable() (names []string) {
	for _, r := range s.Relations {
		if r.Kind == plainTable && s.publishingObstacle(r) == nil {
			names = append(names, r.SQL())
		}
	}
	return names
}

// Narrowing says how a borrowed publication makes the copy of a relation less than the original,
// or is empty if it does not.
func (r *Relation) Narrowing() string {
	var ways []string
	if r.SentColumns != nil && len(r.table.Omitted) > 0 {
		ways = append(ways, "without columns "+strings.Join(r.table.Omitted, ", "))
	}
	if r.FiltersRows {
		ways = append(ways, "with only the rows that pass its filter")
	}
	// With a list of columns as well, the catalog does not say which of them the filter reads.
	outsideKey := func(id catalog.ColumnID) bool {
		return !slices.Contains(r.SentColumns, id) && !slices.ContainsFunc(r.table.Key, func(i int) bool { return r.table.Columns[i].ID == id })
	}
	if r.FiltersRows && r.Identity != fullIdentity && slices.ContainsFunc(r.FilterColumns, outsideKey) {
		ways = append(ways, "the source refuses to update it or delete from it, as that filter reads columns outside its replica identity")
	}
	return strings.Join(ways, ", and ")
}

// mayHaveBeenUnlogged reports whether a table may have been written without a log for a while.
// The source forbids that only to a table that a publication names. It makes a new file, as
// TRUNCATE and VACUUM FULL do, but those keep the TOAST table.
func (r *Relation) mayHaveBeenUnlogged(before state) bool {
	return r.implied && before.File != r.File && (r.Toast == 0 || before.Toast != r.Toast)
}
