package hashtable

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"pilaster/internal/kernel"
	"pilaster/internal/memory"
	"pilaster/internal/vector"
)

// interner numbers distinct byte strings from 0. The zero interner is empty.
//
// A string follows its number and its length in the heap, so that finding it misses the
// cache twice: for its slot, and for the string.
type interner struct {
	heap   []byte
	spans  []int64
	hashes []uint32 // the high half of each string's hash
	slots  []uint64 // that half, over the string's offset in units of alignment
	shift  uint
}

const (
	headerBytes = 8
	alignment   = 4
)

func (in *interner) len() int { return len(in.spans) }

func (in *interner) size() int64 {
	return int64(cap(in.heap) + 8*cap(in.spans) + 4*cap(in.hashes) + 8*len(in.slots))
}

func hashOf(value []byte) uint32 { return uint32(xxh3.Hash(value) >> 32) }

// codeAll codes every row of v, in steps of some rows. While one step's strings are compared,
// the next one's are on their way from memory, and so are the slots of the one after.
func (in *interner) codeAll(dst []int64, v *vector.Vector, insert bool) {
	var offsets [2][stepRows]int64
	step := func(n int) (from, to int) { return min(n*stepRows, len(dst)), min((n+1)*stepRows, len(dst)) }
	for n := -2; n*stepRows < len(dst); n++ {
		from, to := step(n + 2)
		in.hash(dst[from:to], v.Words[from:to], v.Heap)
		if n >= -1 {
			from, to = step(n + 1)
			in.locate(offsets[(n+1)&1][:to-from], dst[from:to], v.Words[from:to])
		}
		if n >= 0 {
			from, to = step(n)
			in.confirm(dst[from:to], offsets[n&1][:to-from], v, from, insert)
		}
	}
}

func (in *interner) hash(hashes, spans []int64, heap []byte) {
	var positions [stepRows]int64
	for i, span := range spans {
		offset, length := vector.SpanBounds(span)
		hashes[i] = int64(hashOf(heap[offset : offset+length]))
		positions[i%stepRows] = hashes[i] >> (in.shift & 63)
	}
	if len(in.slots) > cachedSlots {
		kernel.Prefetch(in.slots, positions[:len(spans)])
	}
}

// locate sets the offset of the first string with each hash, or 0 if there is none.
func (in *interner) locate(offsets, hashes, spans []int64) {
	slots, last := in.slots, len(in.slots)-1
	if last < 0 {
		return
	}
	for i, hash := range hashes {
		at := int(hash >> (in.shift & 63))
		for slots[at] != 0 && int64(slots[at]>>32) != hash {
			at = (at + 1) & last
		}
		offsets[i] = int64(uint32(slots[at])) * alignment
	}
	if last < cachedSlots {
		return
	}
	var ends [2 * stepRows]int64
	for i, offset := range offsets {
		_, length := vector.SpanBounds(spans[i])
		ends[2*i], ends[2*i+1] = offset-headerBytes, offset+int64(length)-1
	}
	kernel.Prefetch(in.heap, ends[:2*len(offsets)])
}

// confirm turns the hashes of the rows from first on into their codes.
func (in *interner) confirm(hashes, offsets []int64, v *vector.Vector, first int, insert bool) {
	for i, hash := range hashes {
		offset, length := vector.SpanBounds(v.Words[first+i])
		value, code := v.Heap[offset:offset+length], int64(absent)
		if v.IsNull(first + i) {
			code = 0
		} else if offsets[i] != 0 {
			code = in.codeAt(int(offsets[i]), value)
		}
		if code == absent {
			code = in.codeHashed(value, uint32(hash), insert)
		}
		hashes[i] = code
	}
}

// codeAt returns the number of the string at an offset, if it is value.
func (in *interner) codeAt(offset int, value []byte) int64 {
	header := binary.LittleEndian.Uint64(in.heap[offset-headerBytes:])
	if int(header>>32) != len(value) || !bytes.Equal(in.heap[offset:offset+len(value)], value) {
		return absent
	}
	return int64(uint32(header))
}

// code returns the string's number, or absent if it has none and is not to be inserted.
func (in *interner) code(value []byte, insert bool) int64 {
	return in.codeHashed(value, hashOf(value), insert)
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
			if code := in.codeAt(int(uint32(slot))*alignment, value); code != absent {
				return code
			}
		}
	}
	if !insert {
		return absent
	}
	code, start := len(in.spans), (len(in.heap)+alignment-1)&^(alignment-1)+headerBytes
	in.heap = vector.Extend(in.heap, start+len(value))
	binary.LittleEndian.PutUint64(in.heap[start-headerBytes:], uint64(len(value))<<32|uint64(code))
	copy(in.heap[start:], value)
	in.spans, in.hashes = append(in.spans, vector.Span(start, len(value))), append(in.hashes, hash)
	in.slots[at] = uint64(hash)<<32 | uint64(start/alignment)
	return int64(code)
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
