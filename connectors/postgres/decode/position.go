package decode

import (
	"encoding/binary"
	"fmt"

	"github.com/jackc/pglogrepl"

	"pilaster/capture"
)

// Position is a place in the change stream. Its encoding is its fields in big-endian order, less
// Open and Changes when no transaction is open, and less the History if that is not known.
type Position struct {
	// LSN is past every transaction whose commit record begins before it.
	LSN pglogrepl.LSN
	// Open is the commit record of the next transaction, if its first Changes are behind
	// the position too. The source sends a transaction the same way every time.
	Open    pglogrepl.LSN
	Changes uint64
	History
}

// History tells the log that a position lies in from others that share only its beginning, as
// those of a promoted standby or a restored backup do.
type History struct {
	Server
	// Last is the commit record of the last transaction that the source sent, and LastTime its time.
	Last     pglogrepl.LSN
	LastTime int64
}

// Server names one run of a server, within which the log has one history.
type Server struct {
	Started  int64 // in microseconds
	Timeline uint32
}

const openBytes, historyBytes = 16, 28

var bigEndian = binary.BigEndian

// Append appends the position's encoding.
func (p Position) Append(dst []byte) capture.Position {
	dst = bigEndian.AppendUint64(dst, uint64(p.LSN))
	if p.Open != 0 {
		dst = bigEndian.AppendUint64(bigEndian.AppendUint64(dst, uint64(p.Open)), p.Changes)
	}
	if p.Timeline != 0 {
		dst = bigEndian.AppendUint32(bigEndian.AppendUint64(dst, uint64(p.Started)), p.Timeline)
		dst = bigEndian.AppendUint64(bigEndian.AppendUint64(dst, uint64(p.Last)), uint64(p.LastTime))
	}
	return dst
}

// Reaches reports whether p is past every transaction that target covers, in whole or in part.
func (p Position) Reaches(target Position) bool {
	return p.LSN >= target.LSN && (target.Open == 0 || p.LSN > target.Open)
}

// At returns the encoded position of an LSN.
func At(lsn pglogrepl.LSN) capture.Position { return Position{LSN: lsn}.Append(nil) }

// ParsePosition undoes Append.
func ParsePosition(encoded capture.Position) (p Position, err error) {
	c := cursor{data: encoded}
	p.LSN = pglogrepl.LSN(c.uint64())
	if len(c.data) == openBytes || len(c.data) == openBytes+historyBytes {
		p.Open, p.Changes = pglogrepl.LSN(c.uint64()), c.uint64()
	}
	if len(c.data) == historyBytes {
		p.History = History{Server{int64(c.uint64()), c.uint32()}, pglogrepl.LSN(c.uint64()), int64(c.uint64())}
	}
	if !c.done() {
		return Position{}, fmt.Errorf("%x is not a position in a PostgreSQL log", []byte(encoded))
	}
	return p, nil
}

// LSN returns an encoded position's LSN, or 0 if it is none.
func LSN(encoded capture.Position) pglogrepl.LSN {
	p, _ := ParsePosition(encoded)
	return p.LSN
}
