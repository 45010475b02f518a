package collation

import (
	"bytes"
	"unicode/utf8"

	"pilaster/internal/types"
)

// Searcher finds text in a nondeterministic collation, where a match may be of any length. It serves
// one goroutine. A nil Searcher compares bytes.
type Searcher struct {
	keyer       Keyer
	simple      *learnedOrder // if set, it finds prefixes without their keys
	wanted, key []byte
	err         error
}

// NewSearcher returns nil if c is deterministic.
func NewSearcher(c types.Collation) (*Searcher, error) {
	if IsDeterministic(c) || c == Moments {
		return nil, nil
	}
	newKeyer, err := Order(c)
	if newKeyer == nil {
		return nil, err
	}
	s := &Searcher{keyer: newKeyer()}
	if order := parse(c).learned(); order != nil { // MySQL pads in no search
		if s.keyer = order.unpaddedKey; order.levels == 1 && len(order.pairs) == 0 {
			s.simple = order
		}
	}
	return s, nil
}

// Err returns the first failure to weigh a text. Nothing has matched since.
func (s *Searcher) Err() error {
	if s == nil {
		return nil
	}
	return s.err
}

func (s *Searcher) weigh(dst, text []byte) []byte {
	if s.err == nil {
		dst, s.err = s.keyer(dst[:0], text)
	}
	return dst
}

// Equal reports whether the collation finds two texts equal.
func (s *Searcher) Equal(a, b []byte) bool {
	if s == nil {
		return bytes.Equal(a, b)
	}
	s.wanted, s.key = s.weigh(s.wanted, a), s.weigh(s.key, b)
	return s.err == nil && bytes.Equal(s.wanted, s.key)
}

// AppendPrefixes appends the length of each prefix of text that equals wanted, the shortest first.
func (s *Searcher) AppendPrefixes(lengths []int, text, wanted []byte) []int {
	s.wanted = s.weigh(s.wanted, wanted)
	return s.appendPrefixes(lengths, text)
}

func (s *Searcher) appendPrefixes(lengths []int, text []byte) []int {
	const mostShrinkage = 32 // of a key, when a further character joins a group
	if s.simple != nil && s.err == nil {
		lengths, s.err = s.simple.appendPrefixes(lengths, text, s.wanted)
		return lengths
	}
	for end := 0; end <= len(text) && s.err == nil; end++ {
		if end < len(text) && !utf8.RuneStart(text[end]) {
			continue
		}
		if s.key = s.weigh(s.key, text[:end]); s.err == nil && bytes.Equal(s.key, s.wanted) {
			lengths = append(lengths, end)
		} else if len(s.key) > len(s.wanted)+mostShrinkage {
			break
		}
	}
	return lengths
}

// Cut is bytes.Cut. It takes the longest of the first matches, and never an empty one.
func (s *Searcher) Cut(text, separator []byte) (before, after []byte, found bool) {
	if len(separator) == 0 {
		return text, nil, false
	} else if s == nil {
		return bytes.Cut(text, separator)
	}
	var room [8]int
	s.wanted = s.weigh(s.wanted, separator)
	for start, c := range text {
		if !utf8.RuneStart(c) {
			continue
		}
		if lengths := s.appendPrefixes(room[:0], text[start:]); len(lengths) > 0 && lengths[len(lengths)-1] > 0 {
			return text[:start], text[start+lengths[len(lengths)-1]:], true
		}
	}
	return text, nil, false
}
