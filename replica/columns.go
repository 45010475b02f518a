package replica

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/query/bind"
)

// columnRow is what a column takes in containers, or what one of its JSON paths does as one type.
type columnRow struct {
	table      *catalog.Table
	name, path string
	typeName   string
	blocks     int
	bytes      int64
	encodings  map[string]int // blocks
}

func (m *member) columnRows(c *catalog.Catalog) (rows []*columnRow) {
	snapshot := m.store.Clock().Pin()
	defer snapshot.Release()
	for _, listed := range c.Tables() {
		// Ordinals must be those of the snapshot, which may be later than the statement's catalog.
		table := snapshot.Replicated().Table(listed.ID)
		if table == nil || table.Unlisted || table.Virtual || !table.Readable() {
			continue
		}
		for ordinal, column := range table.Columns {
			rows = append(rows, columnRowsOf(table, column, snapshot.Table(table.ID).Blocks(ordinal))...)
		}
	}
	return rows
}

func columnRowsOf(table *catalog.Table, column catalog.Column, blocks iter.Seq[columnstore.BlockUsage]) []*columnRow {
	type part struct{ path, typeName string }
	parts := map[part]*columnRow{}
	rowOf := func(p part) *columnRow {
		if parts[p] == nil {
			parts[p] = &columnRow{table: table, name: column.Name, path: p.path, typeName: p.typeName, encodings: map[string]int{}}
		}
		return parts[p]
	}
	own := rowOf(part{typeName: column.Type.String()})
	for block := range blocks {
		row := own
		if block.Path != "" {
			row = rowOf(part{string(block.Path), block.Kind.String()})
		}
		row.blocks++
		row.bytes += int64(block.Bytes)
		row.encodings[block.Encoding.String()]++
	}
	return slices.SortedFunc(maps.Values(parts), func(a, b *columnRow) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.typeName, b.typeName))
	})
}

// encoding lists those of the blocks, the commonest first.
func (r *columnRow) encoding() string {
	return strings.Join(slices.SortedFunc(maps.Keys(r.encodings), func(a, b string) int {
		return cmp.Or(r.encodings[b]-r.encodings[a], cmp.Compare(a, b))
	}), ", ")
}

func (m *member) columnsView() *bind.SystemView {
	return view("columns", m.columnRows,
		text("schema_name", func(r *columnRow) string { return r.table.Schema }),
		text("table_name", func(r *columnRow) string { return r.table.Name }),
		text("column_name", func(r *columnRow) string { return r.name }),
		text("path", func(r *columnRow) string { return r.path }),
		text("type", func(r *columnRow) string { return r.typeName }),
		text("encoding", (*columnRow).encoding),
		count("blocks", func(r *columnRow) int { return r.blocks }),
		count("stored_bytes", func(r *columnRow) int64 { return r.bytes }),
	)
}
