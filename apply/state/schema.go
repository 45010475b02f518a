package state

import (
	"slices"

	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/safets/history"
)

// Schema is how a generation keeps its rows. It never changes once rows are stored under it.
type Schema struct {
	Columns []columnstore.Column // the table's own
	// Missing has the values of the columns that older containers lack.
	Missing map[columnstore.ColumnID]types.Value
	// Identity lists the columns by which a change names a row.
	Identity []int
	// KeyOrder says that rows are sorted by Identity. Otherwise they are sorted by storage
	// key, which is the order of their arrival, and the locator keeps runs.
	KeyOrder bool
	// Documents lists the jsonb columns, whose frequent paths containers store too.
	Documents []columnstore.ColumnID
}

// SchemaOf returns a schema for a table. It is in KeyOrder if the key consists of integers,
// dates and times, whose order is that of their words.
func SchemaOf(table *catalog.Table) *Schema {
	s := &Schema{Identity: slices.Clone(table.Key), KeyOrder: len(table.Key) > 0, Missing: map[columnstore.ColumnID]types.Value{}}
	s.Columns, s.Documents = columnstore.ColumnsOf(table), columnstore.DocumentsOf(table)
	for ordinal, column := range table.Columns {
		if column.Missing != nil {
			s.Missing[columnstore.ColumnID(column.ID)] = *column.Missing
		}
		if len(table.Key) == 0 {
			s.Identity = append(s.Identity, ordinal)
		}
		if slices.Contains(table.Key, ordinal) && (!column.NotNull || column.Type.Class() != types.IntClass) {
			s.KeyOrder = false
		}
	}
	return s
}

// Holds reports whether rows stored under s are rows of the table.
func (s *Schema) Holds(table *catalog.Table) bool {
	other := SchemaOf(table)
	return slices.Equal(s.Columns, other.Columns) && slices.Equal(s.Identity, other.Identity) && (other.KeyOrder || !s.KeyOrder)
}

// Reshaped returns the schema under which rows stored under s are rows of a table that has
// gained or lost columns, or nil if there is none.
func (s *Schema) Reshaped(table *catalog.Table) *Schema {
	next := SchemaOf(table)
	for _, column := range next.Columns {
		if _, added := next.Missing[column.ID]; !added && !slices.Contains(s.Columns, column) {
			return nil
		}
	}
	if len(table.Key) > 0 && !s.sameIdentity(next) || s.KeyOrder && !next.KeyOrder {
		return nil
	}
	next.KeyOrder = s.KeyOrder
	return next
}

func (s *Schema) sameIdentity(other *Schema) bool {
	return slices.EqualFunc(s.Identity, other.Identity, func(a, b int) bool { return s.Columns[a] == other.Columns[b] })
}

// Stored returns the columns of a container: the table's, the storage key and the insert epoch.
func (s *Schema) Stored() []columnstore.Column {
	return append(slices.Clip(s.Columns), history.StorageKeyColumn, history.BornColumn)
}

// StorageKeyColumn returns the index of the storage key among the stored columns.
func (s *Schema) StorageKeyColumn() int { return len(s.Columns) }

// Order returns the stored columns by which rows are sorted.
func (s *Schema) Order() []int {
	if s.KeyOrder {
		return s.Identity
	}
	return []int{s.StorageKeyColumn()}
}

// NewVectors returns an empty vector for each stored column.
func (s *Schema) NewVectors() []*vector.Vector {
	vectors := make([]*vector.Vector, 0, len(s.Columns)+2)
	for _, column := range s.Stored() {
		vectors = append(vectors, vector.New(column.Class))
	}
	return vectors
}

// Fit reports whether there is a vector of the right class and length for each column.
func Fit(vectors []*vector.Vector, columns []columnstore.Column, rows int) bool {
	return slices.EqualFunc(vectors, columns, func(v *vector.Vector, column columnstore.Column) bool {
		return v.Class == column.Class && v.Len() == rows
	})
}
