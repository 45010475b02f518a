package binlog

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"pilaster/connectors/mysql/wire"
)

// maxEventBytes is the server's own limit.
const maxEventBytes = 1 << 30

// inflatePayload adds the events of one of MySQL's compressed transactions, one at a time.
func (r *Reader) inflatePayload(body []byte) (err error) {
	const endOfFields, compressionField, zstandard = 0, 2, 0
	c, compressed := wire.Cursor{Rest: body}, false
	for field := c.Packed(); field != endOfFields; field = c.Packed() {
		if value := (wire.Cursor{Rest: c.Bytes(c.Packed())}); field == compressionField {
			compressed = value.Packed() == zstandard
		}
	}
	var events io.Reader = bytes.NewReader(c.Rest)
	if compressed {
		if r.inflater == nil {
			if r.inflater, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
				return err
			}
		}
		if r.inflater.Reset(events) != nil {
			return wire.ErrMalformed
		}
		events = r.inflater
	}
	for data := make([]byte, headerBytes); r.state != complete; {
		if _, err := io.ReadFull(events, data[:headerBytes]); err != nil {
			return wire.ErrMalformed
		}
		size := int(parseHeader(data).size)
		if size < headerBytes || size > maxEventBytes {
			return wire.ErrMalformed
		}
		data = slices.Grow(data[:headerBytes], size)[:size]
		if _, err := io.ReadFull(events, data[headerBytes:]); err != nil {
			return wire.ErrMalformed
		}
		if err := r.add(parseHeader(data)); err != nil {
			return err
		}
	}
	return nil
}

// inflateEvent returns the plain form of one of MariaDB's compressed events, and any other as it is.
func inflateEvent(e event) (event, error) {
	var packed []byte
	switch e.kind {
	case replication.MARIADB_QUERY_COMPRESSED_EVENT:
		e.kind = replication.QUERY_EVENT
		statement, err := ParseStatement(Event{e.kind, e.body})
		if packed = statement.Text; err != nil {
			return e, err
		}
	case replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1, replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1, replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1:
		e.kind -= replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1 - replication.WRITE_ROWS_EVENTv1
		rows, err := ParseRows(Event{e.kind, e.body})
		if packed = rows.Images; err != nil {
			return e, err
		}
	default:
		return e, nil
	}
	const lengthMask = 7
	c := wire.Cursor{Rest: packed}
	c.Bytes(int(c.Uint(1) & lengthMask))
	body := bytes.NewBuffer(slices.Clone(e.body[:len(e.body)-len(packed)]))
	plain, err := zlib.NewReader(bytes.NewReader(c.Rest))
	if err == nil {
		_, err = body.ReadFrom(io.LimitReader(plain, maxEventBytes))
	}
	if e.body = body.Bytes(); err != nil {
		return e, errors.Join(wire.ErrMalformed, err)
	}
	return e, nil
}
