// Package unpack reads binary formats that cannot be trusted.
package unpack

import (
	"encoding/binary"
	"fmt"
)

// Reader decodes bytes that may be damaged. After its first error it returns zeros and
// empty slices, so a caller may check Err once, before it relies on what it read.
type Reader struct {
	data []byte
	err  error
}

// NewReader returns a Reader of data.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// Fail records an error, unless there is one already.
func (r *Reader) Fail(format string, args ...any) {
	if r.err == nil {
		r.data, r.err = nil, fmt.Errorf(format, args...)
	}
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Finish is Err, where unread bytes are an error too.
func (r *Reader) Finish() error {
	if len(r.data) > 0 {
		r.Fail("%d bytes are left over", len(r.data))
	}
	return r.err
}

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.data) }

// Take returns the next n bytes, without copying them.
func (r *Reader) Take(n int) []byte {
	if n > len(r.data) {
		r.Fail("the data ends early")
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

// Rest returns the unread bytes, without copying them.
func (r *Reader) Rest() []byte { return r.data }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Uint64 reads eight little-endian bytes.
func (r *Reader) Uint64() uint64 {
	if b := r.Take(8); len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Uvarint reads what binary.AppendUvarint wrote.
func (r *Reader) Uvarint() uint64 {
	x, n := binary.Uvarint(r.data)
	if n <= 0 {
		r.Fail("a number is malformed")
		return 0
	}
	r.data = r.data[n:]
	return x
}

// Varint reads what binary.AppendVarint wrote.
func (r *Reader) Varint() int64 {
	x := r.Uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

// Count reads a Uvarint, and fails if that exceeds limit.
func (r *Reader) Count(limit int) int {
	n := r.Uvarint()
	if n > uint64(limit) {
		r.Fail("a count of %d exceeds its limit of %d", n, limit)
		return 0
	}
	return int(n)
}

// Bytes reads a length and that many bytes, without copying them.
func (r *Reader) Bytes() []byte { return r.Take(r.Count(len(r.data))) }
