package kernel

// Punctuation has a mask for each kind of JSON's marks, with a bit for each of 64 bytes.
type Punctuation [5]uint64

// The kinds. Brackets and braces count alike.
const (
	Quotes = iota
	Backslashes
	Commas
	Openers
	Closers
)

// Find marks the first 64 bytes of text. It may read the room that text has left, and the bits past
// text's end mean nothing. Without SIMD it reports false, as a caller's own loop is then quicker.
func (p *Punctuation) Find(text []byte) bool {
	if cap(text) >= 64 {
		return punctuateSIMD((*[5]uint64)(p), (*[64]byte)(text[:64])) > 0
	}
	var padded [64]byte
	copy(padded[:], text)
	return punctuateSIMD((*[5]uint64)(p), &padded) > 0
}
