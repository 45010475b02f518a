package decode

import (
	"errors"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// The kinds of cell.
const (
	nullCell      = 'n'
	unchangedCell = 'u' // a value stored out of line, which the update kept
	textCell      = 't'
	binaryCell    = 'b'
	missingCell   = 'm' // not the source's: the row is older than the column
)

// cell is one value of a row, within its message.
type cell struct {
	kind byte
	data []byte
}

func (c cell) hasValue() bool { return c.kind == textCell || c.kind == binaryCell }

var errWithheld = errors.New("the source left it out")

// change reads the rest of an Insert, Update or Delete message.
func (s *Stream) change(b *capture.Builder, c *cursor, op capture.Op) bool {
	size, id := len(c.data), c.uint32()
	if c.short {
		return false
	}
	if !s.count() {
		return true
	}
	r := s.admit(b, id)
	if r == nil {
		return true
	}

	var oldRow, newRow []cell
	tag := c.uint8()
	if op != capture.Insert && (tag == 'K' || tag == 'O') {
		s.oldRow = readRow(c, s.oldRow, len(r.described))
		if oldRow = s.oldRow; op == capture.Update {
			tag = c.uint8()
		}
	}
	if op != capture.Delete && tag == 'N' {
		s.newRow = readRow(c, s.newRow, len(r.described))
		newRow = s.newRow
	}
	if !c.done() || op == capture.Delete && oldRow == nil || op != capture.Delete && newRow == nil {
		return false
	}

	if r.places != nil {
		oldRow, newRow = r.arrange(&s.arranged[0], oldRow), r.arrange(&s.arranged[1], newRow)
	}
	reason := r.store(b.Add(r.Table, op, size), op, oldRow, newRow)
	switch {
	case r.labels != nil && newRow != nil && !r.knowsLabels(newRow):
		reason = "the source sent an enum label that has since been renamed"
		b.Doubt(s.xid)
	case r.Unsure != nil && s.commit < LSN(r.Table.Ahead) && (r.isUnsure(oldRow) || r.isUnsure(newRow)):
		reason = "the type of a column was changed in several steps, and the stream does not show what a value meant"
	}
	if reason != "" {
		s.stop(b, r, reason)
	}
	return true
}

// readRow reads a row of the given width into row's memory. Anything else leaves c short.
func readRow(c *cursor, row []cell, width int) []cell {
	row = row[:0]
	if int(c.uint16()) != width {
		c.short = true
	}
	for i := 0; i < width && !c.short; i++ {
		switch kind := c.uint8(); kind {
		case textCell, binaryCell:
			row = append(row, cell{kind, c.take(int(c.uint32()))})
		case nullCell, unchangedCell:
			row = append(row, cell{kind: kind})
		default:
			c.short = true
		}
	}
	return row
}

// store appends a change's rows. If it cannot, it says why.
func (r *relation) store(changes *capture.Changes, op capture.Op, oldRow, newRow []cell) (reason string) {
	columns := r.Table.Columns
	if op != capture.Insert {
		named := oldRow
		if named == nil {
			named = newRow // an update that keeps its identity sends no old row
		}
		for i, ordinal := range r.naming {
			if err := appendCell(changes.Old[i], &columns[ordinal], named[ordinal]); err != nil {
				return unreadable(&columns[ordinal], err)
			}
		}
	}
	for i, value := range newRow {
		v := changes.New[i]
		if value.kind == unchangedCell && op == capture.Update {
			// Outside the identity, an old row holds NULLs that mean nothing.
			if oldRow != nil && r.identity[i] && oldRow[i].hasValue() {
				value = oldRow[i]
			} else {
				changes.Unchanged = append(changes.Unchanged, capture.Cell{Row: int32(v.Len()), Column: int32(i)})
				value.kind = nullCell
			}
		}
		if err := appendCell(v, &columns[i], value); err != nil {
			return unreadable(&columns[i], err)
		}
	}
	return ""
}

func appendCell(v *vector.Vector, column *catalog.Column, value cell) error {
	switch value.kind {
	case binaryCell:
		return v.AppendBinary(column.Type, value.data)
	case textCell:
		return v.AppendText(column.Type, value.data, types.DefaultFormat)
	case nullCell:
		v.AppendNull()
		return nil
	case missingCell:
		v.AppendValue(*column.Missing)
		return nil
	}
	return errWithheld
}
