package hashtable

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"

	"pilaster/internal/memory"
	"pilaster/internal/vector"
)

// interner numbers distinct byte strings from 0. The zero interner is empty.
type interner struct {
	heap   []byte
	spans  []int64
	hashes []uint32 // the high half of each string's hash
	slots  []uint64 // that half, over 1 + the string's number
	shift  uint
}

func (in *interner) len() int { return len(in.spans) }

func (in *interner) size() int64 {
	return int64(cap(in.heap) + 8*cap(in.spans) + 4*cap(in.hashes) + 8*len(in.slots))
}

// cachedSlots is the size up to which an interner is not read ahead.
const cachedSlots = 1 << 13

// codeAll codes every row of v. Hashing them all first lets the look-ups overlap.
func (in *interner) codeAll(dst []int64, v *vector.Vector, insert bool) {
	heap, spans := v.Heap, v.Words[:len(dst)]
	for i, span := range spans {
		offset, length := vector.SpanBounds(span)
		dst[i] = int64(xxh3.Hash(heap[offset:offset+length]) >> 32)
	}
	for i, span := range spans {
		if i%prefetchRows == 0 && len(in.slots) > cachedSlots {
			in.prefetch(dst[i:min(i+prefetchRows, len(dst))])
		}
		if offset, length := vector.SpanBounds(span); v.IsNull(i) {
			dst[i] = 0
		} else {
			dst[i] = in.codeHashed(heap[offset:offset+length], uint32(dst[i]), insert)
		}
	}
}

// prefetch brings into the cache the slots of some hashes, then the spans of the strings in
// those, then both ends of the strings. Each step's misses overlap.
func (in *interner) prefetch(hashes []int64) {
	var found [prefetchRows]int64
	slots, shift := in.slots, in.shift&31
	for i, hash := range hashes {
		at := int(uint32(hash) >> shift)
		slot, next := slots[at], slots[(at+1)&(len(slots)-1)]
		isNext := -uint64(boolBit(int64(next>>32) == hash))
		found[i] = int64(slot&-uint64(boolBit(int64(slot>>32) == hash))&^isNext | next&isNext)
	}
	for i, slot := range found[:len(hashes)] {
		found[i] = in.spans[max(uint32(slot), 1)-1]
	}
	var sum uint64
	for _, span := range found[:len(hashes)] {
		if offset, length := vector.SpanBounds(span); length > 0 {
			sum += uint64(in.heap[offset] + in.heap[offset+length-1])
		}
	}
	keep(sum)
}

// code returns the string's number, or absent if it has none and is not to be inserted.
func (in *interner) code(value []byte, insert bool) int64 {
	return in.codeHashed(value, uint32(xxh3.Hash(value)>>32), insert)
}

func (in *interner) codeHashed(value []byte, hash uint32, insert bool) int64 {
	if insert && 2*len(in.spans) >= len(in.slots) {
		in.grow()
	}
	if len(in.slots) == 0 {
		return absent
	}
	at, last := int(hash>>in.shift), len(in.slots)-1
	for ; in.slots[at] != 0; at = (at + 1) & last {
		if slot := in.slots[at]; uint32(slot>>32) == hash {
			offset, length := vector.SpanBounds(in.spans[uint32(slot)-1])
			if bytes.Equal(in.heap[offset:offset+length], value) {
				return int64(uint32(slot) - 1)
			}
		}
	}
	if !insert {
		return absent
	}
	start := len(in.heap)
	in.heap = vector.Extend(in.heap, start+len(value))
	copy(in.heap[start:], value)
	in.spans, in.hashes = append(in.spans, vector.Span(start, len(value))), append(in.hashes, hash)
	in.slots[at] = uint64(hash)<<32 | uint64(len(in.spans))
	return int64(len(in.spans) - 1)
}

func (in *interner) grow() {
	old := in.slots
	size := max(2*len(old), 64)
	in.slots = memory.Make[uint64](size, size)
	in.shift = 32 - uint(bits.TrailingZeros(uint(len(in.slots))))
	last := len(in.slots) - 1
	for _, slot := range old {
		if slot != 0 {
			at := int(slot >> 32 >> in.shift)
			for in.slots[at] != 0 {
				at = (at + 1) & last
			}
			in.slots[at] = slot
		}
	}
	room := len(in.slots) / 2
	in.spans = append(memory.Make[int64](0, room), in.spans...)
	in.hashes = append(memory.Make[uint32](0, room), in.hashes...)
}
