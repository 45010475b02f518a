package binlog

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"pilaster/connectors/mysql/wire"
)

type state uint8

const (
	outside  state = iota
	named          // after its GTID; a statement other than BEGIN is all of the transaction
	begun          // until a commit or a rollback
	complete       // and not yet passed
)

// assembly is the transaction that is being read.
type assembly struct {
	state      state
	open       *Transaction
	id         gtid
	read       uint64 // about where in the file its last event ends
	void       bool   // its statement is only announced, or was undone
	tables     []uint64
	savepoints []savepoint
}

type savepoint struct {
	name string
	mark mark
}

// assemble adds an event of the file to the open transaction.
func (r *Reader) assemble(e event) (err error) {
	switch e.kind {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
		return r.begin(e)
	}
	if r.state == outside {
		if e.flags&ignorable != 0 {
			return nil
		}
		return lost("an event of type %d after %s belongs to no transaction", e.kind, r.at)
	}
	if r.read += uint64(e.size); e.kind == replication.TRANSACTION_PAYLOAD_EVENT {
		err = r.inflatePayload(e.body)
	} else {
		err = r.add(e)
	}
	if r.state == complete {
		r.open.Start, r.open.End = Place{r.at.File, r.at.Offset, 0}, Place{r.at.File, unwrap(r.read, e.end), 0}
	}
	return err
}

func (r *Reader) begin(e event) error {
	if r.state != outside {
		return lost("the transaction at %s has no end", r.at)
	}
	if e.end != 0 { // the server may have skipped some
		r.moveTo(unwrap(r.at.Offset+uint64(e.size), e.end) - uint64(e.size))
	}
	r.state, r.read, r.id, r.void = named, r.at.Offset+uint64(e.size), gtid{}, false
	r.tables, r.savepoints, r.open.Time = r.tables[:0], r.savepoints[:0], time.Unix(int64(e.time), 0)
	c, micros := wire.Cursor{Rest: e.body}, uint64(0)
	switch e.kind {
	case replication.MARIADB_GTID_EVENT:
		r.beginMariaDB(&c)
	case replication.GTID_TAGGED_LOG_EVENT:
		var tagged replication.GtidTaggedLogEvent
		if !decodes(func() error { return tagged.Decode(e.body) }) {
			return wire.ErrMalformed
		}
		copy(r.id.origin[:], tagged.SID)
		r.id.tag, r.id.number, micros = tagged.Tag, uint64(tagged.GNO), tagged.ImmediateCommitTimestamp
	default:
		const clockBytes, timeMask = 17, 1<<55 - 1
		c.Bytes(1)
		copy(r.id.origin[:], c.Bytes(len(r.id.origin)))
		if r.id.number = c.Uint(8); len(c.Rest) >= clockBytes+7 {
			micros = wire.Uint(c.Rest[clockBytes:][:7]) & timeMask
		}
	}
	if r.id.server = e.server; micros != 0 {
		r.open.Time = time.UnixMicro(int64(micros))
	}
	if c.Short {
		return wire.ErrMalformed
	}
	return nil
}

func (r *Reader) beginMariaDB(c *wire.Cursor) {
	const standalone, groupCommit, xa = 1, 2, 64 | 128
	const alterStarted, alterUndone = 2, 8 // binlog_alter_two_phase logs the statement again when it commits
	r.id.number, r.id.domain = c.Uint(8), uint32(c.Uint(4))
	flags := c.Uint(1)
	if flags&standalone == 0 {
		r.state = begun
	}
	if flags&groupCommit != 0 {
		c.Bytes(8)
	}
	r.void = flags&xa == 0 && len(c.Rest) > 0 && c.Rest[0]&(alterStarted|alterUndone) != 0
}

// add takes an event that lies in the file, or in a compressed transaction.
func (r *Reader) add(e event) (err error) {
	if e, err = inflateEvent(e); err != nil {
		return err
	}
	switch e.kind {
	case replication.XID_EVENT:
		r.state = complete
	case replication.XA_PREPARE_LOG_EVENT:
		return r.prepare(e.body)
	case replication.QUERY_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return r.addStatement(e)
	case replication.TABLE_MAP_EVENT:
		c := wire.Cursor{Rest: e.body}
		id := c.Uint(tableIDBytes)
		c.Bytes(2)
		ours, known := r.log.Ours(c.Bytes(int(c.Uint(1)))), slices.Index(r.tables, id)
		if !ours && known >= 0 {
			r.tables = slices.Delete(r.tables, known, known+1)
		} else if ours {
			if known < 0 {
				r.tables = append(r.tables, id)
			}
			return r.open.append(e)
		}
	case replication.WRITE_ROWS_EVENTv1, replication.UPDATE_ROWS_EVENTv1, replication.DELETE_ROWS_EVENTv1,
		replication.WRITE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2, replication.PARTIAL_UPDATE_ROWS_EVENT:
		if slices.Contains(r.tables, (&wire.Cursor{Rest: e.body}).Uint(tableIDBytes)) {
			return r.open.append(e)
		}
	case replication.ROWS_QUERY_EVENT, replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.INTVAR_EVENT, replication.RAND_EVENT,
		replication.USER_VAR_EVENT, replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT,
		replication.VIEW_CHANGE_EVENT, replication.TRANSACTION_CONTEXT_EVENT:
	default:
		if e.flags&ignorable == 0 {
			return lost("the transaction at %s has an event of the unknown type %d", r.at, e.kind)
		}
	}
	return nil
}

// addStatement acts on those that control the transaction, which the server spells itself, and keeps the others.
func (r *Reader) addStatement(e event) error {
	statement, err := ParseStatement(Event{e.kind, e.body})
	text := statement.Text
	starts := func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }
	argument := func(prefix string) string { return strings.ToLower(strings.Trim(string(text[len(prefix):]), "`\" ")) }
	switch {
	case err != nil:
		return err
	case string(text) == "BEGIN", starts("XA START "):
		r.state = begun
	case starts("XA END "):
	case string(text) == "COMMIT":
		r.state = complete
	case string(text) == "ROLLBACK": // it is logged for the sake of tables without transactions, which are not followed
		r.state = complete
		r.open.reset()
	case starts("SAVEPOINT "):
		r.savepoints = append(r.savepoints, savepoint{argument("SAVEPOINT "), r.open.mark()})
	case starts("ROLLBACK TO "):
		r.rollBackTo(argument("ROLLBACK TO "))
	case starts("XA COMMIT "):
		return r.resolve(argument("XA COMMIT "), true)
	case starts("XA ROLLBACK "):
		return r.resolve(argument("XA ROLLBACK "), false)
	default:
		if r.state == named {
			r.state = complete
		}
		if !r.void {
			return r.open.append(e)
		}
	}
	return nil
}

// rollBackTo goes back to the start for a savepoint that is not in the log, as it then preceded all changes.
func (r *Reader) rollBackTo(name string) {
	for len(r.savepoints) > 0 && r.savepoints[len(r.savepoints)-1].name != name {
		r.savepoints = r.savepoints[:len(r.savepoints)-1]
	}
	if n := len(r.savepoints); n > 0 {
		r.open.truncate(r.savepoints[n-1].mark)
	} else {
		r.open.reset()
	}
}
