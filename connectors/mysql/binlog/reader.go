package binlog

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"pilaster/connectors/mysql/wire"
)

const (
	headerBytes   = 19
	checksumBytes = 4
	// The flags of an event's header.
	artificial = 0x20
	ignorable  = 0x80
)

// event is one event of the log, less its checksum.
type event struct {
	kind   replication.EventType
	time   uint32
	server uint32
	size   uint32
	end    uint32 // the low bits of the offset after it, or 0
	flags  uint16
	body   []byte
}

func parseHeader(data []byte) event {
	return event{
		time: littleEndian.Uint32(data), kind: replication.EventType(data[4]), server: littleEndian.Uint32(data[5:]), size: littleEndian.Uint32(data[9:]),
		end: littleEndian.Uint32(data[13:]), flags: littleEndian.Uint16(data[17:]), body: data[headerBytes:],
	}
}

// Reader gives the log's transactions in order. It never reconnects.
type Reader struct {
	log     *Log
	ctx     context.Context
	conn    *wire.Conn
	unwatch func()
	files   map[uint32]string

	from     Position
	at       Position // after the last transaction; its GTIDs are in history
	history  history  // nil if they are not known
	text     []byte
	firmAt   Place // from where the position is no longer Loose
	skipping bool  // the server began before from
	checksum bool

	assembly
	prepared  map[string]*Transaction // by XID
	searching bool                    // the reader only gathers those
	inflater  *zstd.Decoder
}

// Close ends the connection.
func (r *Reader) Close() {
	r.unwatch()
	r.conn.Close()
	r.open.reset()
	for _, t := range r.prepared {
		t.reset()
	}
	if r.inflater != nil {
		r.inflater.Close()
	}
}

// Position returns where the reader stands. It is valid until the next call of either.
func (r *Reader) Position() Position {
	p := r.at
	if r.history != nil {
		r.text = r.history.appendText(r.text[:0])
		p.HasGTIDs, p.GTIDs = true, r.text
	}
	return p
}

// Place is that of Position.
func (r *Reader) Place() Place { return r.at.Place }

// Server returns the ID of the one that the reader has reached.
func (r *Reader) Server() uint64 { return r.at.Server }

// GTID returns that of the transaction which Next returned, as a set.
func (r *Reader) GTID() []byte {
	h, _ := parseHistory(r.conn.MariaDB, nil) // an empty one cannot fail
	h.add(r.id)
	return h.appendText(nil)
}

// Next passes the last transaction, and returns the next, while Position is still that of its start. It returns
// nil if only the position has moved, or a second has gone by. Call Pass to get the position of its end.
func (r *Reader) Next() (*Transaction, error) {
	for r.Pass(); ; r.Pass() {
		for between := false; !between; {
			var err error
			if between, err = r.readEvent(); err != nil {
				return nil, err
			}
		}
		if r.skipping = r.skipping && r.at.Compare(Place{r.from.File, r.from.Offset, 0}) < 0; r.skipping {
			continue
		}
		if r.state != complete {
			r.at.Done = r.resumed()
			return nil, nil
		}
		t := r.open
		t.Skip, r.at.Done = r.resumed(), 0
		if r.from.Done > 0 && t.Skip == 0 {
			return nil, lost("the source changed while the replica had part of a large transaction")
		}
		r.from.Done = 0
		return t, nil
	}
}

// resumed returns how many events of the transaction at the reader's place the replica has.
func (r *Reader) resumed() uint32 {
	if r.from.Server == r.at.Server && r.from.File == r.at.File && r.from.Offset == r.at.Offset {
		return r.from.Done
	}
	return 0
}

// Pass moves the position past the transaction that Next returned.
func (r *Reader) Pass() {
	if r.state != complete {
		return
	}
	if r.id.number == 0 && !r.conn.MariaDB {
		r.history = nil
	} else if r.history != nil && !r.skipping {
		r.history.add(r.id)
	}
	r.state = outside
	r.moveTo(r.open.End.Offset)
	r.open.reset()
}

func (r *Reader) moveTo(offset uint64) {
	r.at.Offset = max(r.at.Offset, offset)
	r.at.Loose = r.at.Loose && r.at.Compare(r.firmAt) < 0
}

