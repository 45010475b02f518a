package hashtable

import (
	"bytes"
	"math/bits"
	"runtime"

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

// codeAll codes every row of v. Hashing them all first lets the look-ups overlap.
func (in *interner) codeAll(dst []int64, v *vector.Vector, insert bool) {
	for i := range dst {
		dst[i] = int64(xxh3.Hash(v.Bytes(i)) >> 32)
	}
	for i, hash := range dst {
		if i%prefetchRows == 0 && len(in.slots) > cachedEntries {
			in.prefetch(dst[i:min(i+prefetchRows, len(dst))])
		}
		if v.IsNull(i) {
			dst[i] = 0
		} else {
			dst[i] = in.codeHashed(v.Bytes(i), uint32(hash), insert)
		}
	}
}

// prefetch brings the slots of some hashes into the cache, and then the strings in those.
func (in *interner) prefetch(hashes []int64) {
	var sum uint64
	for _, hash := range hashes {
		sum += in.slots[uint32(hash)>>in.shift]
	}
	for _, hash := range hashes {
		if slot := in.slots[uint32(hash)>>in.shift]; int64(slot>>32) == hash && slot != 0 {
			if offset, length := vector.SpanBounds(in.spans[uint32(slot)-1]); length > 0 {
				sum += uint64(in.heap[offset])
			}
		}
	}
	runtime.KeepAlive(sum)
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
