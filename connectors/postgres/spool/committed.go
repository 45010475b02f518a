package spool

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/jackc/pglogrepl"

	"pilaster/connectors/postgres/wire"
)

// Committed is a streamed transaction that has committed.
type Committed struct {
	*transaction
	spool  *Spool
	fields []byte // of its Commit message: flags, the two ends of its commit record, and its time
}

func (s *Spool) commit(xid uint32, fields []byte) (c *Committed, err error) {
	t := s.open[xid]
	if t == nil {
		return nil, fmt.Errorf("the source committed transaction %d without streaming it", xid)
	}
	if s.file, err = s.fs.Open(t.path); err != nil {
		return nil, err
	}
	return &Committed{t, s, slices.Clone(fields)}, nil
}

// Empty reports whether none of its changes were published, or all those were rolled back.
func (c *Committed) Empty() bool { return c.size == 0 }

// End returns the end of its commit record.
func (c *Committed) End() pglogrepl.LSN { return pglogrepl.LSN(bigEndian.Uint64(c.fields[9:])) }

// Subtransactions yields numbers, a limited count at a time. If it has a change that was rolled back, so was one of them.
func (c *Committed) Subtransactions(limit int) iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		for some := range slices.Chunk(c.savepoints, limit) {
			xids := make([]uint32, len(some))
			for i, p := range some {
				xids[i] = c.xid + p.after
			}
			if !yield(xids) {
				return
			}
		}
	}
}

// Messages returns a CopyData for each of its pgoutput messages, from Begin to Commit.
func (c *Committed) Messages() *wire.Reader {
	framed := func(kind byte, fields []byte) io.Reader {
		return bytes.NewReader(append(appendHeader(nil, kind, len(fields)), fields...))
	}
	begin := bigEndian.AppendUint32(slices.Concat(c.fields[1:9], c.fields[17:]), c.xid)
	return wire.NewReader(io.MultiReader(framed('B', begin), &exactReader{c.spool.file, c.size}, framed('C', c.fields)))
}

// Discard removes it from the spool.
func (c *Committed) Discard() error { return c.spool.remove(c.transaction) }

// exactReader reads so many bytes, and fails if there are fewer.
type exactReader struct {
	file io.Reader
	left int64
}

func (r *exactReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.file.Read(p[:min(int64(len(p)), r.left)])
	if r.left -= int64(n); err == io.EOF && r.left > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
