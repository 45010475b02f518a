package iceberg

import (
	"fmt"
	"slices"
	"strings"

	"pilaster/connectors/iceberg/table"
	"pilaster/internal/catalog"
	"pilaster/internal/parquetfile"
)

// field is a column of an Iceberg table.
type field struct {
	ID        int
	ElementID int `json:",omitempty"`
	Name      string
	Column    catalog.ColumnID
	Source    string // the column's type
	Type      parquetfile.Type
	// Misfit, if set, is what the column has had that made it text.
	Misfit string `json:",omitempty"`
}

// schema is the columns of an Iceberg table, which are the source table's in order.
type schema struct {
	source *catalog.Table
	fields []field
	lastID int
}

// evolve gives each column its former field where Iceberg allows that, and otherwise a new one. Columns are told apart by
// their ids if those still mean the same, and else by name.
func evolve(former []field, lastID int, source *catalog.Table, sameIDs bool, misfits map[catalog.ColumnID]string) *schema {
	s := &schema{source: source, lastID: lastID}
	names := make([]string, len(source.Columns))
	for i, column := range source.Columns {
		names[i] = column.Name
	}
	for i, name := range parquetfile.DistinctNames(names) {
		column := source.Columns[i]
		f := field{Name: name, Column: column.ID, Source: column.Type.String(), Type: parquetfile.TypeOf(column.Type), Misfit: misfits[column.ID]}
		if f.Misfit != "" {
			f.Type = parquetfile.Text
		}
		was := slices.IndexFunc(former, func(old field) bool { return sameIDs && old.Column == f.Column || !sameIDs && old.Name == f.Name })
		if was >= 0 && promotes(former[was].Type, f.Type) {
			f.ID, f.ElementID = former[was].ID, former[was].ElementID
		} else if f.ID = s.newID(); f.Type.List {
			f.ElementID = s.newID()
		}
		s.fields = append(s.fields, f)
	}
	return s
}

func (s *schema) newID() int {
	s.lastID++
	return s.lastID
}

// promotes reports whether a field may change from one type to the other.
func promotes(from, to parquetfile.Type) bool {
	widens := from.Kind == parquetfile.Int && to.Kind == parquetfile.Long || from.Kind == parquetfile.Float && to.Kind == parquetfile.Double
	return from.List == to.List && (widens || from.Kind == to.Kind && from.Scale == to.Scale && from.Precision <= to.Precision)
}

// described returns the fields as Iceberg has them. None is required, since a NOT NULL that comes later could not be.
func (s *schema) described() []table.Field {
	described := make([]table.Field, len(s.fields))
	for i, f := range s.fields {
		d := table.Field{ID: f.ID, Name: f.Name, Type: f.Type.Primitive(), Doc: f.Source}
		if f.Type.List {
			d.Type = table.ListOf(f.ElementID, f.Type.Primitive())
		}
		if name := s.source.Columns[i].Name; name != f.Name {
			d.Doc = fmt.Sprintf("%s, named %q", d.Doc, name)
		}
		if f.Misfit != "" {
			d.Doc += ", as text because it has had " + f.Misfit
		}
		described[i] = d
	}
	return described
}

// columns returns the fields as a data file has them.
func (s *schema) columns() []parquetfile.Column {
	names := make([]string, len(s.fields))
	for i, f := range s.fields {
		names[i] = strings.Map(plain, f.Name) // readers go by id, and Java's trip over some names
	}
	columns := make([]parquetfile.Column, len(s.fields))
	for i, name := range parquetfile.DistinctNames(append([]string{keyColumn.Name}, names...))[1:] {
		f := s.fields[i]
		columns[i] = parquetfile.Column{Name: name, Source: s.source.Columns[i].Type, Type: f.Type, ID: f.ID, ElementID: f.ElementID}
	}
	return columns
}

// ordinalsIn returns where a partition or an inheritor has each field's column.
func (s *schema) ordinalsIn(part *catalog.Table) ([]int, error) {
	byName := make(map[string]int, len(part.Columns))
	for ordinal, column := range part.Columns {
		byName[column.Name] = ordinal
	}
	ordinals := make([]int, len(s.fields))
	for i, column := range s.source.Columns {
		ordinal, ok := byName[column.Name]
		if !ok || part.Columns[ordinal].Type.OID != column.Type.OID {
			return nil, fmt.Errorf("%s lacks the column %q of %s", part.QualifiedName(), column.Name, s.source.QualifiedName())
		}
		ordinals[i] = ordinal
	}
	return ordinals, nil
}
