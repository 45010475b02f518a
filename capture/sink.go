package capture

import (
	"context"

	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// Sink stores what a connector reads. One goroutine at a time calls Apply, Sync and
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
	// is not Streaming are dropped. A change that names a missing row stops its table.
	Apply(ctx context.Context, batch *Batch) error
	// Sync returns once all that was applied is durable.
	Sync(ctx context.Context) error
	// BeginLoad starts building a new generation of the tables, aside.
	BeginLoad(tables []*catalog.Table) (Load, error)
}

// Load is a bulk copy in progress. Nothing of it is seen, or survives a crash, before Commit.
type Load interface {
	// Writer returns a writer for one run of a table's rows. Several may work at once.
	Writer(table catalog.TableID) RowWriter
	// Commit durably applies the edit and, in the same new epoch, replaces the rows of
	// each loaded table that the edit puts as Streaming. A non-nil resume restarts the
	// stream there; it comes with an edit that reloads or drops every table.
	Commit(ctx context.Context, edit catalog.Edit, resume Position) error
	// Abort discards the load. After Commit it does nothing.
	Abort()
}

// RowWriter takes copied rows from one goroutine.
type RowWriter interface {
	// Write adds rows, given as a vector for every column, and keeps no reference to them.
	Write(ctx context.Context, rows *vector.Batch) error
	// Close finishes the run.
	Close(ctx context.Context) error
}
