package collation

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
)

// MySQL and MariaDB have hundreds of collations, which differ between their versions. None is built in
// here: the source gives the weights of its characters once, and the catalog keeps them.

// learnedProvider names the collations that work in this way.
const learnedProvider = "mysql"

// Weights is an order as a source describes it.
type Weights struct {
	// Of has the weights of characters, and of the pairs that do not weigh as their parts do.
	Of map[string][]byte
	// Levels is how many a weight has. Two zero bytes at an even offset part them.
	Levels int
	// Padded says that the shorter of two texts is compared as if filled up with spaces.
	Padded bool
	// PaddedAbove says the same of the levels after the first.
	PaddedAbove bool
}

// Encode returns the weights in a form for Learn. Neighbours mostly differ by one, so it holds differences, which compress well.
func (w *Weights) Encode() []byte {
	plain := []byte{byte(w.Levels), 0}
	for bit, set := range []bool{w.Padded, w.PaddedAbove} {
		if set {
			plain[1] |= 1 << bit
		}
	}
	texts := make([]string, 0, len(w.Of))
	for text := range w.Of {
		texts = append(texts, text)
	}
	slices.Sort(texts)
	var last [2][]byte
	for _, text := range texts {
		for i, field := range [][]byte{[]byte(text), w.Of[text]} {
			plain = append(binary.AppendUvarint(plain, uint64(len(field))), field...)
			for j := range min(len(field), len(last[i])) {
				plain[len(plain)-len(field)+j] -= last[i][j]
			}
			last[i] = field
		}
	}
	return zstd.EncodeTo(nil, plain)
}

var errDamagedWeights = errors.New("the stored weights of a collation are damaged")

// learnedOrder is Weights, arranged for speed.
type learnedOrder struct {
	chars  []uint32 // 1 + an index in weights, by code point
	pairs  map[[2]rune]uint32
	starts []bool // by code point: it begins some pair
	// bounds[i*levels+level] is where a level of the ith weight begins in heap.
	bounds []uint32
	heap   []byte
	levels int

	padded, paddedAbove bool
}

func decodeWeights(encoded []byte) (*learnedOrder, error) {
	plain, err := zstd.DecodeTo(nil, encoded)
	if err != nil || len(plain) < 2 || plain[0] == 0 {
		return nil, errDamagedWeights
	}
	o := &learnedOrder{levels: int(plain[0]), padded: plain[1]&1 != 0, paddedAbove: plain[1]&2 != 0, pairs: map[[2]rune]uint32{}, bounds: []uint32{0}}
	var fields [2][]byte
	for plain = plain[2:]; len(plain) > 0; {
		for i, last := range fields {
			length, n := binary.Uvarint(plain)
			if n <= 0 || length > uint64(len(plain)-n) {
				return nil, errDamagedWeights
			}
			fields[i], plain = plain[n:][:length], plain[n+int(length):]
			for j := range min(len(fields[i]), len(last)) {
				fields[i][j] += last[j]
			}
		}
		o.add(fields[0], fields[1])
	}
	return o, nil
}

func (o *learnedOrder) add(text, weight []byte) {
	entry := uint32((len(o.bounds)-1)/o.levels + 1)
	for level := range o.levels {
		n := len(weight)
		for i := 0; level < o.levels-1 && i+1 < n; i += 2 {
			if weight[i]|weight[i+1] == 0 {
				n = i
			}
		}
		o.heap, weight = append(o.heap, weight[:n]...), weight[min(n+2, len(weight)):]
		o.bounds = append(o.bounds, uint32(len(o.heap)))
	}
	first, size := utf8.DecodeRune(text)
	if more := int(first) + 1 - len(o.chars); more > 0 {
		o.chars, o.starts = append(o.chars, make([]uint32, more)...), append(o.starts, make([]bool, more)...)
	}
	if second, _ := utf8.DecodeRune(text[size:]); size < len(text) {
		o.pairs[[2]rune{first, second}], o.starts[first] = entry, true
	} else {
		o.chars[first] = entry
	}
}

// next returns a level of the weight that text begins with, and the length of what has it. That is 0 for an unknown character.
func (o *learnedOrder) next(text []byte, level int) (weight []byte, size int) {
	char, size := rune(text[0]), 1
	if char >= utf8.RuneSelf {
		char, size = utf8.DecodeRune(text)
	}
	if int(char) >= len(o.chars) || o.chars[char] == 0 {
		return nil, 0
	}
	entry := o.chars[char]
	if o.starts[char] {
		second, more := utf8.DecodeRune(text[size:])
		if pair := o.pairs[[2]rune{char, second}]; pair != 0 {
			entry, size = pair, size+more
		}
	}
	at := int(entry-1)*o.levels + level
	return o.heap[o.bounds[at]:o.bounds[at+1]], size
}

