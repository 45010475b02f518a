package pgcatalog

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// table holds the rows of one system relation. It never changes once it is shared.
type table struct {
	columns   []catalog.Column
	vectors   []*vector.Vector
	ordinal   map[string]int
	builtins  int      // how many of the first rows come with PostgreSQL
	described int      // how many come with it or from the source
	indexes   sync.Map // by column name: the rows that have each value
}

// record is a row by column name. Values are nil for NULL, or print as their column reads them.
type record map[string]any

// defaults stand in for columns that a source does not have, where zero or NULL would be wrong.
var defaults = map[string]string{
	"conenforced": "t", "datlocprovider": "c", "rolpassword": "********", "inherit_option": "t", "set_option": "t", "reltuples": "-1",
	"relpersistence": "p", "relreplident": "d", "relispopulated": "t", "attislocal": "t", "conislocal": "t", "convalidated": "t",
}

func newTable(columns []catalog.Column) *table {
	t := &table{columns: columns, ordinal: map[string]int{}}
	for i, column := range columns {
		t.vectors, t.ordinal[column.Name] = append(t.vectors, vector.New(column.Type.Class())), i
	}
	return t
}

func (t *table) len() int { return t.vectors[0].Len() }

func (t *table) appendText(i int, text string) {
	if t.vectors[i].AppendItem(t.columns[i].Type, []byte(text)) != nil {
		t.vectors[i].AppendNull()
	}
}

func (t *table) appendDefault(i int) {
	column := t.columns[i]
	switch text, special := defaults[column.Name]; {
	case special:
		t.appendText(i, text)
	case !column.NotNull:
		t.vectors[i].AppendNull()
	case column.Type.IsText(), column.Type.IsVector(), column.Type.OID == types.CharOID:
		t.appendText(i, "")
	default:
		t.appendText(i, "0")
	}
}

// copyNull is NULL in COPY's text format.
const copyNull = `\N`

var unescape = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\b`, "\b", `\f`, "\f", `\v`, "\v")

func (t *table) addCopy(text string) {
	for field := range catalog.CopyRows(text) {
		for i, column := range t.columns {
			switch value, given := field(column.Name); {
			case !given:
				t.appendDefault(i)
			case value == copyNull:
				t.vectors[i].AppendNull()
			case strings.Contains(value, `\`):
				t.appendText(i, unescape.Replace(value))
			default:
				t.appendText(i, value)
			}
		}
	}
}

func (t *table) add(r record) {
	for i, column := range t.columns {
		value, given := r[column.Name]
		at, isTime := value.(time.Time)
		switch {
		case !given:
			t.appendDefault(i)
		case value == nil, isTime && at.IsZero():
			t.vectors[i].AppendNull()
		case isTime:
			t.vectors[i].AppendWord(types.TimestampOf(at))
		default:
			t.appendText(i, fmt.Sprint(value))
		}
	}
}

// row is a row of a table. The zero row stands for one that was not found, and has empty values.
type row struct {
	table *table
	index int
}

func (r row) found() bool { return r.table != nil }

func (r row) isNull(column string) bool {
	return !r.found() || r.table.vectors[r.table.ordinal[column]].IsNull(r.index)
}

// text returns a value as it prints, or nothing for NULL. OIDs are handled in this form.
func (r row) text(column string) string {
	if !r.found() {
		return ""
	}
	i, ok := r.table.ordinal[column]
	if !ok {
		panic("pgcatalog: no column is named " + column)
	}
	var scratch []byte
	return string(r.table.vectors[i].Item(r.table.columns[i].Type, r.index, &scratch))
}

func (r row) int(column string) int64 {
	if r.isNull(column) {
		return 0
	}
	return r.table.vectors[r.table.ordinal[column]].Words[r.index]
}

func (r row) bool(column string) bool { return r.int(column) != 0 }

// list returns the elements of an array.
func (r row) list(column string) (items []string) {
	var array types.Array
	if r.isNull(column) || array.Read(r.table.columns[r.table.ordinal[column]].Type, []byte(r.text(column))) != nil {
		return nil
	}
	for _, item := range array.Items {
		items = append(items, string(item))
	}
	return items
}

func (t *table) all() iter.Seq[row]        { return t.rowsFrom(0) }
func (t *table) fromSource() iter.Seq[row] { return t.rowsFrom(t.builtins) }

func (t *table) rowsFrom(first int) iter.Seq[row] {
	return func(yield func(row) bool) {
		for i := first; i < t.len() && yield(row{t, i}); i++ {
		}
	}
}

// where returns the rows that have a value in a column, in order. The caller must not modify the result.
func (t *table) where(column, value string) []row {
	index, ok := t.indexes.Load(column)
	if !ok {
		rows := map[string][]row{}
		for r := range t.all() {
			key := r.text(column)
			rows[key] = append(rows[key], r)
		}
		index, _ = t.indexes.LoadOrStore(column, rows)
	}
	return index.(map[string][]row)[value]
}

// find returns the first row that has the given values, which follow their columns' names.
func (t *table) find(column, value string, more ...string) row {
	for _, r := range t.where(column, value) {
		matches := true
		for pair := range slices.Chunk(more, 2) {
			matches = matches && r.text(pair[0]) == pair[1]
		}
		if matches {
			return r
		}
	}
	return row{}
}

func oidOf(text string) types.OID { return types.OIDOf([]byte(text)) }

func oidText[N ~uint32](oid N) string { return string(types.AppendOID(nil, types.OID(oid))) }
