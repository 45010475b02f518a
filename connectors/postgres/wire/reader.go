// Package wire reads what a PostgreSQL server sends in bulk. It frames messages in one large
// buffer, and tells those at hand from those that must be waited for, which pgconn cannot.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// The kinds of message that follow a COPY or START_REPLICATION.
const (
	CopyData         = 'd'
	CopyDone         = 'c'
	CopyBothResponse = 'W'
	CommandComplete  = 'C'
	ErrorResponse    = 'E'
	NoticeResponse   = 'N'
	ReadyForQuery    = 'Z'
)

const (
	headerBytes = 5
	bufferBytes = 256 << 10
)

// Message is one message from the server. Its body is valid until the reader's next Wait.
type Message struct {
	Kind byte
	Body []byte
}

// Reader splits a connection's input into messages.
type Reader struct {
	input  io.Reader
	buffer []byte
	unread []byte // a part of buffer
}

// NewReader returns a reader of input, which must stand at the start of a message.
func NewReader(input io.Reader) *Reader {
	buffer := make([]byte, bufferBytes)
	return &Reader{input: input, buffer: buffer, unread: buffer[:0]}
}

// size returns the length of the next message, as far as it is known.
func (r *Reader) size() int {
	if len(r.unread) < headerBytes {
		return headerBytes
	}
	return 1 + int(int32(binary.BigEndian.Uint32(r.unread[1:])))
}

// Next returns the next message, if all of it has arrived.
func (r *Reader) Next() (m Message, ok bool) {
	size := r.size()
	if size < headerBytes || size > len(r.unread) {
		return Message{}, false
	}
	m = Message{Kind: r.unread[0], Body: r.unread[headerBytes:size:size]}
	r.unread = r.unread[size:]
	return m, true
}

// Wait returns once Next has a message.
func (r *Reader) Wait() error {
	for size := r.size(); size < headerBytes || size > len(r.unread); size = r.size() {
		if size < headerBytes {
			return fmt.Errorf("the source sent a message of length %d", size-1)
		}
		r.makeRoom(size)
		n, err := r.input.Read(r.buffer[len(r.unread):])
		r.unread = r.buffer[:len(r.unread)+n]
		if errors.Is(err, io.EOF) {
			err = errors.New("the source closed the connection")
		}
		if err != nil && n == 0 {
			return err
		}
	}
	return nil
}

// makeRoom moves the unread bytes to the start of a buffer that has room for more. The buffer
// grows only as a large message arrives, and shrinks once large ones have stopped coming.
func (r *Reader) makeRoom(size int) {
	switch {
	case len(r.unread) == len(r.buffer):
		r.buffer = make([]byte, min(size, 4*len(r.buffer)))
	case len(r.buffer) > 16*bufferBytes && size < bufferBytes:
		r.buffer = make([]byte, bufferBytes)
	case cap(r.unread) == cap(r.buffer):
		return
	}
	r.unread = r.buffer[:copy(r.buffer, r.unread)]
}

// Report decodes an ErrorResponse or a NoticeResponse.
func (m Message) Report() *pgconn.PgError {
	var response pgproto3.ErrorResponse
	if err := response.Decode(m.Body); err != nil {
		return &pgconn.PgError{Severity: "ERROR", Code: "08P01", Message: "malformed report: " + err.Error()}
	}
	return pgconn.ErrorResponseToPgError(&response)
}

var (
	// copyHeader is the signature, no flags and no extension. No row begins like it, since
	// "PG" is more columns than a table can have.
	copyHeader  = []byte("PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00")
	copyTrailer = []byte{0xff, 0xff}
)

// Row returns the row in a CopyData of a binary COPY, or nil if it only ends the data.
func (m Message) Row() []byte {
	row := m.Body
	if len(row) > 0 && row[0] == copyHeader[0] {
		row = bytes.TrimPrefix(row, copyHeader)
	}
	if len(row) == 0 || bytes.Equal(row, copyTrailer) {
		return nil
	}
	return row
}

// SendQuery sends a simple query, and does not wait for its answer.
func SendQuery(w io.Writer, sql string) error { return send(w, &pgproto3.Query{String: sql}) }

// SendCopyData sends a message within a replication stream.
func SendCopyData(w io.Writer, data []byte) error { return send(w, &pgproto3.CopyData{Data: data}) }

func send(w io.Writer, message pgproto3.FrontendMessage) error {
	encoded, err := message.Encode(nil)
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}