func unweighed(text []byte) error {
	char, _ := utf8.DecodeRune(text)
	return sqlerr.Unsupported("comparing the character %U in this collation", char).WithHint(`Add COLLATE "C" to the expression.`)
}

// key is the Keyer. Endless padding is written as a space and a mark, and each real space has a lower or a
// higher mark, as the first other weight after it is below a space's or above.
func (o *learnedOrder) key(dst, text []byte) ([]byte, error) { return o.appendKey(dst, text, o.padded) }

func (o *learnedOrder) unpaddedKey(dst, text []byte) ([]byte, error) {
	return o.appendKey(dst, text, false)
}

var oneSpace = []byte{' '}

func (o *learnedOrder) appendKey(dst, text []byte, padded bool) ([]byte, error) {
	for level := range o.levels {
		if level > 0 {
			dst, padded = append(dst, 0, 0), o.paddedAbove
		}
		var space []byte
		if padded {
			space, _ = o.next(oneSpace, level)
		}
		for rest, spaces := text, 0; len(rest) > 0; {
			weights, size := o.next(rest, level)
			if size == 0 {
				return dst, unweighed(rest)
			}
			for rest = rest[size:]; len(weights) > 0; {
				weight := weights
				if level > 0 && len(space) > 0 { // here a letter weighs as a space does, and its accent follows
					weight = weights[:min(len(space), len(weights))]
				}
				if weights = weights[len(weight):]; bytes.Equal(weight, space) {
					spaces++
					continue
				}
				for ; spaces > 0; spaces-- {
					dst = append(append(dst, space...), byte(1+bytes.Compare(weight, space)))
				}
				if len(weight) == 2 {
					dst = append(dst, weight[0], weight[1])
				} else {
					dst = append(dst, weight...)
				}
			}
		}
		if len(space) > 0 {
			dst = append(append(dst, space...), 1)
		}
	}
	return dst, nil
}

// appendPrefixes is the Searcher's, for an order of one level: it stops at the first weight that differs.
func (o *learnedOrder) appendPrefixes(lengths []int, text, key []byte) ([]int, error) {
	for end := 0; ; {
		if len(key) == 0 {
			lengths = append(lengths, end)
		}
		if end == len(text) {
			return lengths, nil
		}
		weight, size := o.next(text[end:], 0)
		if size == 0 {
			return lengths, unweighed(text[end:])
		} else if !bytes.HasPrefix(key, weight) {
			return lengths, nil
		}
		key, end = key[len(weight):], end+size
	}
}

// learnedOrders maps a collation's name to a func() (*learnedOrder, error).
var learnedOrders sync.Map

// Learn makes a collation usable by its encoded Weights. Without any, it stays unknown.
func Learn(c types.Collation, weights []byte) {
	if len(weights) > 0 {
		learnedOrders.LoadOrStore(parse(c).name, sync.OnceValues(func() (*learnedOrder, error) { return decodeWeights(weights) }))
	}
}

// learned returns nil unless the locale is one that Learn was given.
func (l locale) learned() *learnedOrder {
	load, ok := learnedOrders.Load(l.name)
	if !ok || l.provider != learnedProvider {
		return nil
	}
	order, _ := load.(func() (*learnedOrder, error))() // a damaged one is unknown
	return order
}

// CheckWeights reports whether encoded Weights order a probe list as the source does. They cannot if it has rules
// for three characters together, or weighs accents from the end.
func CheckWeights(weights []byte, rank Ranker) (bool, error) {
	order, err := decodeWeights(weights)
	if err != nil {
		return false, err
	}
	texts := slices.Concat(probe, strings.Split("a|A|a |a  |a\t|a \t|a  b|á|Á|ä|ß|Ss|cH|Ch|CH|ci|d|dzs|dzt|dzsa|dzz|ddzs|ccs|cst|c'h|aaa|oeu|ǆ", "|"))
	texts = slices.DeleteFunc(texts, func(text string) bool {
		_, err := order.key(nil, []byte(text))
		return err != nil
	})
	ranks, err := rank(texts)
	if err != nil {
		return false, err
	}
	keys := make([][]byte, len(texts))
	for i, text := range texts {
		keys[i], _ = order.key(nil, []byte(text))
	}
	for i := range keys {
		for j := range i {
			if bytes.Compare(keys[i], keys[j]) != cmp.Compare(ranks[i], ranks[j]) {
				return false, nil
			}
		}
	}
	return true, nil
}
