package decode

import (
	"encoding/binary"
	"fmt"

	"github.com/jackc/pglogrepl"

	"pilaster/capture"
)

// Position is a place in the change stream. Its encoding is its fields in big-endian order,
// and only the first when no transaction is open.
type Position struct {
	// LSN is past every transaction whose commit record begins before it.
	LSN pglogrepl.LSN
	// Open is the commit record of the next transaction, if its first Changes are behind
	// the position too. The source sends a transaction the same way every time.
	Open    pglogrepl.LSN
	Changes uint64
}

var bigEndian = binary.BigEndian

// Append appends the position's encoding.
func (p Position) Append(dst []byte) capture.Position {
	dst = bigEndian.AppendUint64(dst, uint64(p.LSN))
	if p.Open == 0 {
		return dst
	}
	return bigEndian.AppendUint64(bigEndian.AppendUint64(dst, uint64(p.Open)), p.Changes)
}

// At returns the encoded position of an LSN.
func At(lsn pglogrepl.LSN) capture.Position { return Position{LSN: lsn}.Append(nil) }

// ParsePosition undoes Append.
func ParsePosition(encoded capture.Position) (p Position, err error) {
	switch len(encoded) {
	case 24:
		p.Open, p.Changes = pglogrepl.LSN(bigEndian.Uint64(encoded[8:])), bigEndian.Uint64(encoded[16:])
		fallthrough
	case 8:
		p.LSN = pglogrepl.LSN(bigEndian.Uint64(encoded))
		return p, nil
	}
	return p, fmt.Errorf("%x is not a position in a PostgreSQL log", []byte(encoded))
}

// LSN returns an encoded position's LSN, or 0 if it is none.
func LSN(encoded capture.Position) pglogrepl.LSN {
	p, _ := ParsePosition(encoded)
	return p.LSN
}
