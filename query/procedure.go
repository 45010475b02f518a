package query

import (
	"context"

	"pilaster/internal/sqlerr"
	"pilaster/internal/vector"
	"pilaster/query/setting"
	"pilaster/safets"
)

// Procedure is what CALL runs.
type Procedure = func(ctx context.Context, call *Call) error

// Call is one run of a Procedure.
type Call struct {
	Args    []string
	session *Session
}

// Notice tells the caller something at once.
func (c *Call) Notice(severity Severity, notice *sqlerr.Error) {
	c.session.client.Notice(severity, notice)
}

// Settings returns the caller's.
func (c *Call) Settings() *setting.Values { return c.session.Settings() }

// Read runs a query as a client would, in a session of its own and on a snapshot of the
// caller's database. It passes each row as text, with nil for NULL.
func (c *Call) Read(ctx context.Context, snapshot *safets.Snapshot, settings []setting.Entry, sql string, each func(row [][]byte) error) error {
	caller := c.session
	startup := Startup{Database: caller.database.Name, User: caller.user, PID: caller.pid, Settings: settings}
	s, err := caller.engine.Connect(ctx, startup, &rowReader{Client: caller.client, each: each})
	if err != nil {
		return err
	}
	s.begin()
	// A transaction that has yet to read may go back to an older snapshot.
	s.tx.state, s.tx.snapshots, s.tx.hasRead = openBlock, []*safets.Snapshot{snapshot}, true
	err = s.Query(sql)
	s.tx.snapshots = nil // it is not this session's to release
	s.Close()
	return err
}

// rowReader is the client of a query that a procedure runs.
type rowReader struct {
	Client
	each func(row [][]byte) error
}

func (*rowReader) Describe([]Column, Formats)     {}
func (*rowReader) Complete(string) error          { return nil }
func (*rowReader) Notice(Severity, *sqlerr.Error) {}

func (r *rowReader) Rows(batch *vector.Batch, from, to int, encoders []vector.Encoder) error {
	for i := from; i < to; i++ {
		row := make([][]byte, len(encoders))
		for column, encode := range encoders {
			if v := batch.Columns[column]; !v.IsNull(i) {
				row[column] = encode([]byte{}, v, i)
			}
		}
		if err := r.each(row); err != nil {
			return err
		}
	}
	return nil
}
