// Package decode turns what PostgreSQL sends, pgoutput messages and the rows of a binary COPY,
// straight into column vectors. It checks every length, and allocates nothing for a value.
package decode

import (
	"fmt"
	"math"
	"time"

	"github.com/jackc/pglogrepl"

	"pilaster/capture"
	"pilaster/internal/catalog"
)

// epochMicros is the start of 2000, from which Postgres counts.
const epochMicros = 946_684_800_000_000

// TypesOnly marks a transaction that is doubted only because it wrote to a table that is Spelled.
const TypesOnly capture.TransactionID = 1 << 32

// Stream decodes pgoutput's messages, a whole transaction at a time. It passes over whatever lies before its
// position, so the source may start early, and one Stream may serve several connections in turn.
type Stream struct {
	relations map[uint32]*relation
	described map[uint32][]described // each table's last description, as it may become a target
	position  Position
	committed time.Time

	// The transaction that is being received.
	open      bool
	xid       capture.TransactionID
	commit    pglogrepl.LSN
	seen      uint64 // changes so far
	skip      uint64 // how many of its changes lie before the position
	spelled   bool   // it has changed a table that is Spelled
	effective bool   // some of its changes are, or may have been, in a batch

	oldRow, newRow []cell
	arranged       [2][]cell
	encoded        []byte
}

// NewStream returns a decoder of the changes to the targets after from.
func NewStream(targets []Target, from Position) *Stream {
	s := &Stream{relations: make(map[uint32]*relation, len(targets)), described: map[uint32][]described{}, position: from}
	for _, target := range targets {
		s.Add(target)
	}
	return s
}

// Add makes a table a target, in the place of any with its ID.
func (s *Stream) Add(target Target) { s.relations[uint32(target.Table.ID)] = newRelation(target) }

// LSN returns the place before which every transaction has been decoded.
func (s *Stream) LSN() pglogrepl.LSN { return s.position.LSN }

// Position returns how far the stream has been decoded.
func (s *Stream) Position() Position { return s.position }

// Adopt records that the log of a server continues the stream.
func (s *Stream) Adopt(server Server) { s.position.Server = server }

// InTransaction reports whether a transaction has begun and not ended.
func (s *Stream) InTransaction() bool { return s.open }

// Committed returns the commit time of the last transaction, by the source's clock.
func (s *Stream) Committed() time.Time { return s.committed }

// Reconnect prepares for messages from a new connection, which sends an unfinished transaction again.
func (s *Stream) Reconnect() { s.open = false }

// Pass records that the source has sent every transaction that commits before lsn.
func (s *Stream) Pass(b *capture.Builder, lsn pglogrepl.LSN) {
	if !s.open && lsn > s.position.LSN {
		s.position.LSN = lsn
		s.Mark(b)
	}
}

// Mark advances the batch to the stream's position.
func (s *Stream) Mark(b *capture.Builder) { b.Advance(s.encode()) }

func (s *Stream) encode() capture.Position {
	s.encoded = s.position.Append(s.encoded[:0])
	return s.encoded
}

// Decode adds a message to the batch. Within a transaction, the caller must Mark the batch
// before it lets go of it. A change that cannot be stored stops its table, and is no error.
func (s *Stream) Decode(b *capture.Builder, message []byte) error {
	c := &cursor{data: message}
	kind := c.uint8()
	if s.open == (kind == 'B') {
		return fmt.Errorf("the source sent a pgoutput message %q out of turn", kind)
	}
	var ok bool
	switch kind {
	case 'B':
		ok = s.begin(c)
	case 'C':
		ok = s.end(b, c)
	case 'I':
		ok = s.change(b, c, capture.Insert)
	case 'U':
		ok = s.change(b, c, capture.Update)
	case 'D':
		ok = s.change(b, c, capture.Delete)
	case 'T':
		ok = s.truncate(b, c)
	case 'R':
		ok = s.describe(c)
	case 'Y', 'O', 'M': // a type's name, a transaction's origin, an application's message
		ok = true
	}
	if !ok {
		return fmt.Errorf("the source sent a malformed pgoutput message %q of %d bytes", kind, len(message))
	}
	return nil
}

