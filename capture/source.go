package capture

import (
	"context"
	"errors"

	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// Source is a database that can be copied and then followed. A connector implements it,
// and a Follower drives it. Stream, Verify and Snapshot are called one at a time; the
// other methods at any time.
type Source interface {
	// Inspect describes the source's tables as they are now, once the given transactions,
	// which the stream has delivered, are visible there. It returns the same Schema for as
	// long as nothing changes.
	Inspect(ctx context.Context, delivered []TransactionID) (Schema, error)
	// Describe returns the source's metadata as it is now, which is known itself if that is
	// still right. Calls come one at a time.
	Describe(ctx context.Context, known *catalog.Metadata) (*catalog.Metadata, error)
	// Snapshot adds the tables to the stream and fixes a moment at which to copy them. With
	// restart, it first discards the old stream, and the new one begins at that moment.
	Snapshot(ctx context.Context, tables []catalog.TableID, restart bool) (Snapshot, error)
	// Verify returns ErrLost unless the source can send every change after from.
	Verify(ctx context.Context, from Position) error
	// Stream feeds the changes after from. If until is not nil, it returns nil once it has
	// fed exactly the transactions that a snapshot at that position holds.
	Stream(ctx context.Context, feed *Feed, from, until Position) error
	// Head returns a position that covers all that the source has committed, and that the
	// stream reaches without waiting for another write.
	Head(ctx context.Context) (Position, error)
	// Reaches reports whether position covers every transaction that target does.
	Reaches(position, target Position) bool
	// Guard undoes whatever of the replica's has become a danger to the source. It is
	// called about once a second, whatever else is going on.
	Guard(ctx context.Context) error
}

// TransactionID names a source transaction, in the connector's own numbering.
type TransactionID uint64

// Schema is the source's catalog at one moment.
type Schema interface {
	// Catalog has every table as a copy would begin it: Copying, or Excluded with a Reason
	// and, if there is any, the Remedy to carry out on the source.
	Catalog() *catalog.Catalog
	// Follow compares a Streaming table with what it has become. If its rows are still
	// right, Follow returns its description, which is known itself if nothing changed.
	// Otherwise it returns nil and says what happened.
	Follow(known *catalog.Table) (table *catalog.Table, reason string)
}

// Snapshot is the source's data at one position. It is safe for concurrent use.
type Snapshot interface {
	Position() Position
	Schema() Schema
	// Split divides a table into parts for the given number of workers.
	Split(ctx context.Context, table *catalog.Table, workers int) ([]Part, error)
	// Close releases the snapshot. If it restarted the stream and was not used, Close
	// discards that stream, so that the source keeps no log for it.
	Close(used bool)
}

// Part is a share of a table's rows.
type Part struct {
	Rows int64 // an estimate
	// Read calls write with the rows, a vector for every column, and reuses the vectors.
	Read func(ctx context.Context, write func(*vector.Batch) error) error
}

var (
	// ErrLost means that changes are missing from the stream for good, so that every
	// table must be copied again.
	ErrLost = errors.New("the change stream cannot be resumed")
	// ErrMoved, from Split or Read, means that this snapshot cannot give the table, as when
	// it was rewritten since, but a later one may.
	ErrMoved = errors.New("the table was changed or locked during the copy")
)

// Refusal, from Snapshot, Split or Read, stops the tables concerned and no others.
type Refusal struct {
	Reason string
	Remedy string // what to do on the source, if anything
}

func (r *Refusal) Error() string { return r.Reason }

// Fatal marks an error that no retry mends. It ends Follower.Run.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func isFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal
}
