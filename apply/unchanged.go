package apply

import (
	"fmt"
	"slices"

	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/internal/vector"
)

// maxStagedBytes ends a group of staged rows. A batch counts an unchanged value as nothing,
// so its size says nothing of how much its rows will take.
const maxStagedBytes = 16 << 20

// unchanged supplies the values that updates left out, as Postgres does with large ones.
type unchanged struct {
	cells   []capture.Cell // outside the identity, and not yet traced
	columns []int          // that have any such
	// origins gives the version that has each cell's value, in the form of version.replaces.
	origins map[capture.Cell]int32
	bytes   int64 // supplied so far
	scratch vector.Vector
}

func (u *unchanged) release() { *u = unchanged{} }

// begin returns the new rows with their identities complete, which Old can supply.
func (u *unchanged) begin(c *capture.Changes, schema *state.Schema) ([]*vector.Vector, error) {
	if len(c.Unchanged) == 0 {
		return c.New, nil
	}
	var olds []int // for each new row, the old one that it replaces, or -1
	old := 0
	for _, op := range c.Ops {
		switch op {
		case capture.Insert:
			olds = append(olds, -1)
		case capture.Update:
			olds, old = append(olds, old), old+1
		case capture.Delete:
			old++
		}
	}
	missing := make([][]int32, len(c.New)) // by column of the identity
	for _, cell := range c.Unchanged {
		switch column := int(cell.Column); {
		case uint(cell.Row) >= uint(len(olds)) || uint(column) >= uint(len(c.New)) || olds[cell.Row] < 0:
			return nil, fmt.Errorf("%w: a value is missing from a new row", errMalformed)
		case slices.Contains(schema.Identity, column):
			missing[column] = append(missing[column], cell.Row)
		default:
			if u.cells = append(u.cells, cell); !slices.Contains(u.columns, column) {
				u.columns = append(u.columns, column)
			}
		}
	}
	rows := slices.Clone(c.New)
	for i, column := range schema.Identity {
		holes := missing[column]
		if len(holes) == 0 {
			continue
		}
		rows[column] = vector.New(c.New[column].Class)
		for row, old := range olds {
			if len(holes) > 0 && int(holes[0]) == row {
				rows[column].AppendRow(c.Old[i], old)
				holes = holes[1:]
			} else {
				rows[column].AppendRow(c.New[column], row)
			}
		}
	}
	u.origins = make(map[capture.Cell]int32, len(u.cells))
	return rows, nil
}

// trace follows each cell of the rows before end back through the updates that kept its value.
func (u *unchanged) trace(versions []version, end int) {
	for ; len(u.cells) > 0 && int(u.cells[0].Row) < end; u.cells = u.cells[1:] {
		cell := u.cells[0]
		origin := versions[cell.Row].replaces
		if earlier, kept := u.origins[capture.Cell{Row: origin, Column: cell.Column}]; kept {
			origin = earlier
		}
		u.origins[cell] = origin
	}
}

// fill appends to staged the columns that have unchanged cells, for as many of the selected
// rows as it has room for, and returns those.
func (u *unchanged) fill(staged, rows []*vector.Vector, sel []int32, places []state.Place) ([]int32, error) {
	if len(u.columns) == 0 {
		return sel, nil
	}
	limit := u.bytes + maxStagedBytes
	for n, row := range sel {
		if u.bytes >= limit {
			return sel[:n], nil
		}
		for _, column := range u.columns {
			if err := u.supply(staged[column], rows, places, row, column); err != nil {
				return nil, err
			}
		}
	}
	return sel, nil
}

// originOf returns the version that has a cell's value, which may be the cell's own.
func (u *unchanged) originOf(row int32, column int) int32 {
	if origin, kept := u.origins[capture.Cell{Row: row, Column: int32(column)}]; kept {
		return origin
	}
	return row
}

// supply appends a cell's value to dst.
func (u *unchanged) supply(dst *vector.Vector, rows []*vector.Vector, places []state.Place, row int32, column int) (err error) {
	origin := u.originOf(row, column)
	src, at := rows[column], int(origin)
	if origin < 0 {
		if places[^origin] == (state.Place{}) {
			return capture.ErrNoOldRow
		}
		if src, at, err = places[^origin].Value(column, &u.scratch); err != nil {
			return err
		}
	}
	before := len(dst.Heap)
	if dst.AppendRow(src, at); origin != row {
		u.bytes += int64(len(dst.Heap) - before)
	}
	return nil
}