func (s *Stream) begin(c *cursor) bool {
	s.commit = pglogrepl.LSN(c.uint64())
	c.uint64() // the commit time, which comes again
	s.xid = capture.TransactionID(c.uint32())
	if !c.done() || s.commit == 0 {
		return false
	}
	s.seen, s.skip, s.spelled, s.effective = 0, 0, false, false
	switch {
	case s.commit < s.position.LSN:
		s.skip = math.MaxUint64
	case s.commit == s.position.Open:
		s.skip, s.effective = s.position.Changes, true
	case s.position.Open != 0:
		return false // it would commit the half of another transaction
	}
	s.open = true
	return true
}

func (s *Stream) end(b *capture.Builder, c *cursor) bool {
	c.uint8() // flags
	commit, end, micros := pglogrepl.LSN(c.uint64()), pglogrepl.LSN(c.uint64()), int64(c.uint64())
	if !c.done() || commit != s.commit || end <= commit {
		return false
	}
	s.open = false
	if commit < s.position.LSN {
		return true
	}
	s.position, s.committed = Position{LSN: end, History: History{s.position.Server, commit, micros}}, Time(micros)
	if s.effective {
		if mayHaveDDL(commit, end) {
			b.Doubt(s.xid)
		}
		s.encoded = Position{LSN: end}.Append(s.encoded[:0]) // it is stored for every commit, and nothing resumes there
		b.Commit(s.encoded, s.committed)
	}
	s.Mark(b)
	return true
}

// mayHaveDDL judges a transaction by the length of its commit record, which lists the catalog entries
// that it has changed, 16 bytes each. Nothing else shows DDL that follows a transaction's last row.
// A plain record takes 48 bytes, and one with a few savepoints or an origin no more than 72.
func mayHaveDDL(commit, end pglogrepl.LSN) bool {
	const shortestWithDDL, pageBytes, pageHeaderBytes = 80, 8 << 10, 24
	length := end - commit
	if commit/pageBytes != (end-1)/pageBytes {
		length -= min(length, pageHeaderBytes)
	}
	return length >= shortestWithDDL
}

// Time converts a timestamp of the replication protocol.
func Time(micros int64) time.Time { return time.UnixMicro(micros + epochMicros) }

// count steps over one change, and reports whether it lies after the position.
func (s *Stream) count() bool {
	if s.seen++; s.seen <= s.skip {
		return false
	}
	s.position.Open, s.position.Changes = s.commit, s.seen
	return true
}

// admit returns the relation if its changes are wanted. A description is judged here and not
// when it arrives, because one in a transaction that is passed over may be older than the copy.
func (s *Stream) admit(b *capture.Builder, id uint32) *relation {
	r := s.relations[id]
	if r == nil || s.commit < r.copied.LSN || s.commit == r.copied.Open && s.seen <= r.copied.Changes {
		return nil
	}
	if r.fresh {
		r.fresh = false
		b.Doubt(s.xid)
		if mismatch := r.fit(s.described[id], s.commit); mismatch != "" {
			s.stop(b, r, mismatch)
			s.effective = true // so that its commit time says until when the table was whole
			return nil
		}
	}
	if r.Spelled && !s.spelled {
		s.spelled = true
		b.Doubt(s.xid | TypesOnly)
	}
	s.effective = true
	return r
}

// Forsake stops a table, whose changes are no longer wanted.
func (s *Stream) Forsake(b *capture.Builder, table catalog.TableID, reason string) {
	if r := s.relations[uint32(table)]; r != nil {
		s.stop(b, r, reason)
	}
}

func (s *Stream) stop(b *capture.Builder, r *relation, reason string) {
	b.Stop(r.Table.ID, reason)
	delete(s.relations, uint32(r.Table.ID))
}

func (s *Stream) truncate(b *capture.Builder, c *cursor) bool {
	tables := int(c.uint32())
	c.uint8() // CASCADE and RESTART IDENTITY: every table that they reach is listed
	if c.short || len(c.data) != 4*tables {
		return false
	}
	if !s.count() {
		return true
	}
	for range tables {
		if r := s.admit(b, c.uint32()); r != nil {
			b.Add(r.Table, capture.Truncate, 0)
		}
	}
	return true
}
