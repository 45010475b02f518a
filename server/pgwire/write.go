package pgwire

import (
	"encoding/binary"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"pilaster/internal/sqlerr"
	"pilaster/internal/vector"
	"pilaster/query"
	"pilaster/query/copyout"
)

const (
	// flushSize is how much output gathers before it is written.
	flushSize = 64 << 10
	// maxRowBytes is Postgres's limit, which clients' buffers assume.
	maxRowBytes = 1<<30 - 1
)

var errRowTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "a row is too large to send: the limit is 1 GiB")

func (c *conn) send(message pgproto3.BackendMessage) {
	out, err := message.Encode(c.out)
	if err != nil {
		c.terminate(sqlerr.New(sqlerr.ProgramLimitExceeded, "cannot send a message: %v", err))
		return
	}
	c.out = out
}

func (c *conn) flush() error {
	if !c.broken && len(c.out) > 0 {
		_, err := c.stream.Write(c.out)
		c.broken = err != nil
	}
	if c.out = c.out[:0]; cap(c.out) > keptBuffer {
		c.out = nil
	}
	if c.broken {
		c.terminate(errGone)
		return errGone
	}
	return nil
}

func (c *conn) flushIfFull() error {
	if len(c.out) < flushSize {
		return nil
	}
	return c.flush()
}

// label returns a name or a message in the client's encoding.
func (c *conn) label(text string) string {
	if session := c.session.Load(); session != nil {
		return session.Settings().Encoding.Label(text)
	}
	return text
}

// errorFields makes an error's texts fit to send: they may quote any bytes of the client's.
func (c *conn) errorFields(severity query.Severity, e *sqlerr.Error) *pgproto3.ErrorResponse {
	clean := func(text string) string {
		return c.label(strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\x00", "?"))
	}
	return &pgproto3.ErrorResponse{
		Severity: string(severity), SeverityUnlocalized: string(severity), Code: string(e.Code),
		Message: clean(e.Message), Detail: clean(e.Detail), Hint: clean(e.Hint), Position: int32(e.Position),
		Routine: e.Routine,
	}
}

func (c *conn) sendError(severity query.Severity, e *sqlerr.Error) {
	c.send(c.errorFields(severity, e))
}

// Notice implements query.Client.
func (c *conn) Notice(severity query.Severity, notice *sqlerr.Error) {
	c.send((*pgproto3.NoticeResponse)(c.errorFields(severity, notice)))
	_ = c.flush() // a failure ends the session
}

// Describe implements query.Client. Nil columns mean that no rows will come.
func (c *conn) Describe(columns []query.Column, formats query.Formats) {
	if columns == nil {
		c.send(&pgproto3.NoData{})
		return
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(c.label(column.Name)), TableOID: uint32(column.Origin.Table), TableAttributeNumber: uint16(column.Origin.Column),
			DataTypeOID: uint32(column.Type.OID), DataTypeSize: column.Type.Length(), TypeModifier: column.Type.Mod,
		}
		if formats.Binary(i) {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	c.send(&pgproto3.RowDescription{Fields: fields})
}

// Rows implements query.Client. A row joins the output only once it is whole.
func (c *conn) Rows(batch *vector.Batch, from, to int, encoders []vector.Encoder) error {
	for row := from; row < to; row++ {
		out := copyout.AppendTuple(append(c.out, 'D', 0, 0, 0, 0), batch, row, encoders)
		message := out[len(c.out)+1:]
		if len(message) > maxRowBytes {
			return errRowTooLarge
		}
		binary.BigEndian.PutUint32(message, uint32(len(message)))
		c.out = out
		if err := c.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// CopyBegin implements query.Client.
func (c *conn) CopyBegin(binary bool, columns int) {
	response := &pgproto3.CopyOutResponse{ColumnFormatCodes: make([]uint16, columns)}
	if binary {
		response.OverallFormat = pgproto3.BinaryFormat
		for i := range response.ColumnFormatCodes {
			response.ColumnFormatCodes[i] = pgproto3.BinaryFormat
		}
	}
	c.send(response)
}

// CopyData implements query.Client.
func (c *conn) CopyData(data []byte) error {
	out, err := (&pgproto3.CopyData{Data: data}).Encode(c.out)
	if err != nil {
		return errRowTooLarge
	}
	c.out = out
	return c.flushIfFull()
}

// CopyEnd implements query.Client.
func (c *conn) CopyEnd() { c.send(&pgproto3.CopyDone{}) }

// Complete implements query.Client.
func (c *conn) Complete(tag string) error {
	c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	return c.flushIfFull()
}

// Suspended implements query.Client.
func (c *conn) Suspended() { c.send(&pgproto3.PortalSuspended{}) }

// Empty implements query.Client.
func (c *conn) Empty() { c.send(&pgproto3.EmptyQueryResponse{}) }
