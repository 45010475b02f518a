package encoding

import (
	"slices"

	"pilaster/internal/vector"
)

// The schemes of a string sequence.
const (
	stringsJoined byte = iota
	stringsPaged
	stringsWorded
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

func appendLengths(dst []byte, scheme byte, spans []int64) []byte {
	scratch := NewScratch()
	defer scratch.Release()
	lengths := scratch[:len(spans)]
	for i, span := range spans {
		_, length := vector.SpanBounds(span)
		lengths[i] = int64(length)
	}
	return AppendInts(append(dst, scheme), lengths)
}

// AppendText is AppendStrings for strings that will be kept long, and may be made of words.
func AppendText(dst []byte, spans []int64, heap []byte) []byte {
	if len(heap) >= minWordedBytes && !Paged(len(spans), len(heap)) {
		if encoded, ok := appendWords(appendLengths(dst, stringsWorded, spans), spans, heap); ok {
			return encoded
		}
	}
	return AppendStrings(dst, spans, heap)
}

// AppendStrings appends strings that lie end to end in heap, and fill it.
func AppendStrings(dst []byte, spans []int64, heap []byte) []byte {
	if !Paged(len(spans), len(heap)) {
		return AppendCompressed(appendLengths(dst, stringsJoined, spans), heap)
	}
	dst = appendLengths(dst, stringsPaged, spans)
	var stored []byte
	for page := range slices.Chunk(heap, PageBytes) {
		stored = AppendCompressed(stored[:0], page)
		dst = AppendBytes(dst, stored)
	}
	return dst
}

// Strings reads what AppendStrings or AppendText wrote. It fills spans and returns a new heap, in which
// the strings lie end to end.
func (r *Reader) Strings(spans []int64) (heap []byte) {
	size, scheme := r.stringSpans(spans)
	switch scheme {
	case stringsJoined:
		return r.Compressed(size)
	case stringsWorded:
		return r.words(size)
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
	size, scheme := r.stringSpans(spans)
	return size, scheme == stringsPaged
}

func (r *Reader) stringSpans(spans []int64) (size int, scheme byte) {
	if scheme = r.Byte(); scheme > stringsWorded {
		r.Fail("string scheme %d is unknown", scheme)
		return 0, stringsJoined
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
		return 0, stringsJoined
	}
	return int(total), scheme
}
