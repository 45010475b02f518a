package decode

import "bytes"

// cursor reads a message. Past the end it gives zeros and turns short, so that a caller
// checks once, after all its reads.
type cursor struct {
	data  []byte
	short bool
}

var zeros [8]byte

func (c *cursor) take(n int) []byte {
	if uint(n) > uint(len(c.data)) {
		c.data, c.short = nil, true
		return zeros[:]
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) uint8() uint8   { return c.take(1)[0] }
func (c *cursor) uint16() uint16 { return bigEndian.Uint16(c.take(2)) }
func (c *cursor) uint32() uint32 { return bigEndian.Uint32(c.take(4)) }
func (c *cursor) uint64() uint64 { return bigEndian.Uint64(c.take(8)) }

// name reads a string that ends in a zero byte.
func (c *cursor) name() []byte {
	name := c.take(bytes.IndexByte(c.data, 0))
	c.take(1)
	return name
}

// done reports whether the reads took exactly the message.
func (c *cursor) done() bool { return !c.short && len(c.data) == 0 }
