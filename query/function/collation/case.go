package collation

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"pilaster/internal/types"
)

// Case is a way to change the case of letters.
type Case uint8

// The cases.
const (
	Lower Case = iota
	Upper
	Title // the first letter of each word upper, and the rest lower
	Fold
)

// Caser appends text in another case. It serves one goroutine.
type Caser func(dst, text []byte) []byte

// NewCaser returns the function that changes case as c does.
func NewCaser(c types.Collation, to Case) (Caser, error) {
	l := parse(c)
	simple := newSimpleCaser(Letters{l}, to).append
	if !l.mapsInFull() {
		return simple, nil
	}
	if to == Title && l.provider != "icu" {
		return nil, unsupported(c, "initcap")
	}
	plain := to != Title && !l.dotsCapitalI()
	limit := rune(utf8.RuneSelf)
	if to != Fold && l.language() != "lt" && l.language() != "el" {
		limit = firstArmenian
	}
	tag := language.Make(l.language())
	full := [...]cases.Caser{cases.Lower(tag), cases.Upper(tag), cases.Title(tag), cases.Fold()}[to]
	return func(dst, text []byte) []byte {
		if plain && mapsSimply(text, limit) {
			return simple(dst, text)
		}
		cased := full.Bytes(text)
		if to == Title {
			cased = afterDigit.ReplaceAllFunc(cased, bytes.ToLower)
		}
		return append(dst, cased...)
	}, nil
}

const firstArmenian = 0x531

// mapsSimply reports whether all of text lies below a limit, and no letter's other case is longer or depends on its neighbours.
func mapsSimply(text []byte, limit rune) bool {
	if IsASCII(text) {
		return true
	}
	for _, c := range string(text) {
		if c >= utf8.RuneSelf && (c >= limit || strings.ContainsRune("ßİŉǰΐΣΰ", c)) {
			return false
		}
	}
	return true
}

// afterDigit finds the letters that package cases takes to start a word, and ICU does not.
var afterDigit = regexp.MustCompile(`\p{Nd}[_\p{Nd}]*\p{Lu}`)

// mapsInFull reports whether one letter may become several, as ß becomes SS.
func (l locale) mapsInFull() bool { return l.provider == "icu" || l.name == "PG_UNICODE_FAST" }

func (l locale) language() string {
	if end := strings.IndexAny(l.name, "_-@"); end >= 0 {
		return l.name[:end]
	}
	return l.name
}

func (l locale) dotsCapitalI() bool { return l.language() == "tr" || l.language() == "az" }

