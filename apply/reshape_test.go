package apply

import (
	"fmt"
	"slices"
	"testing"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/safets"
)

// alter gives one of the model's tables another column, or takes one away, while jobs may be under way.
func (m *model) alter() {
	i := m.IntN(len(m.tables) - 1) // the last has no columns, and keeps that
	table := *m.tables[i]
	var change func(row) row
	if gone := m.IntN(len(table.Columns)); len(table.Columns) > 2 && !slices.Contains(table.Key, gone) {
		table.Columns, table.Key = slices.Delete(slices.Clone(table.Columns), gone, gone+1), slices.Clone(table.Key)
		for k := range table.Key {
			if table.Key[k] > gone {
				table.Key[k]--
			}
		}
		change = func(r row) row { return slices.Delete(slices.Clone(r), gone, gone+1) }
	} else {
		m.columns++
		typ := []types.Type{types.Int4, types.Text, types.Numeric, types.Float8}[m.IntN(4)]
		missing := m.value(typ)
		table.Columns = append(slices.Clone(table.Columns), catalog.Column{ID: 100 + m.columns, Type: typ, Missing: &missing})
		change = func(r row) row { return append(slices.Clone(r), missing) }
	}
	for m.jobs[0] != nil { // the store's own moveouts take turns with that lane
		must(m.t, m.advanceJob(0))
	}
	m.tables, m.committed = slices.Clone(m.tables), m.committed.clone()
	m.tables[i] = &table
	for _, rows := range [][]row{m.committed[i], m.current[i]} {
		for n := range rows {
			rows[n] = change(rows[n])
		}
	}
	must(m.t, m.store.Apply(m.t.Context(), &capture.Batch{Edit: &catalog.Edit{Put: []*catalog.Table{&table}}, Resume: m.mark()}))
}

// copyBeside copies a table aside, and keeps that copy up with some batches before it is put in place.
func (m *model) copyBeside(deletes float64) {
	i := m.IntN(len(m.tables))
	table, rows := m.tables[i], slices.Clone(m.current[i])
	begun, err := m.store.BeginLoad([]*catalog.Table{table})
	must(m.t, err)
	defer begun.Abort()
	must(m.t, copyRows(m.t.Context(), begun, table, 0, len(rows), func(n int) row { return rows[n] }))
	for n := m.IntN(12); n > 0 || m.source.open; n-- {
		batch := m.nextBatch(deletes)
		must(m.t, m.store.apply(batch))
		must(m.t, begun.(*load).apply(slices.DeleteFunc(batch.Tables, func(c *capture.Changes) bool { return c.Table != table.ID })))
		for range m.IntN(12) {
			must(m.t, m.advanceJob(m.IntN(3)))
		}
	}
	switch m.IntN(4) {
	case 0:
		m.crash()
	case 1: // it is given up
	default:
		m.epoch, m.history = m.epoch+1, m.history[:len(m.history)-1]
		m.mark()
		must(m.t, commitLoad(m.t.Context(), begun, nil, table))
	}
}

func TestPendingTablesAreReadAtTheLastSnapshotThatHasThemAll(t *testing.T) {
	s := openStore(t, Options{})
	var tables []*catalog.Table
	for id := range catalog.TableID(3) {
		tables = append(tables, newTable(id, []int{0}, types.Int4, types.Int4))
		loadRows(t, s, tables[id], pairs(3, integer[int]))
	}
	a, b, other := tables[0], tables[1], tables[2]
	for n, due := range []*catalog.Table{a, b} {
		var changes batcher
		changes.add(other, capture.Insert, nil, row{integer(-1 - n), {}})
		changes.commit()
		changes.Edit = &catalog.Edit{Put: []*catalog.Table{capture.Due(due, "it changed")}}
		must(t, s.Apply(t.Context(), changes.take()))
	}
	loadRows(t, s, a, nil)
	must(t, s.Compact(t.Context()))

	now := s.Clock().Pin()
	forB, _ := now.Before(b.ID, safets.MaxStaleness)
	forBoth, _ := forB.Before(a.ID, safets.MaxStaleness)
	var counts []int64
	for _, snapshot := range []*safets.Snapshot{now, forB, forBoth} {
		for _, table := range tables {
			rows, err := scan(snapshot, table)
			must(t, err)
			counts = append(counts, int64(len(rows)))
		}
	}
	if got, want := fmt.Sprint(counts), "[0 0 5 0 3 4 3 3 3]"; got != want || now.Withheld(safets.MaxStaleness).ID != b.ID {
		t.Errorf("the snapshots have %s rows, want %s", got, want)
	}
	if tooOld, _ := now.Before(b.ID, 0); tooOld != nil {
		t.Error("a snapshot was given out past its age")
	}
	forB.Release()
	forBoth.Release()
	loadRows(t, s, b, nil)
	kept, _ := now.Before(b.ID, safets.MaxStaleness)
	if now.Release(); kept != nil || s.Clock().LowWaterMark() != s.Clock().Current().Epoch {
		t.Error("an old snapshot is kept for tables that are back")
	}
}
