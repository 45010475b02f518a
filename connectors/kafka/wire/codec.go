package wire

import (
	"encoding/binary"
	"errors"

	"github.com/segmentio/kafka-go/protocol"

	"pilaster/internal/unpack"
)

var errMalformed = errors.New("the broker's answer is malformed")

// request is a message with room for its length.
type request []byte

func newRequest(key protocol.ApiKey, version int16) request {
	return append(request{}.int32(0).int16(int16(key)).int16(version).int32(0).int16(int16(len(clientID))), clientID...)
}

func (r request) int16(x int16) request          { return binary.BigEndian.AppendUint16(r, uint16(x)) }
func (r request) int32(x int32) request          { return binary.BigEndian.AppendUint32(r, uint32(x)) }
func (r request) int64(x int64) request          { return binary.BigEndian.AppendUint64(r, uint64(x)) }
func (r request) compactCount(n int) request     { return binary.AppendUvarint(r, uint64(n+1)) }
func (r request) compactString(s string) request { return append(r.compactCount(len(s)), s...) }
func (r request) noTags() request                { return append(r, 0) }

// reader reads the forms of Kafka's protocol.
type reader struct{ unpack.Reader }

func newReader(data []byte) *reader { return &reader{*unpack.NewReader(data)} }

func (r *reader) failed() bool { return r.Err() != nil }

func (r *reader) err() error {
	if r.failed() {
		return errMalformed
	}
	return nil
}

// bytes returns nil for a negative length, which stands for null.
func (r *reader) bytes(n int) []byte {
	if n < 0 {
		return nil
	}
	taken := r.Take(n)
	return taken[:len(taken):len(taken)]
}

func (r *reader) fixed(size int) (x int64) {
	for _, c := range r.Take(size) {
		x = x<<8 | int64(c)
	}
	return x
}

func (r *reader) int16() int16 { return int16(r.fixed(2)) }
func (r *reader) int32() int32 { return int32(r.fixed(4)) }
func (r *reader) int64() int64 { return r.fixed(8) }

// count bounds the length of a list by the bytes that are left.
func (r *reader) count(n int) int {
	if n > r.Len() {
		r.Fail("a list is longer than its message")
		return 0
	}
	return max(n, 0)
}

func (r *reader) compactCount() int     { return r.count(int(r.Uvarint()) - 1) }
func (r *reader) compactString() string { return string(r.bytes(r.compactCount())) }

// tags reads the optional fields that end a structure, and returns the one with the given tag, or nil.
func (r *reader) tags(wanted uint64) (found []byte) {
	for range r.Count(r.Len()) {
		if tag, value := r.Uvarint(), r.Bytes(); tag == wanted {
			found = value
		}
	}
	return found
}

func (r *reader) skipTags() { r.tags(0) }
