package parquetfile

import (
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"pilaster/internal/types"
)

// Column is one column of a file.
type Column struct {
	Name   string
	Source types.Type
	Type   Type // TypeOf(Source), perhaps with the Kind String, or Text
	// ID is its field id, and ElementID that of a list's elements. 0 is none.
	ID, ElementID int
	// Required promises that no value is NULL.
	Required bool
	// Ascending says that the values are integers that mostly rise, and stores their differences.
	Ascending bool
}

func (c Column) node() parquet.Node {
	node := c.Type.leaf()
	switch {
	case c.Ascending:
		node = parquet.Encoded(node, &parquet.DeltaBinaryPacked)
	case c.Type.Kind == Boolean, c.Type.Kind == Float, c.Type.Kind == Double, c.Type.Kind == UUID:
		node = parquet.Encoded(node, &parquet.Plain)
	default:
		node = parquet.Encoded(node, &parquet.RLEDictionary)
	}
	if c.Type.List {
		node = parquet.List(parquet.FieldID(parquet.Optional(node), c.ElementID))
	}
	if !c.Required {
		node = parquet.Optional(node)
	}
	return parquet.FieldID(node, c.ID)
}

// record keeps its fields in order, where a parquet.Group sorts them by name.
type record struct {
	parquet.Group
	fields []parquet.Field
}

func (r record) Fields() []parquet.Field { return r.fields }

func schemaOf(columns []Column) *parquet.Schema {
	root := record{Group: parquet.Group{}}
	for _, c := range columns {
		root.Group[c.Name] = c.node()
		root.fields = append(root.fields, parquet.Group{c.Name: root.Group[c.Name]}.Fields()...)
	}
	return parquet.NewSchema("table", root)
}

// DistinctNames adds _2, _3 and so on to each name that an earlier one has. Case does not tell them apart,
// since it does not in Spark and Trino.
func DistinctNames(names []string) []string {
	taken, seen := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		taken[strings.ToLower(name)] = true
	}
	distinct := make([]string, len(names))
	for i, name := range names {
		distinct[i] = name
		folded := strings.ToLower(name)
		for n := 2; seen[folded] && taken[strings.ToLower(distinct[i])]; n++ {
			distinct[i] = name + "_" + strconv.Itoa(n)
		}
		seen[folded], taken[strings.ToLower(distinct[i])] = true, true
	}
	return distinct
}