// unwrap returns the offset nearest to about that has the given low bits. A file passes 4 GiB if its last transaction is large.
func unwrap(about uint64, low uint32) uint64 {
	offset := about + uint64(int32(low-uint32(about)))
	if int64(offset) < 0 {
		return uint64(low)
	}
	return offset
}

var errEnded = errors.New("the source has ended the binary log stream")

// readEvent reads one event, and reports whether the log is then between transactions.
func (r *Reader) readEvent() (between bool, err error) {
	packet, err := r.conn.Packet()
	switch {
	case err != nil && r.ctx.Err() != nil:
		return false, context.Cause(r.ctx)
	case wire.Code(err) == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
		return false, lost("%v", err)
	case err != nil:
		return false, err
	case wire.IsEnd(packet):
		return false, errEnded
	case len(packet) < 1+headerBytes:
		return false, wire.ErrMalformed
	}
	e, err := r.verified(packet[1:])
	if err != nil {
		return false, err
	}
	if err = r.take(e); errors.Is(err, wire.ErrMalformed) {
		err = lost("the event of type %d near %s is malformed", e.kind, r.at)
	}
	return r.state == outside || r.state == complete, err
}

func (r *Reader) verified(data []byte) (event, error) {
	e := parseHeader(data)
	if e.kind == replication.FORMAT_DESCRIPTION_EVENT && len(e.body) > checksumBytes {
		r.checksum = e.body[len(e.body)-checksumBytes-1] == byte(replication.BINLOG_CHECKSUM_ALG_CRC32)
	} else if r.checksum {
		end := len(data) - checksumBytes
		if end < headerBytes || crc32.ChecksumIEEE(data[:end]) != littleEndian.Uint32(data[end:]) {
			return e, fmt.Errorf("an event after %s fails its checksum", r.at)
		}
		e.body = data[headerBytes:end]
	}
	return e, nil
}

// take handles the events that belong to no transaction, and hands on the others.
func (r *Reader) take(e event) error {
	switch e.kind {
	case replication.ROTATE_EVENT:
		c := wire.Cursor{Rest: e.body}
		offset, file := c.Uint(8), fileNumber(string(c.Rest))
		if file == 0 {
			return wire.ErrMalformed
		}
		// A crash can leave a file ending within a transaction, which was then rolled back.
		r.open.reset()
		if r.state = outside; file != r.at.File {
			r.at.Place, r.at.Born = Place{File: file}, 0
		}
		r.moveTo(offset)
		return nil
	case replication.FORMAT_DESCRIPTION_EVENT:
		r.at.Born = max(e.time, 1)
	case replication.INCIDENT_EVENT:
		return lost("the source has logged an incident: changes are missing from its binary log")
	case replication.PREVIOUS_GTIDS_EVENT, replication.MARIADB_GTID_LIST_EVENT:
		r.learnHistory(e)
	case replication.HEARTBEAT_EVENT, replication.STOP_EVENT, replication.MARIADB_BINLOG_CHECKPOINT_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT:
	default:
		if err := r.assemble(e); err != nil || r.state != outside {
			return err
		}
	}
	if r.state == outside && e.end != 0 {
		r.moveTo(unwrap(r.at.Offset+uint64(e.size), e.end))
	}
	return nil
}

// learnHistory takes the GTIDs from the head of a file if they are not known, as when they were turned on after the copy.
func (r *Reader) learnHistory(e event) {
	if r.history != nil || r.skipping || e.flags&artificial != 0 {
		return
	}
	if e.kind == replication.PREVIOUS_GTIDS_EVENT {
		decodes(func() error { // if not, they stay unknown
			set, err := mysql.DecodeMysqlGTIDSet(e.body)
			if err == nil && !set.IsEmpty() {
				r.history = &mysqlHistory{set: set, text: set.String()}
			}
			return err
		})
		return
	}
	const countMask = 1<<28 - 1
	c, h := wire.Cursor{Rest: e.body}, new(mariadbHistory)
	for n := c.Uint(4) & countMask; n > 0 && !c.Short; n-- {
		h.add(gtid{domain: uint32(c.Uint(4)), server: uint32(c.Uint(4)), number: c.Uint(8)})
	}
	if !c.Short {
		r.history = h
	}
}
