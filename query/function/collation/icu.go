package collation

import (
	"bytes"
	_ "embed" // the weights
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// icuLanguages lists the languages that ICU sorts by its root order unchanged.
const icuLanguages = " und root en de fr it nl pt id ms ga "

// icuVersion is the collation version, as Postgres reports it, of the ICU that gave the weights.
const icuVersion = "153.136"

//go:embed icu.txt.gz
var icuWeights []byte

const (
	icuLevels = 3 // letters, accents and case
	pageBits  = 8
	// unlistedLetter is the weight below those of unassigned and private characters.
	unlistedLetter = 0xfe80 << 16
	plainWeight    = 0x0500
)

// weights is a collation element. Each weight's bytes are at the top, and no weight is a prefix of another.
type weights struct {
	letter        uint32
	accent, cased uint16
}

// icuEntry locates the elements of a character, or of a group that sorts as one.
type icuEntry struct {
	start           uint32
	count           uint8
	begins, follows bool // it is the start of a longer group; it comes later in some group
}

type icuTable struct {
	elements []weights
	pages    [unicode.MaxRune>>pageBits + 1]*[1 << pageBits]icuEntry
	groups   map[string]icuEntry
}

var loadICU = sync.OnceValue(func() *icuTable {
	t, letter := &icuTable{groups: map[string]icuEntry{}}, uint32(0)
	for line := range unzippedLines(icuWeights) {
		hexChars, numbers, _ := strings.Cut(line, "\t")
		e, n := icuEntry{start: uint32(len(t.elements))}, 0
		var w [icuLevels]uint64
		for number := range strings.FieldsSeq(numbers) {
			w[n], _ = strconv.ParseUint(number, 16, 32)
			if n = (n + 1) % icuLevels; n == 0 {
				t.elements, e.count = append(t.elements, weights{uint32(w[0]), uint16(w[1]), uint16(w[2])}), e.count+1
			}
		}
		letter += t.elements[e.start].letter
		t.elements[e.start].letter = letter
		chars := decodeHex(hexChars, utf8.AppendRune)
		if c, size := utf8.DecodeRuneInString(chars); size == len(chars) {
			*t.place(c) = e
		} else {
			t.groups[chars] = e
		}
	}
	for chars := range t.groups {
		for i, c := range chars {
			if i == 0 {
				t.place(c).begins = true
			} else {
				t.place(c).follows = true
			}
		}
	}
	return t
})

func (t *icuTable) place(c rune) *icuEntry {
	if t.pages[c>>pageBits] == nil {
		t.pages[c>>pageBits] = new([1 << pageBits]icuEntry)
	}
	return &t.pages[c>>pageBits][uint8(c)]
}

func (t *icuTable) entry(c rune) icuEntry {
	if page := t.pages[c>>pageBits]; page != nil {
		return page[uint8(c)]
	}
	return icuEntry{}
}

type icuKeyer struct {
	*icuTable
	found       []weights
	rest, group []byte
}

func (k *icuKeyer) weigh(text []byte) {
	k.found, k.rest = k.found[:0], append(k.rest[:0], text...)
	for rest := k.rest; len(rest) > 0; {
		c, size := rune(rest[0]), 1
		if c >= utf8.RuneSelf {
			c, size = utf8.DecodeRune(rest)
		}
		e := k.entry(c)
		if e.begins && size < len(rest) && c|rune(rest[size]) >= utf8.RuneSelf { // no group is all ASCII
			e, rest = k.longestGroup(e, rest, size)
		} else {
			rest = rest[size:]
		}
		switch e.count {
		case 0:
			k.found = append(k.found, weights{unlistedLetter | uint32(c)<<1 | 1, plainWeight, plainWeight})
		case 1:
			k.found = append(k.found, k.elements[e.start])
		default:
			k.found = append(k.found, k.elements[e.start:][:e.count]...)
		}
	}
}

// longestGroup extends the character that starts text, and returns the text that is left, which
// it may have changed: a mark joins the group across others that attach elsewhere on the letter.
func (k *icuKeyer) longestGroup(e icuEntry, text []byte, end int) (icuEntry, []byte) {
	for next, n := end, 1; n < longestGroup && next < len(text); n++ {
		c, size := utf8.DecodeRune(text[next:])
		if next += size; !k.entry(c).follows {
			break
		}
		if longer, ok := k.groups[string(text[:next])]; ok {
			e, end = longer, next
		}
	}
	k.group, text = append(k.group[:0], text[:end]...), text[end:]
	for at, passed := 0, uint8(0); at < len(text); {
		mark := norm.NFD.Properties(text[at:])
		if mark.LeadCCC() == 0 {
			break
		}
		tried := append(k.group, text[at:at+mark.Size()]...) //nolint:gocritic // k.group grows only on a match
		if longer, ok := k.groups[string(tried)]; ok && mark.LeadCCC() > passed {
			copy(text[mark.Size():], text[:at])
			e, k.group, text = longer, tried, text[mark.Size():]
		} else {
			at, passed = at+mark.Size(), mark.TrailCCC()
		}
	}
	return e, text
}

func appendWeight(dst []byte, weight uint32) []byte {
	if weight<<8 == 0 && weight != 0 {
		return append(dst, byte(weight>>24))
	}
	return binary.BigEndian.AppendUint32(dst, weight)[:len(dst)+4-bits.TrailingZeros32(weight)/8]
}

// newICUKeyer returns keys of the first levels of the root order, and then of the bytes if those break ties.
func newICUKeyer(levels int, deterministic bool) Keyer {
	const endOfLevel = 1
	k := &icuKeyer{icuTable: loadICU()}
	return func(dst, text []byte) ([]byte, error) {
		k.weigh(text)
		for _, w := range k.found {
			dst = appendWeight(dst, w.letter)
		}
		for level := 1; level < levels; level++ {
			dst = append(dst, endOfLevel)
			for _, w := range k.found {
				dst = appendWeight(dst, uint32([...]uint16{w.accent, w.cased}[level-1])<<16)
			}
		}
		if deterministic {
			dst = append(append(dst, 0), text...)
		}
		return dst, nil
	}
}

// repertoire returns every character that has weights of its own.
func (t *icuTable) repertoire() (chars []rune) {
	for c := range rune(unicode.MaxRune + 1) {
		if t.entry(c).count > 0 {
			chars = append(chars, c)
		}
	}
	return chars
}

func sortKeys(keyer Keyer, texts []string) [][]byte {
	keys, scratch := make([][]byte, len(texts)), []byte(nil)
	for i, text := range texts {
		scratch, _ = keyer(scratch[:0], []byte(text)) // only a doubting Keyer fails
		keys[i] = bytes.Clone(scratch)
	}
	return keys
}
