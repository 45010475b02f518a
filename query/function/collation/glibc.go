package collation

import (
	_ "embed" // the weights
	"encoding/binary"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// glibcLocales lists the languages, and single locales, that glibc 2.28 and later sort by
// its ISO 14651 table unchanged.
const glibcLocales = " af de_AT de_BE de_CH de_DE de_LU el en_AU en_DK en_GB en_HK en_IE en_IN en_NG en_NZ en_PH en_SG en_US en_ZA " +
	"eu fr_BE fr_CH fr_FR fr_LU ga he hi id it ms nl_BE nl_NL pt ru_RU sw zh_HK zh_SG zh_TW "

//go:embed glibc.txt.gz
var glibcWeights []byte

const (
	levels       = 4 // letters, accents, case, and all the rest
	accentLevel  = 1
	firstHan     = 0x4e00
	lastHan      = 0x9fa5
	hanWeight    = 0xa000 // above that of any other letter
	longestGroup = 3      // of characters that sort as one
)

// element is how one character, or a group, sorts. Weights take two bytes and are never 0.
type element struct {
	weights     [levels]string
	backward    bool // among neighbours that agree, the last accent counts first
	startsGroup bool
}

type glibcTable struct {
	ascii  [utf8.RuneSelf]*element
	others map[string]*element
}

var loadGlibc = sync.OnceValue(func() *glibcTable {
	t := &glibcTable{others: map[string]*element{}}
	for line := range unzippedLines(glibcWeights) {
		fields := strings.Split(line, ";")
		e := &element{backward: fields[levels+1] == "true"}
		for level := range levels {
			e.weights[level] = decodeHex(fields[level+1], func(dst []byte, n rune) []byte { return binary.BigEndian.AppendUint16(dst, uint16(n)) })
		}
		t.others[decodeHex(fields[0], utf8.AppendRune)] = e
	}
	for c := rune(firstHan); c <= lastHan; c++ {
		t.others[string(c)] = &element{weights: [levels]string{string(binary.BigEndian.AppendUint16(nil, uint16(hanWeight+c-firstHan)))}}
	}
	for chars, e := range t.others {
		if _, size := utf8.DecodeRuneInString(chars); size < len(chars) && t.others[chars[:size]] != nil {
			t.others[chars[:size]].startsGroup = true
		} else if len(chars) == 1 {
			t.ascii[chars[0]] = e
		}
	}
	return t
})

func decodeHex(numbers string, add func([]byte, rune) []byte) string {
	var decoded []byte
	for number := range strings.FieldsSeq(numbers) {
		n, _ := strconv.ParseInt(number, 16, 32)
		decoded = add(decoded, rune(n))
	}
	return string(decoded)
}

// next returns the element that starts text, and its length. Each byte of a character
// that the table lacks sorts as its first entry does.
func (t *glibcTable) next(text []byte) (e *element, length int) {
	if text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf) {
		return t.ascii[text[0]], 1
	}
	e, length = t.ascii[1], 1
	for chars, end := 0, 0; chars < longestGroup && end < len(text); chars++ {
		_, size := utf8.DecodeRune(text[end:])
		end += size
		if found := t.others[string(text[:end])]; found != nil {
			e, length = found, end
		}
		if chars == 0 && !e.startsGroup {
			break
		}
	}
	return e, length
}

// newGlibcKeyer returns keys that order text as strcoll does, and then by bytes.
func newGlibcKeyer() Keyer {
	table := loadGlibc()
	var elements []*element
	return func(dst, text []byte) ([]byte, error) {
		elements = elements[:0]
		for rest := text; len(rest) > 0; {
			e, length := table.next(rest)
			elements, rest = append(elements, e), rest[length:]
		}
		for _, e := range elements {
			dst = appendWeights(dst, e.weights[0])
		}
		dst = append(appendAccents(append(dst, 0, 0), elements), 0, 0)
		for _, e := range elements {
			dst = appendWeights(dst, e.weights[2])
		}
		return append(append(appendPlaced(append(dst, 0, 0), elements), 0), text...), nil
	}
}

// appendWeights avoids a call of memmove for the usual single weight.
func appendWeights(dst []byte, weights string) []byte {
	if len(weights) == 2 {
		return append(dst, weights[0], weights[1])
	}
	return append(dst, weights...)
}

// appendAccents writes the second level, where runs of digits, marks and punctuation go
// backward. It repeats two slips of strcoll's, since the source sorts by them: it misses
// the last but one of a run that something follows, and it counts a run's elements from
// the last place where it stopped, which lies earlier if weightless ones came between.
func appendAccents(dst []byte, elements []*element) []byte {
	for at, stopped := 0, 0; at < len(elements); at++ {
		n := 0
		for ; at < len(elements) && elements[at].backward; at++ {
			n++
		}
		next := n - 2
		if at < len(elements) {
			next--
		}
		if n > 0 {
			dst = appendWeights(dst, elements[at-1].weights[accentLevel])
		}
		for ; next >= 0; next-- {
			dst = appendWeights(dst, elements[stopped+next].weights[accentLevel])
		}
		if at < len(elements) && (n > 0 || elements[at].weights[accentLevel] != "") {
			dst, stopped = appendWeights(dst, elements[at].weights[accentLevel]), at+1
		}
	}
	return dst
}

// appendPlaced writes the last level, where it counts how far apart the weights stand.
func appendPlaced(dst []byte, elements []*element) []byte {
	const weighted, ignored = 1, 2
	end := len(dst)
	for _, e := range elements {
		if weight := e.weights[levels-1]; weight == "" {
			dst = append(dst, ignored)
		} else {
			dst = appendWeights(append(dst, weighted), weight)
			end = len(dst)
		}
	}
	return dst[:end]
}
