package deltastore

import (
	"encoding/binary"
	"slices"

	"pilaster/columnstore"
	"pilaster/columnstore/encoding"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// PassingRecord holds the row versions that one batch both made and deleted. Only a read of an epoch
// inside that batch sees any, so they stay as they were encoded, and never enter a delta tree.
type PassingRecord []byte

// Passing is up to columnstore.BlockRows such versions of one table.
type Passing struct {
	Series     columnstore.GenerationID
	Born, Died []int64
	Columns    []*vector.Vector // built by appending to them
	// Picks, where it is set for a column, gives each version's row in that vector. Versions then share the
	// large values that their updates kept.
	Picks map[int][]int64
}

// Append returns the record with more versions.
func (rec PassingRecord) Append(p *Passing) PassingRecord {
	rec = encoding.AppendCount(binary.AppendUvarint(rec, uint64(p.Series)), len(p.Born))
	rec = encoding.AppendInts(encoding.AppendInts(rec, p.Born), p.Died)
	rec = append(rec, 0, 0, 0, 0, 0, 0, 0, 0)
	start := len(rec)
	rec = encoding.AppendCount(rec, len(p.Columns))
	for i, v := range p.Columns {
		if rec = appendVector(encoding.AppendCount(rec, v.Len()), v); v.Len() < len(p.Born) {
			rec = encoding.AppendInts(rec, p.Picks[i])
		}
	}
	binary.LittleEndian.PutUint64(rec[start-8:], uint64(len(rec)-start))
	return rec
}

// At returns those of a series' versions that an epoch sees, a vector for each of the given columns, or nil if there are none.
func (rec PassingRecord) At(series columnstore.GenerationID, epoch catalog.Epoch, columns []columnstore.Column) (rows []*vector.Vector, count int, err error) {
	for r := encoding.NewReader(rec); r.Len() > 0; {
		of, n := columnstore.GenerationID(r.Uvarint()), r.Count(columnstore.BlockRows)
		if n == 0 {
			r.Fail("a section has no versions")
			return nil, 0, damaged(r.Err())
		}
		born, died := make([]int64, n), make([]int64, n)
		r.Ints(born)
		r.Ints(died)
		values := encoding.NewReader(r.Take(int(min(r.Uint64(), uint64(r.Len())+1))))
		if r.Err() != nil {
			return nil, 0, damaged(r.Err())
		}
		var sel []int32
		for i := 0; of == series && i < n; i++ {
			if born[i] <= int64(epoch) && int64(epoch) < died[i] {
				sel = append(sel, int32(i))
			}
		}
		if len(sel) == 0 {
			continue
		}
		for len(rows) < len(columns) {
			rows = append(rows, vector.New(columns[len(rows)].Class))
		}
		if err := readPassing(values, n, sel, rows); err != nil {
			return nil, 0, err
		}
		count += len(sel)
	}
	return rows, count, nil
}

// Only returns a record of nothing but what At gives.
func (rec PassingRecord) Only(series columnstore.GenerationID, epoch catalog.Epoch, columns []columnstore.Column) (only PassingRecord, err error) {
	rows, count, err := rec.At(series, epoch, columns)
	for sel := range slices.Chunk(vector.Sequence(count), columnstore.BlockRows) {
		p := &Passing{Series: series, Born: make([]int64, len(sel)), Died: slices.Repeat([]int64{int64(epoch) + 1}, len(sel))}
		for i, v := range rows {
			p.Columns = append(p.Columns, vector.New(v.Class))
			p.Columns[i].AppendRows(v, sel)
		}
		only = only.Append(p)
	}
	return only, err
}

// readPassing appends the selected of so many versions to rows.
func readPassing(r *encoding.Reader, versions int, sel []int32, rows []*vector.Vector) error {
	if columns := r.Count(maxColumns); columns != len(rows) {
		r.Fail("versions have %d columns, and their table %d", columns, len(rows))
	}
	for i := 0; i < len(rows) && r.Err() == nil; i++ {
		values := r.Count(versions)
		if values == 0 {
			r.Fail("a column has no values")
			break
		}
		v, picked := readVector(r, values), sel
		if values < versions {
			picks := make([]int64, versions)
			r.Codes(picks, values)
			picked = make([]int32, len(sel))
			for n, row := range sel {
				picked[n] = int32(picks[row])
			}
		}
		if v.Class != rows[i].Class {
			r.Fail("column %d of some versions is not of its table's class", i)
		}
		if r.Err() == nil {
			rows[i].AppendRows(v, picked)
		}
	}
	return finish(r)
}
