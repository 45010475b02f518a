package encoding

import (
	"slices"

	"pilaster/internal/vector"
)

// The schemes of a string sequence.
const (
	stringsJoined byte = iota
	stringsPaged
)

const (
	// maxStringBytes is the length of the longest string, which is Postgres's limit too.
	maxStringBytes = 1<<30 - 1
	// MaxHeapBytes bounds the total length of the strings of one sequence.
	MaxHeapBytes = 1<<31 - 1

	// PageBytes is how much of a sequence of long strings is compressed at a time.
	PageBytes = 64 << 10
	// Shorter strings than these, on average, are never fetched one by one.
	longStringBytes = 256
)

// Paged reports whether a sequence of so many strings and bytes is stored in pages.
func Paged(strings, bytes int) bool { return bytes > 4*PageBytes && bytes/strings >= longStringBytes }

// AppendStrings appends strings that lie end to end in heap, and fill it.
func AppendStrings(dst []byte, spans []int64, heap []byte) []byte {
	scratch := NewScratch()
	defer scratch.Release()
	lengths := scratch[:len(spans)]
	for i, span := range spans {
		_, length := vector.SpanBounds(span)
		lengths[i] = int64(length)
	}
	if !Paged(len(spans), len(heap)) {
		return AppendCompressed(AppendInts(append(dst, stringsJoined), lengths), heap)
	}
	dst = AppendInts(append(dst, stringsPaged), lengths)
	var stored []byte
	for page := range slices.Chunk(heap, PageBytes) {
		stored = AppendCompressed(stored[:0], page)
		dst = AppendBytes(dst, stored)
	}
	return dst
}

// Strings reads what AppendStrings wrote. It fills spans and returns a new heap, in which
// the strings lie end to end.
func (r *Reader) Strings(spans []int64) (heap []byte) {
	size, paged := r.StringSpans(spans)
	if !paged {
		return r.Compressed(size)
	}
	if size/maxZstdRatio > r.Len() {
		r.Fail("%d bytes cannot hold strings of %d", r.Len(), size)
		return nil
	}
	heap = make([]byte, 0, size+zstdSlack)
	for len(heap) < size && r.Err() == nil {
		page := NewReader(r.Bytes())
		heap = page.appendCompressed(heap, min(PageBytes, size-len(heap)))
		if err := page.Finish(); err != nil {
			r.Fail("in a page, %w", err)
		}
	}
	return heap
}

// StringSpans reads the start of what AppendStrings wrote, and returns the strings' total size.
// If they are paged, Bytes then gives each page, for Compressed to read.
func (r *Reader) StringSpans(spans []int64) (size int, paged bool) {
	scheme := r.Byte()
	if scheme > stringsPaged {
		r.Fail("string scheme %d is unknown", scheme)
		return 0, false
	}
	r.Codes(spans, maxStringBytes+1)
	var total int64
	for i, length := range spans {
		spans[i] = vector.Span(int(total), int(length))
		total += length
	}
	if total > MaxHeapBytes {
		r.Fail("the strings take %d bytes", total)
	}
	if r.Err() != nil {
		return 0, false
	}
	return int(total), scheme == stringsPaged
}
