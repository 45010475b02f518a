package collation

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"sync"
	"unicode"
	"unicode/utf8"

	"pilaster/internal/types"
)

// Comparer compares pairs of texts. Most are told apart by their first letters, without keys. It serves one goroutine.
type Comparer struct {
	letters []letter
	keyer   Keyer
	keys    [2][]byte
}

// letter is what the first level knows of a character.
type letter struct {
	weight uint32 // 0 if it has none
	single bool   // it has at most that one
	apart  bool   // it is no later part of a group
}

// icuLetters and glibcLetters cover ASCII, and the Latin, Greek and Cyrillic letters.
var icuLetters = sync.OnceValue(func() []letter {
	t := loadICU()
	return tabulateLetters(func(c rune) letter {
		e := t.entry(c)
		if e.count == 0 {
			return letter{}
		}
		l := letter{t.elements[e.start].letter, true, !e.follows}
		for _, w := range t.elements[e.start:][1:e.count] {
			l.single = l.single && w.letter == 0
		}
		return l
	})
})

var glibcLetters = sync.OnceValue(func() []letter {
	t, follows := loadGlibc(), map[rune]bool{}
	for group := range t.others {
		for i, c := range group {
			follows[c] = follows[c] || i > 0
		}
	}
	return tabulateLetters(func(c rune) letter {
		switch e := t.others[string(c)]; {
		case e == nil || len(e.weights[0]) > 2:
			return letter{}
		case e.weights[0] == "":
			return letter{0, true, !follows[c]}
		default:
			return letter{uint32(binary.BigEndian.Uint16([]byte(e.weights[0]))), true, !follows[c]}
		}
	})
})

func tabulateLetters(of func(rune) letter) []letter {
	letters := make([]letter, firstArmenian)
	for c := range rune(firstArmenian) {
		if c < utf8.RuneSelf || unicode.IsLetter(c) {
			letters[c] = of(c)
		}
	}
	return letters
}

// NewComparer returns a Comparer for c, or nil if c orders by bytes.
func NewComparer(c types.Collation) (*Comparer, error) {
	newKeyer, err := Order(c)
	if newKeyer == nil {
		return nil, err
	}
	l, letters := parse(c), glibcLetters
	switch l.provider {
	case learnedProvider:
		return &Comparer{keyer: newKeyer()}, nil
	case "icu":
		letters = icuLetters
	}
	comparer := &Comparer{letters: letters(), keyer: newKeyer()}
	if l.verdict != agrees {
		comparer.letters = comparer.letters[:utf8.RuneSelf] // the keyer knows which others are in doubt
	}
	return comparer, nil
}

// at returns the letter that starts text, and its length.
func (c *Comparer) at(text []byte) (letter, int) {
	char, size := rune(text[0]), 1
	if char >= utf8.RuneSelf {
		char, size = utf8.DecodeRune(text)
	}
	if int(char) >= len(c.letters) {
		return letter{}, size
	}
	return c.letters[char], size
}

// firstLetter returns the first weight and what follows it, or 0 if it cannot tell.
func (c *Comparer) firstLetter(text []byte) (uint32, []byte) {
	for len(text) > 0 {
		first, size := c.at(text)
		if len(text) > size && text[0]|text[size] >= utf8.RuneSelf { // no group has two ASCII characters in a row
			next, _ := c.at(text[size:])
			first.single = first.single && next.apart
		}
		if text = text[size:]; !first.single {
			return 0, nil
		} else if first.weight != 0 {
			return first.weight, text
		}
	}
	return 1, nil // the end, which is below every letter
}

// sharedStart returns a length up to which two texts are the same, and that parts no group.
func sharedStart(a, b []byte) (n int) {
	end := min(len(a), len(b))
	for n+8 <= end && binary.LittleEndian.Uint64(a[n:]) == binary.LittleEndian.Uint64(b[n:]) {
		n += 8
	}
	for n < end && a[n] == b[n] {
		n++
	}
	for n--; n > 0 && a[n]|a[n-1] >= utf8.RuneSelf; {
		n--
	}
	return max(n, 0)
}

// Compare returns -1, 0 or 1.
func (c *Comparer) Compare(a, b []byte) (_ int, err error) {
	if bytes.Equal(a, b) {
		return 0, nil
	}
	start := sharedStart(a, b)
	for x, y := a[start:], b[start:]; len(x)+len(y) > 0; {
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
