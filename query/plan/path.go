package plan

import "pilaster/columnstore"

// FirstPathOrdinal is the ordinal of a Scan's Paths[0]. No table has so many columns.
const FirstPathOrdinal = 1 << 16

// PathColumn is a path into a jsonb column, which a Scan reads as if the table had it as a column.
type PathColumn struct {
	Documents int // the ordinal of the jsonb column
	columnstore.PathColumn
}

// StoredOrdinal returns the ordinal of the table's column that the scan's ith is, or is a path of.
func (n *Scan) StoredOrdinal(i int) int {
	if n.Ordinals[i] >= FirstPathOrdinal {
		return n.Paths[n.Ordinals[i]-FirstPathOrdinal].Documents
	}
	return n.Ordinals[i]
}
