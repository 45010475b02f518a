package encoding

import "pilaster/internal/vector"

// The schemes of a string sequence.
const (
	stringsJoined byte = iota
)

const (
	// maxStringBytes is the length of the longest string, which is Postgres's limit too.
	maxStringBytes = 1<<30 - 1
	// MaxHeapBytes bounds the total length of the strings of one sequence.
	MaxHeapBytes = 1<<31 - 1
)

// AppendStrings appends strings that lie end to end in heap, and fill it.
func AppendStrings(dst []byte, spans []int64, heap []byte) []byte {
	scratch := NewScratch()
	defer scratch.Release()
	lengths := scratch[:len(spans)]
	for i, span := range spans {
		_, length := vector.SpanBounds(span)
		lengths[i] = int64(length)
	}
	return AppendCompressed(AppendInts(append(dst, stringsJoined), lengths), heap)
}

// Strings reads what AppendStrings wrote. It fills spans and returns a new heap, in which
// the strings lie end to end.
func (r *Reader) Strings(spans []int64) (heap []byte) {
	if scheme := r.Byte(); scheme != stringsJoined {
		r.Fail("string scheme %d is unknown", scheme)
		return nil
	}
	r.Codes(spans, maxStringBytes+1)
	var size int64
	for i, length := range spans {
		spans[i] = vector.Span(int(size), int(length))
		size += length
	}
	if size > MaxHeapBytes {
		r.Fail("the strings take %d bytes", size)
		return nil
	}
	return r.Compressed(int(size))
}
