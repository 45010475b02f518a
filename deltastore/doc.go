// Package deltastore is the write store: the newest row versions, in memory, and the
// journal that makes them durable.
//
// A Tree holds one partition's row versions in append-only Chunks, which scan like a
// container's row groups, under a B-tree on their keys. The Journal keeps one Record for
// each batch of source transactions, beside the state that the records start from.
//
// Rows pass through this package as one vector for each column of their table, followed by
// the two hidden ones: the storage key and the insert epoch.
package deltastore

import "pilaster/internal/vector"

// HiddenColumns is the number of vectors that follow a table's own.
const HiddenColumns = 2

// StorageKeys returns the storage keys of rows. A storage key names one row version. Keys
// are handed out in rising order and never reused within a generation of a table.
func StorageKeys(rows []*vector.Vector) *vector.Vector { return rows[len(rows)-2] }

// Epochs returns the insert epochs of rows.
func Epochs(rows []*vector.Vector) *vector.Vector { return rows[len(rows)-1] }
