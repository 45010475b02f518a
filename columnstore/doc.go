// Package columnstore is the read store: immutable containers of encoded column blocks.
//
// A Writer cuts rows into row groups and writes each column of each group as one block.
// A Container finds blocks through its footer and loads them into a Cache. On disk a block
// is as small as the encoding package can make it. In memory it is a Block, laid out for
// scanning: one narrow fixed-width word a row, so filters are SIMD loops and any row can
// be read without its neighbours. Containers never change; a DeleteVector beside each row
// group says which rows are gone.
//
// Beside a block of JSON documents lie typed blocks of their frequent paths.
//
// docs/storage-format.md describes the bytes.
package columnstore

import (
	"pilaster/columnstore/encoding"
	"pilaster/internal/types"
)

// BlockRows is the most rows in a row group.
const BlockRows = encoding.MaxValues

// ColumnID names a column of a container. It is a catalog.ColumnID, or from FirstHidden
// up, a column that the caller keeps for itself.
type ColumnID uint32

// FirstHidden is the first ColumnID that no table's column can have.
const FirstHidden ColumnID = 1 << 16

// Column describes one column of a container.
type Column struct {
	ID    ColumnID
	Class types.Class
}
