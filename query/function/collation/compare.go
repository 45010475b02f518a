package collation

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"unicode/utf8"

	"pilaster/internal/types"
)

// Comparer compares pairs of texts. Most are told apart by their first letters, without keys. It serves one goroutine.
type Comparer struct {
	letters [utf8.RuneSelf]uint32 // the first-level weight of each ASCII character, or 0 if it has none
	keyer   Keyer
	keys    [2][]byte
}

// NewComparer returns a Comparer for c, or nil if c orders by bytes.
func NewComparer(c types.Collation) (*Comparer, error) {
	newKeyer, err := Order(c)
	if newKeyer == nil {
		return nil, err
	}
	comparer, isICU := &Comparer{keyer: newKeyer()}, parse(c).provider == "icu"
	for char := 1; char < utf8.RuneSelf; char++ {
		if isICU {
			comparer.letters[char] = loadICU().elements[loadICU().entry(rune(char)).start].letter
		} else if weight := loadGlibc().ascii[char].weights[0]; weight != "" {
			comparer.letters[char] = uint32(binary.BigEndian.Uint16([]byte(weight)))
		}
	}
	return comparer, nil
}

// firstLetter returns the first weight and what follows it, or 0 if it cannot tell.
func (c *Comparer) firstLetter(text []byte) (uint32, []byte) {
	for ; len(text) > 0 && text[0]|text[min(1, len(text)-1)] < utf8.RuneSelf; text = text[1:] {
		if weight := c.letters[text[0]]; weight != 0 {
			return weight, text[1:]
		}
	}
	if len(text) == 0 {
		return 1, nil // the end, which is below every letter
	}
	return 0, nil
}

// Compare returns -1, 0 or 1.
func (c *Comparer) Compare(a, b []byte) (_ int, err error) {
	if bytes.Equal(a, b) {
		return 0, nil
	}
	for x, y := a, b; len(x)+len(y) > 0; {
		var left, right uint32
		left, x = c.firstLetter(x)
		if right, y = c.firstLetter(y); left == 0 || right == 0 {
			break
		}
		if left != right {
			return cmp.Compare(left, right), nil
		}
	}
	if c.keys[0], err = c.keyer(c.keys[0][:0], a); err == nil {
		c.keys[1], err = c.keyer(c.keys[1][:0], b)
	}
	return bytes.Compare(c.keys[0], c.keys[1]), err
}
