package encoding

import (
	"sync"

	"github.com/klauspost/compress/huff0"
)

// symbols is working space for a byte a value, which is stored in a Huffman code.
type symbols struct {
	bytes          [MaxValues]byte
	writer, reader huff0.Scratch
}

var symbolPool = sync.Pool{New: func() any { return new(symbols) }}

func newSymbols() *symbols { return symbolPool.Get().(*symbols) }

func (s *symbols) release() { symbolPool.Put(s) }

// append writes the first n bytes, unless they are all alike or no code shortens them.
func (s *symbols) append(dst []byte, n int) ([]byte, bool) {
	s.writer.Reuse = huff0.ReusePolicyNone
	coded, _, err := huff0.Compress4X(s.bytes[:n], &s.writer)
	return AppendBytes(dst, coded), err == nil
}

// read returns the n bytes that append wrote, or none.
func (s *symbols) read(r *Reader, n int) (decoded []byte) {
	table, coded, err := huff0.ReadTable(r.Bytes(), &s.reader)
	if err == nil {
		decoded, err = table.Decoder().Decompress4X(s.bytes[:0:n], coded)
	}
	if err != nil || len(decoded) != n {
		r.Fail("a Huffman code is malformed")
		return nil
	}
	return decoded
}
