// Package buffer keeps rows beyond the batch in which they came.
package buffer

import (
	"pilaster/internal/kernel"
	"pilaster/internal/memory"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Buffer is a growing set of rows. A column stays Codes while its rows share a dictionary.
type Buffer struct{ vector.Batch }

// New returns an empty buffer for columns of the given types.
func New(columns []types.Type) *Buffer {
	b := new(Buffer)
	for _, t := range columns {
		b.Columns = append(b.Columns, vector.New(t.Class()))
	}
	return b
}

// Append copies the selected rows of the columns, or all their rows if sel is nil.
func (b *Buffer) Append(columns []*vector.Vector, rows int, sel []int32) {
	if sel != nil {
		rows = len(sel)
	}
	if rows == 0 {
		return
	}
	for i, dst := range b.Columns {
		src := columns[i]
		switch {
		case src.Layout == vector.Codes && (b.Rows == 0 || dst.Dict == src.Dict):
			appendCodes(dst, src, rows, sel)
			continue
		case dst.Layout == vector.Codes:
			dst = dst.Clone()
			b.Columns[i] = dst
		}
		if sel == nil {
			dst.Append(src)
		} else {
			dst.AppendRows(src, sel)
		}
	}
	b.Rows += rows
}

// Reserve makes room for more rows in recycled memory. Nothing else may refer to the rows.
func (b *Buffer) Reserve(rows int) {
	for _, column := range b.Columns {
		column.Words = memory.GrowWords(column.Words, rows)
	}
}

// Recycle gives up the memory of rows that will not be read again. Dictionaries stay.
func (b *Buffer) Recycle() {
	for _, column := range b.Columns {
		memory.Recycle(column.Words)
		column.Words = nil
	}
}

func appendCodes(dst, src *vector.Vector, rows int, sel []int32) {
	start := dst.Len()
	if src.Nulls != nil {
		dst.AllocNulls()
	}
	dst.Layout, dst.Dict, dst.Words = vector.Codes, src.Dict, vector.Extend(dst.Words, start+rows)
	if sel == nil {
		sel = vector.AllRows(rows)
	}
	kernel.Gather(dst.Words[start:], src.Words, sel)
	if dst.Nulls != nil {
		for _, row := range sel {
			dst.Nulls = append(dst.Nulls, src.IsNull(int(row)))
		}
	}
}

// Reset drops the rows of a buffer that was never frozen, and keeps their memory.
func (b *Buffer) Reset() {
	for _, column := range b.Columns {
		column.Reset(column.Class)
	}
	b.Rows = 0
}

// Size returns the bytes held.
func (b *Buffer) Size() (size int64) {
	for _, column := range b.Columns {
		size += column.Size()
	}
	return size
}

// Freeze ends appending, and turns columns of strings to Codes into themselves.
// Moving their rows then moves no string, and work on a string can be remembered by row.
func (b *Buffer) Freeze() {
	for i, column := range b.Columns {
		b.Columns[i] = column.IntoCodes()
		if column.Layout == vector.Plain && column.Class != types.FloatClass && b.Rows > 0 {
			column.SetBounds(kernel.MinMax(column.Words))
		}
	}
}
