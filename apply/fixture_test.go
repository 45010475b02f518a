package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/safets"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTable(id catalog.TableID, key []int, columns ...types.Type) *catalog.Table {
	table := &catalog.Table{ID: id, Schema: "public", Name: fmt.Sprint("t", id), Key: key, State: catalog.Streaming}
	for i, typ := range columns {
		table.Columns = append(table.Columns,
			catalog.Column{ID: catalog.ColumnID(i + 1), Name: fmt.Sprint("c", i), Type: typ, NotNull: slices.Contains(key, i)})
	}
	return table
}

type row []types.Value

func integer[T int | int64](x T) types.Value { return types.Value{Word: int64(x)} }
func text(s string) types.Value              { return types.Value{Bytes: []byte(s)} }

func (r row) String() string {
	var b strings.Builder
	for _, v := range r {
		if v.Null {
			b.WriteString("NULL,")
		} else {
			fmt.Fprintf(&b, "%d%q,", v.Word, v.Bytes)
		}
	}
	return b.String()
}

// batcher builds batches as a connector does.
type batcher struct {
	capture.Batch
	changes map[catalog.TableID]*capture.Changes
}

// add records a change in the open transaction. The new row goes without the unchanged columns.
func (b *batcher) add(table *catalog.Table, op capture.Op, before, after row, unchanged ...int) {
	c := b.changes[table.ID]
	if c == nil {
		c = &capture.Changes{Table: table.ID, New: capture.NewVectors(table.Columns)}
		if len(table.Key) == 0 {
			c.Old = capture.NewVectors(table.Columns)
		}
		for _, column := range table.Key {
			c.Old = append(c.Old, vector.New(c.New[column].Class))
		}
		if b.changes == nil {
			b.changes = map[catalog.TableID]*capture.Changes{}
		}
		b.changes[table.ID], b.Tables = c, append(b.Tables, c)
	}
	c.Ops, c.Transactions = append(c.Ops, op), append(c.Transactions, int32(len(b.Commits)))
	for i := 0; before != nil && i < len(c.Old); i++ {
		column := i
		if len(table.Key) > 0 {
			column = table.Key[i]
		}
		c.Old[i].AppendValue(before[column])
	}
	for column, value := range after {
		if slices.Contains(unchanged, column) {
			c.Unchanged = append(c.Unchanged, capture.Cell{Row: int32(c.New[column].Len()), Column: int32(column)})
			value = types.Null
		}
		c.New[column].AppendValue(value)
	}
}

func (b *batcher) commit() { b.Commits = append(b.Commits, capture.Commit{}) }

// take returns what has been gathered, and starts anew.
func (b *batcher) take() *capture.Batch {
	batch := b.Batch
	*b = batcher{}
	return &batch
}

// copyRows writes the rows from..to-1 to a load, as one run.
func copyRows(ctx context.Context, load capture.Load, table *catalog.Table, from, to int, rowAt func(int) row) error {
	w := load.Writer(table.ID)
	batch := vector.Batch{Columns: capture.NewVectors(table.Columns)}
	for ; from < to; from += batch.Rows {
		batch.Rows = min(to-from, vector.BatchRows)
		for _, v := range batch.Columns {
			v.Reset(v.Class)
		}
		for i := range batch.Rows {
			for column, value := range rowAt(from + i) {
				batch.Columns[column].AppendValue(value)
			}
		}
		if w.Write(ctx, &batch) != nil {
			break // Close repeats the error
		}
	}
	return w.Close(ctx)
}

// loadTable copies a table whole.
func loadTable(t testing.TB, s *Store, table *catalog.Table, rows int, rowAt func(int) row) {
	t.Helper()
	load, err := s.BeginLoad([]*catalog.Table{table})
	must(t, err)
	must(t, copyRows(t.Context(), load, table, 0, rows, rowAt))
	must(t, commitLoad(t.Context(), load, nil, table))
}

func commitLoad(ctx context.Context, load capture.Load, resume capture.Position, tables ...*catalog.Table) error {
	var ids []catalog.TableID
	for _, table := range tables {
		ids = append(ids, table.ID)
	}
	return load.Commit(ctx, catalog.Edit{Put: tables}, ids, resume)
}

// expectIndexed checks that the index, if there is one, leads to every row, and to each once.
func expectIndexed(t testing.TB, stored *safets.Table, table *catalog.Table, rows []row) {
	t.Helper()
	var ids deltastore.Identities
	for _, ordinal := range stored.IndexedBy() {
		v := vector.New(table.Columns[ordinal].Type.Class())
		for _, r := range rows {
			v.AppendValue(r[ordinal])
		}
		ids = append(ids, v)
	}
	if ids == nil {
		return
	}
	groups, err := stored.Holding(ids)
	must(t, err)
	found := 0
	for _, group := range groups {
		mask := make([]uint64, kernel.MaskWords(group.Len()))
		group.Visible(mask)
		found += kernel.CountMask(mask)
	}
	if found != len(rows) {
		t.Fatalf("the index of %s leads to %d of its %d rows", table.Name, found, len(rows))
	}
}

// scan returns the rows that a snapshot sees, in stored order.
func scan(snapshot *safets.Snapshot, table *catalog.Table) (rows []row, err error) {
	var mask [columnstore.BlockRows / 64]uint64
	for _, group := range snapshot.Table(table.ID).Groups() {
		group.Visible(mask[:])
		words := kernel.MaskWords(group.Len())
		sel, first := kernel.SelectMask(make([]int32, 64*words), mask[:words], 0), len(rows)
		rows = append(rows, make([]row, len(sel))...)
		for column := range table.Columns {
			block, err := group.Column(column)
			if err != nil {
				return nil, err
			}
			v := new(vector.Vector)
			block.Read(sel, v)
			for i := range sel {
				rows[first+i] = append(rows[first+i], v.Value(i))
			}
		}
	}
	return rows, nil
}

func sortedText(rows []row) []string {
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = r.String()
	}
	slices.Sort(lines)
	return lines
}

// expectRows checks a table's rows and their count, in any order.
func expectRows(t testing.TB, snapshot *safets.Snapshot, table *catalog.Table, want []row) {
	t.Helper()
	rows, err := scan(snapshot, table)
	must(t, err)
	expectIndexed(t, snapshot.Table(table.ID), table, rows)
	got, wanted := sortedText(rows), sortedText(want)
	if counted := snapshot.Table(table.ID).Rows(); !slices.Equal(got, wanted) || counted != int64(len(want)) {
		i := 0
		for i < min(len(got), len(wanted)) && got[i] == wanted[i] {
			i++
		}
		t.Fatalf("at epoch %d, %s (%s) has %d rows, counted as %d, and should have %d; it goes on %.200v, and should go on %.200v",
			snapshot.Epoch(), table.Name, snapshot.Catalog().Table(table.ID).Reason, len(got), counted, len(want),
			got[i:min(i+2, len(got))], wanted[i:min(i+2, len(wanted))])
	}
}

// pin returns a snapshot that lasts until the test ends.
func pin(t testing.TB, s *Store) *safets.Snapshot {
	snapshot := s.Clock().Pin()
	t.Cleanup(snapshot.Release)
	return snapshot
}

func usage(s *Store, table *catalog.Table) safets.Usage {
	snapshot := s.Clock().Pin()
	defer snapshot.Release()
	return snapshot.Table(table.ID).Usage()
}
