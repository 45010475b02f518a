package binlog

import (
	"github.com/go-mysql-org/go-mysql/replication"

	"pilaster/connectors/mysql/wire"
)

// Statement is SQL that was logged as such, with what is needed to read it.
type Statement struct {
	Database, Text []byte
	Mode           uint64 // the session's sql_mode
	Collation      int    // the id of one in the character set of Text
	Failed         bool   // it took effect only in part
}

// IsStatement reports whether ParseStatement reads the event.
func (e Event) IsStatement() bool {
	return e.Kind == replication.QUERY_EVENT || e.Kind == replication.EXECUTE_LOAD_QUERY_EVENT
}

// ParseStatement returns a statement that shares the event's memory.
func ParseStatement(e Event) (s Statement, err error) {
	const threadAndTimeBytes, loadBytes = 8, 13
	c := wire.Cursor{Rest: e.Body}
	c.Bytes(threadAndTimeBytes)
	databaseBytes, failure, statusBytes := int(c.Uint(1)), c.Uint(2), int(c.Uint(2))
	if e.Kind == replication.EXECUTE_LOAD_QUERY_EVENT {
		c.Bytes(loadBytes)
	}
	s.readStatus(wire.Cursor{Rest: c.Bytes(statusBytes)})
	s.Database, s.Failed = c.Bytes(databaseBytes), failure != 0
	if c.Bytes(1); c.Short {
		return s, wire.ErrMalformed
	}
	s.Text = c.Rest
	return s, nil
}

// readStatus reads the session's variables as far as the character set. They have no lengths, and a fixed order.
func (s *Statement) readStatus(c wire.Cursor) {
	const flags, mode, autoIncrement, charset, catalog = 0, 1, 3, 4, 6
	for len(c.Rest) > 0 {
		switch c.Uint(1) {
		case flags, autoIncrement:
			c.Bytes(4)
		case mode:
			s.Mode = c.Uint(8)
		case catalog:
			c.Bytes(int(c.Uint(1)))
		case charset:
			s.Collation = int(c.Uint(2))
			return
		default:
			return
		}
	}
}
