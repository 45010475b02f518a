// Package history is what a store keeps of its past, and how a moment of that is found again.
//
// A table's rows at an earlier epoch are in three places: among its present versions, which know when they
// came and went; in parts, which are containers that only such reads open; and, if the epoch lies inside a batch,
// in that batch's record of passing versions. Parts belong to a series: a generation, for as long as it only
// gains columns at its end. When a series ends, its own containers become parts as they are.
//
// The catalog of a moment is the present one with the later Changes undone, and a timeline gives each epoch its
// commit time. A clone is a series and an epoch, whose versions are kept for as long as it exists.
//
// All of it is in the journal and the blob store. A Ledger is the index that memory holds, which never changes,
// and a Book is the writer's way to the next one.
package history
