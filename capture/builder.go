package capture

import (
	"slices"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// A batch is full at either limit. Two are in use at once: one filling, one being applied.
const (
	maxBatchChanges = 1 << 16
	maxBatchBytes   = 8 << 20
)

// Builder gathers a Batch, reusing the buffers of the one before.
type Builder struct {
	batch   Batch
	catalog *catalog.Catalog // the feed's, when the changes were added
	tables  map[catalog.TableID]*tableBuffer
	last    *tableBuffer // saves the look-up in a run of changes to one table
	changes int
	bytes   int

	positions []byte // append-only, since the sink may keep the positions that it is given
	doubts    []TransactionID
	stops     map[catalog.TableID]string
	triggers  []trigger
}

type tableBuffer struct {
	Changes
	sequence []int32 // each op's place among all of the batch
	listed   bool    // in batch.Tables
	held     int     // the most bytes that it has buffered
}

func newBuilder() *Builder {
	return &Builder{tables: map[catalog.TableID]*tableBuffer{}, stops: map[catalog.TableID]string{}}
}

// Add records a change of about size bytes in the open transaction. The caller appends its
// rows to the Old and New vectors of the result.
func (b *Builder) Add(table *catalog.Table, op Op, size int) *Changes {
	buffer := b.last
	if buffer == nil || buffer.Table != table.ID {
		buffer = b.buffer(table)
		b.last = buffer
	}
	buffer.Ops = append(buffer.Ops, op)
	buffer.Transactions = append(buffer.Transactions, int32(len(b.batch.Commits)))
	buffer.sequence = append(buffer.sequence, int32(b.changes))
	b.changes++
	b.bytes += size + 8*len(buffer.New)
	return &buffer.Changes
}

func (b *Builder) buffer(table *catalog.Table) *tableBuffer {
	buffer := b.tables[table.ID]
	if buffer == nil {
		buffer = &tableBuffer{Changes: NewChanges(table)}
		b.tables[table.ID] = buffer
	}
	if !buffer.listed {
		buffer.listed = true
		b.batch.Tables = append(b.batch.Tables, &buffer.Changes)
	}
	return buffer
}

// NewVectors returns an empty vector for each column.
func NewVectors(columns []catalog.Column) []*vector.Vector {
	vectors := make([]*vector.Vector, len(columns))
	for i, column := range columns {
		vectors[i] = vector.New(column.Type.Class())
	}
	return vectors
}

// Commit ends the open transaction. It copies position, and resumes from there.
func (b *Builder) Commit(position Position, at time.Time) {
	b.Advance(position)
	b.batch.Commits = append(b.batch.Commits, Commit{Position: b.batch.Resume, Time: at})
}

// Advance records that all before position has been added. It copies position.
func (b *Builder) Advance(position Position) {
	const chunkBytes = 32 << 10
	if cap(b.positions)-len(b.positions) < len(position) {
		b.positions = make([]byte, 0, max(chunkBytes, len(position)))
	}
	start := len(b.positions)
	b.positions = append(b.positions, position...)
	b.batch.Resume = slices.Clip(b.positions[start:])
}

// Doubt has the schema inspected, as of this transaction or later, before the batch is applied.
func (b *Builder) Doubt(transaction TransactionID) {
	if n := len(b.doubts); n == 0 || b.doubts[n-1] != transaction {
		b.doubts = append(b.doubts, transaction)
	}
}

// Stop says that the connector cannot follow a table as the feed has it. It discards its changes, which may end
// in half a row. The caller adds no more to it.
func (b *Builder) Stop(table catalog.TableID, reason string) {
	b.discard(table)
	b.stops[table] = reason
}

// conform forgets the tables that have been copied since their changes were added. The copies have those.
func (b *Builder) conform(tables *catalog.Catalog) {
	if b.catalog != nil && b.catalog != tables {
		for table := range b.catalog.All() {
			if tables.Table(table.ID) != table {
				b.discard(table.ID)
			}
		}
	}
	b.catalog = tables
}

func (b *Builder) discard(table catalog.TableID) {
	delete(b.stops, table)
	b.batch.Tables = slices.DeleteFunc(b.batch.Tables, func(c *Changes) bool { return c.Table == table })
	delete(b.tables, table)
	b.last = nil
}

// Full reports whether the batch should take no more changes.
func (b *Builder) Full() bool {
	return b.changes >= maxBatchChanges || b.bytes >= maxBatchBytes || len(b.batch.Commits) >= maxBatchChanges
}

// due reports whether applying the batch would do any good yet: the start of a
// transaction alone shows a reader nothing.
func (b *Builder) due() bool {
	return b.Full() || len(b.batch.Commits) > 0 || b.changes == 0 && b.batch.Resume != nil
}

// positionOnly reports whether the batch does nothing but advance.
func (b *Builder) positionOnly() bool { return len(b.batch.Commits) == 0 && b.changes == 0 }

// Batch returns what has been gathered.
func (b *Builder) Batch() *Batch { return &b.batch }

func (b *Builder) reset() {
	for _, changes := range b.batch.Tables {
		b.tables[changes.Table].reset()
	}
	b.trim()
	clear(b.stops)
	b.triggers = nil
	b.batch = Batch{Commits: b.batch.Commits[:0], Tables: b.batch.Tables[:0]}
	b.last, b.changes, b.bytes, b.doubts = nil, 0, 0, b.doubts[:0]
}

// trim lets go of the buffers when bursts on many tables, or huge values, have grown them.
func (b *Builder) trim() {
	if b.bytes < maxBatchBytes/64 {
		return
	}
	held := 0
	for _, buffer := range b.tables {
		held += buffer.held
	}
	if held > 4*maxBatchBytes {
		clear(b.tables)
	}
}

func (t *tableBuffer) reset() {
	t.Ops, t.Transactions, t.Unchanged, t.Early = t.Ops[:0], t.Transactions[:0], t.Unchanged[:0], t.Early[:0]
	t.Premises, t.sequence, t.listed, t.held = t.Premises[:0], t.sequence[:0], false, 0
	for _, vectors := range [][]*vector.Vector{t.Old, t.New} {
		for _, v := range vectors {
			v.Reset(v.Class)
			t.held += int(v.Size())
		}
	}
}
