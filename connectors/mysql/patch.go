package mysql

import (
	"slices"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// maxPatchBytes bounds a window's changes. Only a bulk write that commits within it has more.
const maxPatchBytes = 64 << 20

// patch is what the log says of the rows that changed within a window.
type patch struct {
	tables map[catalog.TableID]*tablePatch
	// unfit has the tables whose changes cannot be laid over a copy, with the reasons.
	unfit map[catalog.TableID]string
	bytes int
}

type tablePatch struct {
	capture.Changes
	// last has, for each key that was touched, its last version's row in New, or -1.
	last map[string]int32
}

const (
	keyless  = "it has no key, and is written without a pause"
	cascaded = "foreign keys cascade to it without a pause"
)

func newPatch() *patch {
	return &patch{tables: map[catalog.TableID]*tablePatch{}, unfit: map[catalog.TableID]string{}}
}

// Add implements gatherer.
func (p *patch) Add(table *catalog.Table, op capture.Op, size int) *capture.Changes {
	t := p.tables[table.ID]
	if t == nil {
		t = &tablePatch{Changes: capture.NewChanges(table)}
		p.tables[table.ID] = t
	}
	if t.Ops, p.bytes = append(t.Ops, op), p.bytes+size+8*len(t.New); len(table.Key) == 0 {
		p.Stop(table.ID, keyless)
	}
	return &t.Changes
}

// Stop implements gatherer.
func (p *patch) Stop(table catalog.TableID, reason string) { p.unfit[table] = reason }

// Cascade implements gatherer.
func (p *patch) Cascade(reference *capture.Reference, _, _ []types.Value) {
	for _, table := range reference.Reach(nil) {
		p.Stop(table.ID, cascaded)
	}
}

// abandon makes room by giving up the tables that have changes so far.
func (p *patch) abandon(d *decoder) {
	for _, t := range d.targets {
		if p.tables[t.ID] != nil {
			d.stop(t, "a large transaction committed just as its snapshot began")
		}
	}
	clear(p.tables)
	p.bytes = 0
}

// settle finds the last version of each row.
func (p *patch) settle(tables *catalog.Catalog) {
	for id, t := range p.tables {
		if p.unfit[id] != "" {
			continue
		}
		t.last = map[string]int32{}
		var key []byte
		oldRow, newRow, newKeys := 0, 0, pickColumns(t.New, tables.Table(id).Key)
		for _, op := range t.Ops {
			if op == capture.Update || op == capture.Delete {
				key = appendKey(key[:0], t.Old, oldRow)
				t.last[string(key)], oldRow = -1, oldRow+1
			}
			if op == capture.Update || op == capture.Insert {
				key = appendKey(key[:0], newKeys, newRow)
				t.last[string(key)], newRow = int32(newRow), newRow+1
			}
		}
	}
}

func pickColumns(columns []*vector.Vector, ordinals []int) (picked []*vector.Vector) {
	for _, ordinal := range ordinals {
		picked = append(picked, columns[ordinal])
	}
	return picked
}

func appendKey(dst []byte, keys []*vector.Vector, row int) []byte {
	for _, v := range keys {
		dst = capture.AppendIdentity(dst, v.Value(row))
	}
	return dst
}

// without returns a writer that leaves out the rows that the patch has touched.
func (t *tablePatch) without(table *catalog.Table, write func(*vector.Batch) error) func(*vector.Batch) error {
	if t == nil {
		return write
	}
	var key []byte
	var sel []int32
	return func(rows *vector.Batch) error {
		keys := pickColumns(rows.Columns, table.Key)
		sel = sel[:0]
		for row := range rows.Rows {
			key = appendKey(key[:0], keys, row)
			if _, touched := t.last[string(key)]; !touched {
				sel = append(sel, int32(row))
			}
		}
		if len(sel) == rows.Rows {
			return write(rows)
		}
		return writeRows(table, rows.Columns, sel, write)
	}
}

// writeLast writes the last versions of those rows.
func (t *tablePatch) writeLast(table *catalog.Table, write func(*vector.Batch) error) error {
	var sel []int32
	for _, row := range t.last {
		if row >= 0 {
			sel = append(sel, row)
		}
	}
	slices.Sort(sel)
	return writeRows(table, t.New, sel, write)
}

func writeRows(table *catalog.Table, columns []*vector.Vector, sel []int32, write func(*vector.Batch) error) error {
	for sel := range slices.Chunk(sel, vector.BatchRows) {
		rows := &vector.Batch{Rows: len(sel), Columns: capture.NewVectors(table.Columns)}
		for i, v := range rows.Columns {
			v.AppendRows(columns[i], sel)
		}
		if err := write(rows); err != nil {
			return err
		}
	}
	return nil
}
