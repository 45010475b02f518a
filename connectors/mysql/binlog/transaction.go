package binlog

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
)

// spillBytes is how much of a transaction is held in memory.
const spillBytes = 8 << 20

// frameBytes precede each event that is held: its kind and its length.
const frameBytes = 5

// Transaction is the statements of a committed transaction, and its rows in the log's database.
type Transaction struct {
	Start, End Place
	Time       time.Time
	// Events is how many it has, and Skip how many of those the replica has already.
	Events, Skip uint32
	XID          string // if it was prepared earlier

	spoolDir string
	spool    *os.File // has the first events, if they are many
	spooled  int64
	held     []byte
	offset   int64 // of the next event to be read
	scratch  []byte
}

// Event is a table map, some rows or a statement.
type Event struct {
	Kind replication.EventType
	Body []byte
}

// mark is a length to which a transaction can be cut back.
type mark struct {
	bytes  int64
	events uint32
}

func (t *Transaction) mark() mark { return mark{t.spooled + int64(len(t.held)), t.Events} }

func (t *Transaction) truncate(m mark) {
	t.spooled = min(t.spooled, m.bytes)
	t.held, t.Events = t.held[:m.bytes-t.spooled], m.events
}

func (t *Transaction) reset() {
	if t.spool != nil {
		_ = t.spool.Close() // it has no name, and is gone with this
	}
	if t.spool != nil || cap(t.held) > 2*spillBytes {
		t.spool, t.held, t.scratch = nil, nil, nil
	}
	t.truncate(mark{})
	t.offset, t.XID = 0, ""
}

func (t *Transaction) append(e event) error {
	if len(t.held) > spillBytes {
		if err := t.spill(); err != nil {
			return fmt.Errorf("set a large transaction aside: %w", err)
		}
	}
	t.held = append(littleEndian.AppendUint32(append(t.held, byte(e.kind)), uint32(len(e.body))), e.body...)
	t.Events++
	return nil
}

func (t *Transaction) spill() (err error) {
	if t.spool == nil {
		if err := os.MkdirAll(t.spoolDir, 0o700); err != nil {
			return err
		}
		if t.spool, err = os.CreateTemp(t.spoolDir, "transaction-"); err != nil {
			return err
		}
		err = os.Remove(t.spool.Name())
	}
	_, failure := t.spool.WriteAt(t.held, t.spooled)
	t.spooled, t.held = t.spooled+int64(len(t.held)), t.held[:0]
	return errors.Join(err, failure)
}

// Next returns the next of the transaction's Events, which is valid until the call after.
func (t *Transaction) Next() (Event, error) {
	frame, err := t.read(frameBytes)
	if err != nil {
		return Event{}, err
	}
	e := Event{Kind: replication.EventType(frame[0])}
	e.Body, err = t.read(int(littleEndian.Uint32(frame[1:])))
	return e, err
}

// Rewind has Next begin again.
func (t *Transaction) Rewind() { t.offset = 0 }

func (t *Transaction) read(n int) ([]byte, error) {
	at := t.offset
	if t.offset += int64(n); at >= t.spooled {
		return t.held[at-t.spooled:][:n], nil
	}
	t.scratch = slices.Grow(t.scratch[:0], n)[:n]
	_, err := t.spool.ReadAt(t.scratch, at)
	return t.scratch, err
}
