package capture

import (
	"context"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// Sink stores what a connector reads. One goroutine at a time calls Apply and
// Load.Commit; the other methods are safe at any time.
type Sink interface {
	// Catalog returns the catalog after all that was applied.
	Catalog() *catalog.Catalog
	// Applied returns the Resume of the last batch applied, or nil if there is none.
	Applied() Position
	// Durable returns the newest Resume that survives a crash. The sink advances it by
	// itself, soon after each Apply.
	Durable() Position
	// Apply makes the batch's commits visible before it returns, and keeps no reference
	// to the batch's vectors. It waits while the mover is behind. Changes to a table that
	// is not Streaming are dropped. A table whose rows cannot be kept right, as when a change
	// names a missing one, becomes Due.
	Apply(ctx context.Context, batch *Batch) error
	// Vouch runs a check of whether the source has made no DDL that the catalog lacks. If so, the state
	// from before the check is what readers fall back on after a Late edit.
	Vouch(check func() bool)
	// Level says that the source had committed nothing by a time that has not been applied.
	Level(at time.Time)
	// Stalled returns why the sink can take no changes for now, or nil.
	Stalled() error
	// BeginLoad starts building a new generation of the tables, aside.
	BeginLoad(tables []*catalog.Table) (Load, error)
}

// Load is a bulk copy in progress. Nothing of it is seen, or survives a crash, before Commit.
type Load interface {
	// Writer returns a writer for one run of a table's rows. Several may work at once.
	Writer(table catalog.TableID) RowWriter
	// Apply makes later changes to tables whose rows are all written, whatever their transactions.
	Apply(ctx context.Context, changes []*Changes) error
	// Commit durably applies the edit and, at the same time, replaces the rows of the loaded tables,
	// which the edit puts as Streaming. It may be called again for other tables. A non-nil resume
	// restarts the stream there; it comes with an edit that leaves no other table Streaming.
	Commit(ctx context.Context, edit catalog.Edit, loaded []catalog.TableID, resume Position) error
	// Abort discards what has not been committed.
	Abort()
}

// RowWriter takes copied rows from one goroutine.
type RowWriter interface {
	// Write adds rows, given as a vector for every column, and keeps no reference to them.
	Write(ctx context.Context, rows *vector.Batch) error
	// Close finishes the run.
	Close(ctx context.Context) error
}
