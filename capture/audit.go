package capture

import (
	"context"

	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// Auditor is a source that a replica can be compared with while both go on.
type Auditor interface {
	// Audit fixes a position, and holds the source's data there. It tells approach where that
	// will be as soon as it knows, since the stream goes on meanwhile.
	Audit(ctx context.Context, approach Approach) (Audit, error)
	Reaches(position, target Position) bool
	Format(Position) string
}

// Approach hears of a position while the source is choosing it.
type Approach interface {
	// Begin says that the position lies after all that has been streamed so far.
	Begin()
	// After says that it most likely lies after this one, too.
	After(Position)
	// At gives the position.
	At(Position)
}

// Audit is the source's data at one position. It is an SQLAudit or a RowAudit, and one goroutine uses it.
type Audit interface {
	Catalog() *catalog.Catalog
	Close()
}

// RowAudit is an Audit that sends its rows.
type RowAudit interface {
	// Rows reads a table as a copy would, and rests as Scan does.
	Rows(ctx context.Context, table *catalog.Table, rest float64, write func(*vector.Batch) error) error
}

// SQLAudit is an Audit that runs the replica's own queries.
type SQLAudit interface {
	// Hash returns two expressions, for the source and for the replica, that give the same bigint
	// for the same text.
	Hash(text string) (onSource, onReplica string)
	// Scan runs a query on each part of a table in turn, and rests after each for as many times
	// as long as it took. It fails with ErrMoved or a *Refusal as a copy would.
	Scan(ctx context.Context, table *catalog.Table, rest float64, query Query, each func(row [][]byte) error) error
}

// Query returns SQL that reads rows. Those are given as a table and a condition, in the form
// "t WHERE c", to which more may be added with AND.
type Query func(rows string) string