// IsASCII reports whether text has only ASCII characters.
func IsASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 16; text = text[16:] {
		all |= binary.LittleEndian.Uint64(text) | binary.LittleEndian.Uint64(text[8:])
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

// Letters classifies single characters as a collation does.
type Letters struct{ locale }

// LettersOf returns c's view of characters.
func LettersOf(c types.Collation) Letters { return Letters{parse(c)} }

// Unicode reports whether any character beyond ASCII has a class or a case.
func (l Letters) Unicode() bool { return l.unicode }

// ToLower maps one character.
func (l Letters) ToLower(r rune) rune { return l.to(unicode.LowerCase, r) }

// ToUpper maps one character.
func (l Letters) ToUpper(r rune) rune { return l.to(unicode.UpperCase, r) }

func (l Letters) to(target int, r rune) rune {
	switch {
	case r >= utf8.RuneSelf && !l.unicode:
		return r
	case l.provider == "libc" && l.dotsCapitalI() && target == unicode.LowerCase:
		return unicode.TurkishCase.ToLower(r)
	case l.provider == "libc" && l.dotsCapitalI():
		return unicode.TurkishCase.ToUpper(r)
	}
	return unicode.To(target, r)
}

// simpleCaser maps one character at a time, and keeps what it has found for Latin, Greek and Cyrillic.
type simpleCaser struct {
	letters Letters
	to      Case
	dotted  bool // i and I are not a pair
	known   *[firstArmenian]casing
}

// casing is what a character becomes at the start of a word and within one.
type casing struct {
	first, later uint16
	inWord, set  bool
}

func newSimpleCaser(letters Letters, to Case) *simpleCaser {
	return &simpleCaser{letters: letters, to: to, dotted: letters.dotsCapitalI()}
}

func (c *simpleCaser) change(r rune, inWord bool) rune {
	switch l := &c.letters; {
	case c.to == Fold && l.provider == "builtin":
		if r != 'İ' && r != 'ı' {
			r = l.ToLower(l.ToUpper(r))
		}
		return r
	case c.to == Upper || c.to == Title && !inWord:
		return l.ToUpper(r)
	default:
		return l.ToLower(r)
	}
}

func (c *simpleCaser) append(dst, text []byte) []byte {
	if c.to != Title && (!c.letters.unicode || !c.dotted && IsASCII(text)) {
		return appendCasedASCII(dst, text, c.to)
	}
	if c.known == nil {
		c.known = new([firstArmenian]casing)
	}
	inWord := false
	for _, r := range string(text) {
		if r >= firstArmenian {
			dst, inWord = utf8.AppendRune(dst, c.change(r, inWord)), c.to == Title && c.letters.IsAlnum(r)
			continue
		}
		known := &c.known[r]
		if !known.set {
			*known = casing{uint16(c.change(r, false)), uint16(c.change(r, true)), c.letters.IsAlnum(r), true}
		}
		changed := known.first
		if inWord {
			changed = known.later
		}
		dst, inWord = utf8.AppendRune(dst, rune(changed)), known.inWord
	}
	return dst
}

func appendCasedASCII(dst, text []byte, to Case) []byte {
	first := byte('A')
	if to == Upper {
		first = 'a'
	}
	dst = append(dst, text...)
	tail := dst[len(dst)-len(text):]
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; len(tail) >= 8; tail = tail[8:] {
		word := binary.LittleEndian.Uint64(tail)
		low := word &^ highs
		letters := (low + ones*uint64(0x80-first)) &^ (low + ones*uint64(0x80-first-26)) &^ word & highs
		binary.LittleEndian.PutUint64(tail, word^letters>>2)
	}
	for i, c := range tail {
		tail[i] = c ^ byte((uint32(c-first)-26)>>8)&0x20 // without a branch
	}
	return dst
}

func (l Letters) knows(r rune) bool { return l.unicode || r < utf8.RuneSelf }

// IsDigit reports whether r is in [[:digit:]].
func (l Letters) IsDigit(r rune) bool {
	return '0' <= r && r <= '9' || l.mapsInFull() && unicode.IsDigit(r)
}

// IsAlpha reports whether r is in [[:alpha:]].
func (l Letters) IsAlpha(r rune) bool {
	if r < utf8.RuneSelf || l.provider == "icu" {
		return unicode.IsLetter(r)
	}
	return l.unicode && (unicode.In(r, unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase) ||
		l.provider == "libc" && unicode.IsDigit(r))
}

// IsAlnum reports whether r is in [[:alnum:]].
func (l Letters) IsAlnum(r rune) bool { return l.IsAlpha(r) || l.IsDigit(r) }

// IsWord reports whether r is in [[:word:]].
func (l Letters) IsWord(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '_' || uint32(r|' ')-'a' < 26 || uint32(r)-'0' < 10
	}
	return l.IsAlnum(r)
}

// IsUpper reports whether r is in [[:upper:]].
func (l Letters) IsUpper(r rune) bool {
	return l.knows(r) && (unicode.IsUpper(r) || l.provider != "icu" && unicode.Is(unicode.Other_Uppercase, r) ||
		l.provider == "libc" && unicode.ToLower(r) != r)
}

// IsLower reports whether r is in [[:lower:]].
func (l Letters) IsLower(r rune) bool {
	return l.knows(r) && (unicode.IsLower(r) || l.provider != "icu" && unicode.Is(unicode.Other_Lowercase, r) ||
		l.provider == "libc" && unicode.ToUpper(r) != r)
}

// IsSpace reports whether r is in [[:space:]].
func (l Letters) IsSpace(r rune) bool {
	if l.provider == "libc" && strings.ContainsRune("\u0085\u00a0\u2007\u202f", r) {
		return false
	}
	return l.knows(r) && unicode.IsSpace(r) || l.provider == "icu" && '\x1c' <= r && r <= '\x1f'
}

// IsGraph reports whether r is in [[:graph:]].
func (l Letters) IsGraph(r rune) bool {
	visible := unicode.IsGraphic(r) || unicode.Is(unicode.Co, r) || l.provider != "icu" && unicode.Is(unicode.Cf, r)
	return l.knows(r) && visible && !l.IsSpace(r)
}

// IsPrint reports whether r is in [[:print:]].
func (l Letters) IsPrint(r rune) bool {
	if l.provider == "icu" {
		return unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.P, unicode.S, unicode.Z)
	}
	return l.IsGraph(r) || l.knows(r) && unicode.Is(unicode.Zs, r)
}

// IsPunct reports whether r is in [[:punct:]].
func (l Letters) IsPunct(r rune) bool {
	switch {
	case l.mapsInFull():
		return unicode.IsPunct(r)
	case l.provider == "builtin":
		return l.knows(r) && !l.IsAlpha(r) && (unicode.IsPunct(r) || unicode.IsSymbol(r))
	}
	return l.IsGraph(r) && !l.IsAlnum(r)
}
