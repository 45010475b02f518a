package wire

import (
	"encoding/binary"
	"errors"

	"github.com/segmentio/kafka-go/protocol"
)

var errMalformed = errors.New("the broker's answer is malformed")

// request is a message with room for its length.
type request []byte

func newRequest(key protocol.ApiKey, version int16) request {
	return request{}.int32(0).int16(int16(key)).int16(version).int32(0).string(clientID)
}

func (r request) int16(x int16) request   { return binary.BigEndian.AppendUint16(r, uint16(x)) }
func (r request) int32(x int32) request   { return binary.BigEndian.AppendUint32(r, uint32(x)) }
func (r request) int64(x int64) request   { return binary.BigEndian.AppendUint64(r, uint64(x)) }
func (r request) string(s string) request { return append(r.int16(int16(len(s))), s...) }

// reader gives zeros once it has failed.
type reader struct {
	data   []byte
	failed bool
}

func (r *reader) fail() { r.data, r.failed = nil, true }

func (r *reader) err() error {
	if r.failed {
		return errMalformed
	}
	return nil
}

// bytes returns nil for a negative length, which stands for null.
func (r *reader) bytes(n int) []byte {
	if n > len(r.data) {
		r.fail()
	}
	if n < 0 || r.failed {
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) fixed(size int) (x int64) {
	for _, c := range r.bytes(size) {
		x = x<<8 | int64(c)
	}
	return x
}

func (r *reader) int16() int16   { return int16(r.fixed(2)) }
func (r *reader) int32() int32   { return int32(r.fixed(4)) }
func (r *reader) int64() int64   { return r.fixed(8) }
func (r *reader) string() string { return string(r.bytes(int(r.int16()))) }

func (r *reader) uvarint() uint64 {
	x, n := binary.Uvarint(r.data)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[n:]
	return x
}

func (r *reader) varint() int64 {
	x := r.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

// count bounds the length of a list by the bytes that are left.
func (r *reader) count(n int) int {
	if n > len(r.data) {
		r.fail()
		return 0
	}
	return max(n, 0)
}

func (r *reader) compactCount() int     { return r.count(int(r.uvarint()) - 1) }
func (r *reader) compactString() string { return string(r.bytes(r.compactCount())) }

func (r *reader) skipTags() {
	for range r.count(int(r.uvarint())) {
		r.uvarint()
		r.bytes(int(r.uvarint()))
	}
}
