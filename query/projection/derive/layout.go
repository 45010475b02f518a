// Package derive computes a projection's rows with the query engine: all of them, or those that differ between two epochs.
package derive

import (
	"fmt"
	"slices"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/shape"
)

// Layout is a shape with the columns that store it: its values, its measures, and its identity.
// The identity is its order words, and then the anchor's storage key or a code of the group.
type Layout struct {
	*shape.Shape
	// Stored are the columns that its plans put out.
	Stored []plan.Column

	read     [][]plan.Column // of each link: the columns that are used, and then the next two
	member   plan.Column     // of the anchor: which of its tables a row is in
	key      plan.Column     // and its storage key there
	used     [][]int
	identity []plan.Expr
	next     plan.ColumnID
}

// NewLayout returns the layout of a shape.
func NewLayout(s *shape.Shape) *Layout {
	l := &Layout{Shape: s}
	c := tree.NewContext(&plan.Query{NextColumn: s.NextColumn}, s.Session)
	for i, link := range s.Links {
		l.used = append(l.used, s.Used(i))
		l.read = append(l.read, append(link.Relation.Pick(l.used[i]), c.NewColumn("member", types.Int8), c.NewColumn("storage_key", types.Int8)))
	}
	l.member, l.key = l.read[0][len(l.used[0])], l.read[0][len(l.used[0])+1]
	for _, e := range s.Values {
		name := "value"
		if ref, ok := e.(*plan.Ref); ok {
			name = ref.Column.Name
		}
		l.Stored = append(l.Stored, c.NewColumn(name, e.Type()))
	}
	for _, m := range s.Measures {
		l.Stored = append(l.Stored, c.NewColumn(m.Name, m.Type()))
	}
	values := tree.Map(l.Stored[:len(s.Values)], tree.Ref)
	for _, key := range s.Order {
		words := orderWords(key)
		for _, word := range words {
			word.(*plan.Call).Args[0] = values[l.ValueIndex(key.Expr)]
		}
		l.identity = append(l.identity, words...)
	}
	switch {
	case s.Grouped:
		l.identity = append(l.identity, groupCode(values))
	case len(s.Anchor().Members) > 1:
		l.identity = append(l.identity, tree.Ref(l.member), tree.Ref(l.key))
	default:
		l.identity = append(l.identity, tree.Ref(l.key))
	}
	for i := range l.identity {
		l.Stored = append(l.Stored, c.NewColumn(fmt.Sprint("order_", i+1), types.Int8))
	}
	l.next = c.NextColumn()
	return l
}

// ValueIndex returns the position of an expression among Values, or -1.
func (l *Layout) ValueIndex(e plan.Expr) int {
	return slices.IndexFunc(l.Values, func(value plan.Expr) bool { return plan.Equal(value, e) })
}

// firstIdentity returns the position of the identity's first column.
func (l *Layout) firstIdentity() int { return len(l.Values) + len(l.Measures) }

// Table describes the stored columns.
func (l *Layout) Table() *catalog.Table {
	table := tableOf(l.Stored)
	for at := l.firstIdentity(); at < len(l.Stored); at++ {
		table.Key, table.Columns[at].NotNull = append(table.Key, at), true
	}
	return table
}

func tableOf(columns []plan.Column) *catalog.Table {
	table := &catalog.Table{State: catalog.Streaming}
	for i, column := range columns {
		table.Columns = append(table.Columns, catalog.Column{ID: catalog.ColumnID(i + 1), Name: column.Name, Type: column.Type})
	}
	return table
}

// WithStorageKey returns a scan of the same table that also puts out the hidden storage key, as the given column.
func WithStorageKey(scan *plan.Scan, key plan.Column) *plan.Scan {
	at := len(scan.Table.Columns)
	table := tree.Edit(scan.Table, func(t *catalog.Table) {
		t.Columns = append(slices.Clip(t.Columns), catalog.Column{Name: key.Name, Type: key.Type, NotNull: true})
		t.Unique = append(slices.Clip(t.Unique), []int{at})
	})
	return &plan.Scan{Table: table, Alias: scan.Alias, Columns: append(slices.Clip(scan.Columns), key), Ordinals: append(slices.Clip(scan.Ordinals), at)}
}
