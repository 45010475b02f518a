package encoding

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

func zigzag(x int64) uint64 { return uint64(x<<1 ^ x>>63) }

func unzigzag(x uint64) int64 { return int64(x>>1) ^ -int64(x&1) }

// appendFloatDeltas writes the differences between the bits of neighbours, each in its own width. A series
// of floats jumps whenever it nears zero or crosses it, which would widen a whole frame of bit-packed ones.
func appendFloatDeltas(dst []byte, words []int64, budget int) ([]byte, bool) {
	n, sampled := len(words)-1, 0
	for i := range sampleValues {
		row := sampleRow(i, len(words))
		sampled += 1 + bits.Len64(zigzag(words[row]-words[row-1]))
	}
	if sampled*n/sampleValues > 8*budget {
		return dst, false
	}
	widths, buffer := newSymbols(), newBuffer()
	defer widths.release()
	defer releaseBuffer(buffer)
	packed := bitWriter{out: *buffer}
	for i, word := range words[1:] {
		delta := zigzag(word - words[i])
		width := uint(bits.Len64(delta))
		if widths.bytes[i] = byte(width); width > 1 {
			packed.write(delta&^(1<<(width-1)), width-1) // the width implies the top bit
		}
	}
	*buffer = packed.finish()
	dst, ok := widths.append(binary.AppendVarint(append(dst, intsFloatDelta), words[0]), n)
	return AppendBytes(dst, *buffer), ok
}

func (r *Reader) floatDeltas(dst []int64) {
	scratch, buffer := newSymbols(), newBuffer()
	defer scratch.release()
	defer releaseBuffer(buffer)
	sum, widths, stored := r.Varint(), scratch.read(r, len(dst)-1), r.Bytes()
	const overrun = 9 // a value may start in the last bit of a byte, and take 63
	*buffer = append(slices.Grow(*buffer, len(stored)+overrun), stored...)
	packed, bit := (*buffer)[:len(stored)+overrun], uint(0)
	dst[0] = sum
	for i, width := range widths {
		if width > 0 {
			low := uint(width - 1)
			if low > 63 || bit+low > 8*uint(len(stored)) {
				r.Fail("a difference between floats is malformed")
				return
			}
			at := packed[bit/8:][:overrun]
			x := binary.LittleEndian.Uint64(at)>>(bit%8) | uint64(at[8])<<1<<(63-bit%8)
			sum, bit = sum+unzigzag(x&(1<<low-1)|1<<low), bit+low
		}
		dst[i+1] = sum
	}
}

// bitWriter packs numbers of any widths, least significant bit first.
type bitWriter struct {
	out     []byte
	pending uint64
	filled  uint
}

// write adds a number of 1 to 63 bits.
func (w *bitWriter) write(x uint64, width uint) {
	w.pending |= x << w.filled
	if w.filled += width; w.filled >= 64 {
		w.out, w.filled = binary.LittleEndian.AppendUint64(w.out, w.pending), w.filled-64
		w.pending = x >> (width - w.filled)
	}
}

func (w *bitWriter) finish() []byte {
	return binary.LittleEndian.AppendUint64(w.out, w.pending)[:len(w.out)+int(w.filled+7)/8]
}
