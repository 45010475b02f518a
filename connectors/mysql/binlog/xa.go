package binlog

import (
	"fmt"

	"pilaster/connectors/mysql/wire"
)

// An XA transaction's rows are logged when it is prepared, and its fate in a later transaction of its own.
// The rows wait here in between. They need no durable copy: if they lie before where this reader began, as
// after a restart, a failover or a first copy, they are read from the server's log again.

func (r *Reader) prepare(body []byte) error {
	c := wire.Cursor{Rest: body}
	onePhase, format, globalBytes, branchBytes := c.Uint(1) != 0, int32(c.Uint(4)), int(c.Uint(4)), int(c.Uint(4))
	xid := FormatXID(c.Bytes(globalBytes), c.Bytes(branchBytes), int(format))
	if r.state = complete; c.Short {
		return wire.ErrMalformed
	}
	if !onePhase {
		r.prepared[xid], r.open = r.open, &Transaction{spoolDir: r.log.SpoolDir, Time: r.open.Time}
	}
	return nil
}

// FormatXID returns an XID as Transaction.XID has it.
func FormatXID(global, branch []byte, format int) string {
	return fmt.Sprintf("x'%x',x'%x',%d", global, branch, format)
}

func (r *Reader) resolve(xid string, commit bool) error {
	r.state = complete
	commit = commit && !r.searching && !r.skipping
	if commit && r.prepared[xid] == nil {
		if err := r.search(xid); err != nil {
			return err
		}
	}
	t := r.prepared[xid]
	if delete(r.prepared, xid); commit {
		t.Time, t.XID, r.open = r.open.Time, xid, t
	} else if t != nil {
		t.reset()
	}
	return nil
}

// search reads the files from the present one backward, until one has the transaction's rows.
func (r *Reader) search(xid string) error {
	for end := r.at.Place; r.prepared[xid] == nil; end = (Place{File: end.File - 1, Offset: 1<<64 - 1}) {
		earlier, err := r.log.Open(r.ctx, Position{Server: r.at.Server, Place: Place{File: end.File, Offset: firstOffset}})
		if err != nil {
			return fmt.Errorf("look for the rows of XA transaction %s: %w", xid, err)
		}
		for earlier.searching = true; err == nil && earlier.at.Compare(end) < 0; earlier.Pass() {
			_, err = earlier.Next()
		}
		for other, t := range earlier.prepared {
			// What is open at the end of an older file may have ended since.
			if err == nil && r.prepared[other] == nil && (other == xid || end.File == r.at.File) {
				r.prepared[other] = t
				delete(earlier.prepared, other)
			}
		}
		if earlier.Close(); err != nil {
			return err
		}
	}
	return nil
}
