package encoding

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"pilaster/internal/kernel"
	"pilaster/internal/vector"
)

// Text is cut into words, each with the spaces and punctuation after it, and stored as their ranks
// by frequency. Beside zstd alone, that is smaller and faster in both directions.
const (
	maxWordBytes = 15
	// A rank below shortRanks takes one byte, and any other takes two.
	shortRanks = 192
	maxWords   = shortRanks + (256-shortRanks)*256
	// minWordedBytes is the least text that repays a vocabulary.
	minWordedBytes = 32 << 10

	wordTableBits = 16
)

// word is up to maxWordBytes, padded with zeros, and in its last byte their number.
type word struct{ low, high uint64 }

func (w word) len() int { return int(w.high >> 56) }

func (w word) put(dst []byte) {
	binary.LittleEndian.PutUint64(dst[8:], w.high)
	binary.LittleEndian.PutUint64(dst, w.low)
}

var wordMasks = func() (masks [maxWordBytes + 1]word) {
	for n := range masks {
		masks[n] = word{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// wordAt returns the first n bytes of text, which has at least 16.
func wordAt(text *[16]byte, n int) word {
	mask := wordMasks[n&maxWordBytes]
	return word{binary.LittleEndian.Uint64(text[:]) & mask.low, binary.LittleEndian.Uint64(text[8:])&mask.high | uint64(n)<<56}
}

// vocabulary numbers the words of some text in order of appearance.
type vocabulary struct {
	slots  [1 << wordTableBits]uint16 // 1 + a word's number, or 0 if free
	words  [1 + maxWords]word         // from 1 on
	len    int
	tokens []uint16 // the text, as 1 + the number of each word
}

var vocabularies = sync.Pool{New: func() any { return new(vocabulary) }}

// wordEnds marks the last byte of each word of text.
func wordEnds(ends []uint64, text []byte) {
	var signs [MaxValues / 64]uint64
	bytes := kernel.PackedOf(text, 0, 1)
	kernel.FillMask(ends, len(text))
	copy(signs[:], ends)
	bytes.KeepRange(ends, 0, '/')
	bytes.KeepRange(signs[:], ':', '@')
	var following uint64
	for i := len(ends) - 1; i >= 0; i-- {
		separators := ends[i] | signs[i]
		ends[i], following = separators&^(separators>>1|following<<63), separators
	}
}

// read takes in the strings, unless too few of their words recur.
func (v *vocabulary) read(spans []int64, heap []byte) bool {
	selection := selections.Get().(*[MaxValues]int32)
	defer selections.Put(selection)
	clear(v.slots[:])
	v.len, v.tokens = 0, v.tokens[:0]
	var mask [MaxValues / 64]uint64
	for from, start := 0, 0; from < len(heap); from += MaxValues {
		to := min(from+MaxValues, len(heap))
		ends := mask[:kernel.MaskWords(to-from)]
		wordEnds(ends, heap[from:to])
		for ; len(spans) > 0; spans = spans[1:] {
			offset, length := vector.SpanBounds(spans[0])
			if last := offset + length - 1 - from; last >= to-from {
				break
			} else if length > 0 {
				ends[last/64] |= 1 << (last % 64)
			}
		}
		if start = v.addWords(heap, start, kernel.SelectMask(selection[:], ends, int32(from+1))); start < 0 || v.len > 1024+len(v.tokens)/4 {
			return false
		}
	}
	return true
}

// addWords takes the words from start on, given their ends. It returns the last of those, or -1 if it has no room.
func (v *vocabulary) addWords(heap []byte, start int, ends []int32) int {
	tokens := v.tokens
	for _, end := range ends {
		for start < int(end) {
			n := min(int(end)-start, maxWordBytes)
			var w word
			if start+16 <= len(heap) {
				w = wordAt((*[16]byte)(heap[start:]), n)
			} else {
				var padded [16]byte
				copy(padded[:], heap[start:])
				w = wordAt(&padded, n)
			}
			high, low := bits.Mul64(w.low^0x9e3779b97f4a7c15, w.high^0xd6e8feb86659fd93)
			at := uint16(high ^ low ^ low>>32)
			token := v.slots[at]
			if v.words[token] != w {
				if token = v.probe(w, at); token == 0 {
					return -1
				}
			}
			tokens, start = append(tokens, token), start+n
		}
	}
	v.tokens = tokens
	return start
}

// probe finds or adds a word, from a position on. It returns 0 if there is no room.
func (v *vocabulary) probe(w word, at uint16) uint16 {
	for range maxProbes {
		if v.slots[at] == 0 && v.len < maxWords {
			v.len++
			v.slots[at], v.words[v.len] = uint16(v.len), w
		}
		if token := v.slots[at]; token == 0 || v.words[token] == w {
			return token
		}
		at++
	}
	return 0
}

// byFrequency returns the tokens, the commonest first.
func (v *vocabulary) byFrequency() []uint16 {
	counts := make([]int32, 1+v.len)
	for _, token := range v.tokens {
		counts[token]++
	}
	// Rare words stay in order of appearance, which costs no sorting and makes their ranks predictable.
	const rare = 3
	var common []int64
	var others []uint16
	for token := 1; token <= v.len; token++ {
		if counts[token] > rare {
			common = append(common, -int64(counts[token])<<16|int64(token))
		} else {
			others = append(others, uint16(token))
		}
	}
	slices.Sort(common)
	tokens := make([]uint16, len(common), v.len)
	for i, entry := range common {
		tokens[i] = uint16(entry)
	}
	return append(tokens, others...)
}

func (v *vocabulary) append(dst []byte) []byte {
	ranks, spelled := make([]uint16, 1+v.len), make([]byte, 0, 16*v.len+16)
	for rank, token := range v.byFrequency() {
		if ranks[token] = uint16(rank) << 8; rank >= shortRanks {
			ranks[token] = uint16(shortRanks<<8 + rank - shortRanks)
		}
		w, at := v.words[token], len(spelled)+1
		w.put(spelled[at : at+16])
		spelled = append(spelled, byte(w.len()))[:at+w.len()]
	}
	buffer := newBuffer()
	defer releaseBuffer(buffer)
	*buffer = vector.Resize(*buffer, 2*len(v.tokens))
	firsts, seconds, long := (*buffer)[:len(v.tokens)], (*buffer)[len(v.tokens):], 0
	for i, token := range v.tokens {
		rank := ranks[token]
		firsts[i], seconds[long] = byte(rank>>8), byte(rank)
		long += int(rank>>8+256-shortRanks) >> 8
	}
	for _, stream := range [][]byte{spelled, firsts, seconds[:long]} {
		dst = AppendCompressed(AppendCount(dst, len(stream)), stream)
	}
	return dst
}

// appendWords appends the bytes of strings that lie end to end in heap, if they are like text.
func appendWords(dst []byte, spans []int64, heap []byte) ([]byte, bool) {
	v := vocabularies.Get().(*vocabulary)
	defer vocabularies.Put(v)
	if !v.read(spans, heap) {
		return dst, false
	}
	return v.append(dst), true
}

// words returns, in new memory, the size bytes that appendWords wrote.
func (r *Reader) words(size int) []byte {
	var streams [3][]byte
	for i := range streams {
		buffer := newBuffer()
		defer releaseBuffer(buffer)
		*buffer = r.appendCompressed(*buffer, r.Count(2*size))
		streams[i] = *buffer
	}
	spelled, firsts, seconds := streams[0], streams[1], streams[2]
	seconds = append(seconds, 0) // read in vain after the last
	if size > maxWordBytes*len(firsts) {
		r.Fail("%d words cannot take %d bytes", len(firsts), size)
		return nil
	}
	v := vocabularies.Get().(*vocabulary)
	defer vocabularies.Put(v)
	words := v.words[1:1]
	for len(spelled) > 0 {
		n := int(spelled[0])
		if n > maxWordBytes || n >= len(spelled) || len(words) == maxWords {
			r.Fail("the vocabulary is malformed")
			return nil
		}
		var padded [16]byte
		copy(padded[:], spelled[1:])
		words, spelled = append(words, wordAt(&padded, n)), spelled[1+n:]
	}
	heap, at, long := make([]byte, size+16), 0, 0
	for _, first := range firsts {
		rank, isLong := int(first), (int(first)+256-shortRanks)>>8
		if long >= len(seconds) || at > size {
			break
		}
		rank += -isLong & ((rank-shortRanks)*255 + int(seconds[long]))
		if rank >= len(words) {
			break
		}
		words[rank].put(heap[at : at+16])
		at, long = at+words[rank].len(), long+isLong
	}
	if at != size {
		r.Fail("the words do not make up %d bytes", size)
		return nil
	}
	return heap[:size]
}
