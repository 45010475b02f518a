package scan

import "pilaster/safets"

// Piece is a row group with all but rows From..To-1 hidden.
type Piece struct {
	safets.RowGroup
	From, To int
}

// Visible implements safets.RowGroup.
func (p Piece) Visible(mask []uint64) {
	p.RowGroup.Visible(mask)
	for i := range mask {
		below := func(row int) uint64 { return 1<<min(max(row-64*i, 0), 64) - 1 }
		mask[i] &= below(p.To) &^ below(p.From)
	}
}

// Pieces cuts the groups into ones of at most so many rows.
func Pieces(groups []safets.RowGroup, rows int) (pieces []safets.RowGroup) {
	for _, group := range groups {
		for from := 0; from < group.Len(); from += rows {
			pieces = append(pieces, Piece{group, from, from + rows})
		}
	}
	return pieces
}
