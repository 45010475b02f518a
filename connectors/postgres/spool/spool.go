// Package spool keeps the transactions that pgoutput streams while they are still open, each in
// a file, and gives one back at its commit as it would have come if it had not been streamed.
package spool

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"pilaster/connectors/postgres/wire"
	"pilaster/internal/vfs"
)

// The messages of streaming, and their lengths.
const (
	streamStart, startBytes   = 'S', 6
	streamStop, stopBytes     = 'E', 1
	streamAbort, abortBytes   = 'A', 9
	streamCommit, commitBytes = 'c', 30

	// Within a block, most messages have the number of their subtransaction after their kind.
	taggedBytes = 5
	bufferBytes = 256 << 10
)

var bigEndian = binary.BigEndian

// Spool holds the open transactions of one connection. They come in blocks that do not
// overlap, so it has one file open at a time. After an error it can only be closed.
type Spool struct {
	fs   vfs.FS
	dir  string
	open map[uint32]*transaction

	block  *transaction // whose block is arriving
	file   vfs.File
	writer *bufio.Writer
	header []byte
}

type transaction struct {
	xid  uint32
	path string
	size int64 // what lies beyond in the file was rolled back
	// savepoints has the first message of each subtransaction that is younger than all before it.
	savepoints []savepoint
}

type savepoint struct {
	after  uint32 // its number less the transaction's, which orders them even where numbers wrap
	offset int64
}

// New returns a spool that has dir to itself, and makes it when it is first needed.
func New(fs vfs.FS, dir string) *Spool {
	return &Spool{fs: fs, dir: dir, open: map[uint32]*transaction{}}
}

// Close discards all that the spool holds.
func (s *Spool) Close() error { return errors.Join(s.closeFile(), s.fs.RemoveAll(s.dir)) }

func (s *Spool) closeFile() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

// Busy reports whether some streamed transaction is open.
func (s *Spool) Busy() bool { return len(s.open) > 0 }

// Takes reports whether a message, which is not empty, is part of a streamed transaction.
func (s *Spool) Takes(message []byte) bool {
	kind := message[0]
	return s.block != nil || kind == streamStart || kind == streamAbort || kind == streamCommit
}

// Add takes a message. If that commits a transaction, the caller must Discard it before the next.
func (s *Spool) Add(message []byte) (*Committed, error) {
	switch kind, size, within := message[0], len(message), s.block != nil; {
	case !within && kind == streamStart && size == startBytes:
		return nil, s.start(bigEndian.Uint32(message[1:]), message[5] == 1)
	case !within && kind == streamAbort && size == abortBytes:
		return nil, s.abort(bigEndian.Uint32(message[1:]), bigEndian.Uint32(message[5:]))
	case !within && kind == streamCommit && size == commitBytes:
		return s.commit(bigEndian.Uint32(message[1:]), message[taggedBytes:])
	case within && kind == streamStop && size == stopBytes:
		s.block = nil
		return nil, errors.Join(s.writer.Flush(), s.closeFile())
	case within && size >= taggedBytes:
		switch kind {
		case 'I', 'U', 'D', 'T', 'R':
			return nil, s.write(message)
		case 'Y', 'O', 'M': // the decoder has no use for these
			return nil, nil
		}
	}
	return nil, fmt.Errorf("the source sent a pgoutput message %q of %d bytes that is malformed or out of turn", message[0], len(message))
}

func (s *Spool) start(xid uint32, first bool) (err error) {
	t := s.open[xid]
	if first != (t == nil) {
		return fmt.Errorf("the source streamed transaction %d out of order", xid)
	}
	if first {
		if err := s.fs.MkdirAll(s.dir, 0o700); err != nil {
			return err
		}
		t = &transaction{xid: xid, path: s.fs.PathJoin(s.dir, strconv.FormatUint(uint64(xid), 10))}
		s.open[xid] = t
	}
	if s.file, err = vfs.Edit(s.fs, t.path); err != nil {
		return err
	}
	if s.writer == nil {
		s.writer = bufio.NewWriterSize(nil, bufferBytes)
	}
	s.writer.Reset(io.NewOffsetWriter(s.file, t.size))
	s.block = t
	return nil
}

func (s *Spool) write(message []byte) error {
	t, rest := s.block, message[taggedBytes:]
	after := bigEndian.Uint32(message[1:]) - t.xid
	if n := len(t.savepoints); after > 0 && (n == 0 || after > t.savepoints[n-1].after) {
		t.savepoints = append(t.savepoints, savepoint{after, t.size})
	}
	s.header = appendHeader(s.header[:0], message[0], len(rest))
	t.size += int64(len(s.header) + len(rest))
	_, _ = s.writer.Write(s.header) // its error stays
	_, err := s.writer.Write(rest)
	return err
}

// appendHeader begins a CopyData that holds a pgoutput message of a kind, with so many bytes more.
func appendHeader(dst []byte, kind byte, more int) []byte {
	return append(bigEndian.AppendUint32(append(dst, wire.CopyData), uint32(4+1+more)), kind)
}

// abort drops a transaction, or one of its subtransactions. Every younger one then lies within that,
// and so does all that follows them. Their Relation messages go too, as the source sends those again.
func (s *Spool) abort(xid, subxid uint32) error {
	t := s.open[xid]
	if t == nil {
		return nil
	}
	if subxid == xid {
		return s.remove(t)
	}
	i, _ := slices.BinarySearchFunc(t.savepoints, subxid-xid, func(p savepoint, after uint32) int { return cmp.Compare(p.after, after) })
	if i < len(t.savepoints) {
		t.size, t.savepoints = t.savepoints[i].offset, t.savepoints[:i]
	}
	return nil
}

func (s *Spool) remove(t *transaction) error {
	delete(s.open, t.xid)
	return errors.Join(s.closeFile(), s.fs.Remove(t.path))
}
