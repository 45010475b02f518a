// Package catalog describes the replicated tables. Catalogs and tables never change once
// shared: an edit makes new ones, so a snapshot keeps the catalog of its epoch.
package catalog

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"

	"pilaster/internal/types"
)

// Epoch numbers a source's transactions in commit order.
type Epoch uint64

// TableID is chosen by the connector and survives renames. For Postgres it is the OID.
type TableID uint32

// ColumnID is chosen by the connector and survives renames. For Postgres it is the attnum.
type ColumnID uint16

// Column is one column of a table.
type Column struct {
	ID      ColumnID
	Name    string
	Type    types.Type
	NotNull bool
	// Domain is the domain that the column is declared as, if it is. Type is then its base.
	Domain types.OID `json:",omitempty"`
	// Labels, on a text column, are the values of a MySQL ENUM or, with LabelSet, the members of a SET. ORDER BY goes by their places.
	Labels   []string `json:",omitempty"`
	LabelSet bool     `json:",omitempty"`
	// Missing is its value in the rows that are older than it, if it was added after the table was copied.
	Missing *types.Value `json:",omitempty"`
}

// State says whether a table can be read.
type State string

// The states of a table. Only a Streaming one has rows.
const (
	Copying   State = "copying"
	Streaming State = "streaming"
	Stopped   State = "stopped"  // it was replicated, and cannot be copied again as it is
	Excluded  State = "excluded" // it cannot be replicated safely
)

// Table is a table of the source. Its columns are referred to by ordinal: their position
// in Columns.
type Table struct {
	ID      TableID
	Schema  string
	Name    string
	Columns []Column
	// Origin, in a clone, is the source's table that it was made of, whose grants and policies hold for it.
	Origin TableID `json:",omitempty"`
	// RowType and RowArrayType are the composite type of its rows and the array of that, if it has them.
	RowType, RowArrayType types.OID `json:",omitempty"`

	// Key lists the columns by which the change stream names a row. Without any, a row
	// is named by all its values, and rows may repeat.
	Key []int
	// Unique lists the column sets, all NOT NULL, that no two rows share at any commit.
	Unique [][]int
	// PrimaryKey is the declared key, which GROUP BY may rely on.
	PrimaryKey []int

	// Children are the partitions or inheritors, whose rows a query on the table includes.
	// Their columns match the table's by name.
	Children []TableID
	// Virtual marks a partitioned table, which has no rows of its own.
	Virtual bool
	// Omitted names the columns that the source does not send. They are not in Columns,
	// so a query that names one, or asks for *, must compute it or fail.
	Omitted []string `json:",omitempty"`
	// Unlisted marks a relation that is Excluded by its kind or by the user's choice. Only a
	// query on it mentions it.
	Unlisted bool `json:",omitempty"`

	State  State
	Reason string // why the table is Stopped, Excluded, or Copying after the first copy
	Remedy string // how to mend that

	// Ahead is set while the table is ahead of the others: its definition or its rows are those
	// of this later position in the source's log. It takes changes, and cannot be read until then.
	Ahead []byte `json:",omitempty"`
	// Dropping says that it is Ahead only because the source has dropped it, and takes its last changes first.
	Dropping bool `json:",omitempty"`
	// Halted marks a Streaming table that takes no changes and cannot be read, for its Reason. It keeps
	// its rows, which its source may be unable to give again.
	Halted bool `json:",omitempty"`
	// Copied, if set, is the position up to which its copy had the table's changes.
	Copied []byte `json:",omitempty"`
	// Revision rises when the table's changes must be decoded in another way.
	Revision int `json:",omitempty"`

	// Clone is set for a clone. The catalogs of snapshots have those, and a source's own does not.
	Clone *Frozen `json:",omitempty"`
	// Gap, in the catalog of an earlier moment, says why the table's rows of then are not known.
	Gap string `json:"-"`

	// SourceState is the connector's own record of the table, stored with it.
	SourceState []byte
}

// QualifiedName returns schema.name, for messages.
func (t *Table) QualifiedName() string { return t.Schema + "." + t.Name }

// Equal compares two descriptions as they are stored, since one may have been read back.
func (t *Table) Equal(other *Table) bool {
	if reflect.DeepEqual(t, other) {
		return true
	}
	a, errA := json.Marshal(t)
	b, errB := json.Marshal(other)
	return errA == nil && errB == nil && slices.Equal(a, b)
}

// Readable reports whether a query may read the table.
func (t *Table) Readable() bool {
	return t.State == Streaming && t.Ahead == nil && !t.Halted && t.Gap == ""
}

// ShownState returns the state as users are told it.
func (t *Table) ShownState() State {
	if t.Halted {
		return Stopped
	}
	return t.State
}

// Pending reports whether the table cannot be read now, and will become readable by itself.
func (t *Table) Pending() bool {
	return (t.State == Copying || t.State == Streaming && t.Ahead != nil) && t.Gap == ""
}

// Database describes the source database as a whole.
type Database struct {
	Name       string
	Collation  types.Collation // with its verdict
	Collations Collations
	// Settings are the source's defaults for sessions, such as TimeZone and search_path.
	Settings map[string]string
}

// Catalog is the set of tables from one epoch on. The zero Catalog is empty.
type Catalog struct {
	Database Database
	Metadata *Metadata // nil if the source has given none
	// LastID is the greatest that any table has had. A connector that numbers tables goes on from there, since history and clones know a dropped one by its ID.
	LastID TableID
	byID   map[TableID]*Table
	byName map[[2]string]*Table
}

// Edit is a change to a catalog.
type Edit struct {
	Database *Database // if set, replaces the description of the database
	Metadata *Metadata // if set, replaces the metadata
	Put      []*Table  // added, or replacing the table with the same ID
	Drop     []TableID
	// Late says that the source may have made the change before some transactions that are applied already.
	Late bool
}

// Apply returns the catalog after the edit.
func (c *Catalog) Apply(edit Edit) *Catalog {
	next := &Catalog{Database: c.Database, Metadata: cmp.Or(edit.Metadata, c.Metadata), LastID: c.LastID, byID: map[TableID]*Table{}, byName: map[[2]string]*Table{}}
	if edit.Database != nil {
		next.Database = *edit.Database
	}
	maps.Copy(next.byID, c.byID)
	for _, id := range edit.Drop {
		delete(next.byID, id)
	}
	for _, table := range edit.Put {
		next.byID[table.ID], next.LastID = table, max(next.LastID, table.ID)
	}
	for _, table := range next.byID {
		next.byName[[2]string{table.Schema, table.Name}] = table
	}
	return next
}

// Table returns the table with the given ID, or nil.
func (c *Catalog) Table(id TableID) *Table { return c.byID[id] }

// Lookup returns the table with the given name, or nil.
func (c *Catalog) Lookup(schema, name string) *Table { return c.byName[[2]string{schema, name}] }

// SameTables reports whether no table has been put or dropped between two catalogs.
func (c *Catalog) SameTables(other *Catalog) bool { return maps.Equal(c.byID, other.byID) }

// All yields all tables, in no order.
func (c *Catalog) All() iter.Seq[*Table] { return maps.Values(c.byID) }

// Tables returns all tables, ordered by name.
func (c *Catalog) Tables() []*Table {
	return slices.SortedFunc(maps.Values(c.byID), func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
}
