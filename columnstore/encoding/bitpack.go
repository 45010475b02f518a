package encoding

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"pilaster/internal/kernel"
)

// frameValues is how many values share a base and a bit width. Short frames follow
// drifting values and confine the cost of an outlier.
const frameValues = 512

// bitWidth returns the bits that a value in lo..hi takes. Widths over 56 are rounded up,
// so that any value can be read with one 8-byte load.
func bitWidth(lo, hi int64) int {
	if width := bits.Len64(uint64(hi - lo)); width <= 56 {
		return width
	}
	return 64
}

// packedBits estimates the size of what appendFrames would write.
func packedBits(values []int64) (size int) {
	for frame := range slices.Chunk(values, frameValues) {
		size += 32 + len(frame)*bitWidth(kernel.MinMax(frame))
	}
	return size
}

func appendFrames(dst []byte, values []int64) []byte {
	for frame := range slices.Chunk(values, frameValues) {
		lo, hi := kernel.MinMax(frame)
		width := bitWidth(lo, hi)
		dst = binary.AppendVarint(append(dst, byte(width)), lo)
		if width > 0 {
			dst = appendBits(dst, frame, lo, uint(width))
		}
	}
	return dst
}

func appendBits(dst []byte, values []int64, base int64, width uint) []byte {
	start, size := len(dst), (len(values)*int(width)+7)/8
	dst = slices.Grow(dst, size+8)
	out := dst[start : start+size+8]
	var pending uint64
	var filled, at uint
	for _, x := range values {
		offset := uint64(x - base)
		pending |= offset << (filled & 63)
		if filled += width; filled >= 64 {
			binary.LittleEndian.PutUint64(out[at:], pending)
			at, filled = at+8, filled-64
			pending = offset >> 1 >> ((width - filled - 1) & 63)
		}
	}
	binary.LittleEndian.PutUint64(out[at:], pending)
	return dst[:start+size]
}

func (r *Reader) frames(dst []int64) {
	var padded [8*frameValues + 8]byte
	for frame := range slices.Chunk(dst, frameValues) {
		width, base := uint(r.Byte()), r.Varint()
		if width > 56 && width != 64 {
			r.Fail("a frame has a width of %d bits", width)
			return
		}
		copy(padded[:], r.Take((len(frame)*int(width)+7)/8))
		keep, bit := uint64(1)<<width-1, uint(0)
		for i := range frame {
			at := bit / 8 % (8 * frameValues)
			frame[i] = base + int64(binary.LittleEndian.Uint64(padded[at:at+8])>>(bit%8)&keep)
			bit += width
		}
	}
}
