package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const maxPayload = 1<<24 - 1

// ErrMalformed means that the server sent something that does not parse.
var ErrMalformed = errors.New("the server sent a malformed message")

// Send starts a command.
func (c *Conn) Send(command byte, arguments []byte) error {
	if len(arguments) >= maxPayload-1 {
		return fmt.Errorf("a command of %d bytes is too long", len(arguments))
	}
	_, err := c.stream.Write(append(append(binary.LittleEndian.AppendUint32(nil, uint32(1+len(arguments))), command), arguments...))
	return c.lost(err)
}

func (c *Conn) lost(err error) error {
	if err == nil {
		return nil
	}
	c.broken = true
	return fmt.Errorf("the connection to the source was lost: %w", err)
}

// Packet returns the next packet, which is not empty and is valid until the next call. One that is an error becomes that.
func (c *Conn) Packet() ([]byte, error) {
	packet, err := c.payload()
	switch {
	case err != nil:
		return nil, c.lost(err)
	case len(packet) == 0 || packet[0] == mysql.ERR_HEADER && len(packet) < 9:
		return nil, c.lost(ErrMalformed)
	case packet[0] == mysql.ERR_HEADER:
		return nil, &mysql.MyError{Code: binary.LittleEndian.Uint16(packet[1:]), State: string(packet[4:9]), Message: string(packet[9:])}
	}
	return packet, nil
}

func (c *Conn) payload() ([]byte, error) {
	if c.large = c.large[:0]; cap(c.large) > maxPayload {
		c.large = nil
	}
	for {
		header, err := c.reader.Peek(4)
		if err != nil {
			return nil, err
		}
		size, start := int(binary.LittleEndian.Uint32(header)&maxPayload), len(c.large)
		_, _ = c.reader.Discard(4) // what was peeked is there
		if start == 0 && size <= bufferBytes {
			packet, err := c.reader.Peek(size)
			_, _ = c.reader.Discard(len(packet))
			return packet, err
		}
		c.large = slices.Grow(c.large, size)[:start+size]
		if _, err := io.ReadFull(c.reader, c.large[start:]); err != nil || size < maxPayload {
			return c.large, err
		}
	}
}

// Cursor reads the protocol's little-endian fields. Past the end it gives zeros, and is Short.
type Cursor struct {
	Rest  []byte
	Short bool
}

// Bytes returns the next n bytes.
func (c *Cursor) Bytes(n int) []byte {
	if uint(n) > uint(len(c.Rest)) {
		c.Rest, c.Short = nil, true
		return nil
	}
	taken := c.Rest[:n:n]
	c.Rest = c.Rest[n:]
	return taken
}

// Uint returns an integer of n bytes.
func (c *Cursor) Uint(n int) uint64 { return Uint(c.Bytes(n)) }

// Packed returns a length-encoded integer.
func (c *Cursor) Packed() int {
	switch first := c.Uint(1); first {
	case 0xfc:
		return int(c.Uint(2))
	case 0xfd:
		return int(c.Uint(3))
	case 0xfe:
		return int(c.Uint(8))
	default:
		return int(first)
	}
}

// Uint reads up to eight bytes as a little-endian integer.
func Uint(field []byte) (x uint64) {
	for i, b := range field {
		x |= uint64(b) << (8 * i)
	}
	return x
}
