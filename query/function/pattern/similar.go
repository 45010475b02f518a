package pattern

import (
	"strings"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
	"pilaster/query/function"
)

func init() {
	function.Define("similar_to_escape (text text?) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return appendSimilar(dst, r.Bytes(0), r.BytesOr(1, []byte{'\\'}))
	}))
	function.Define("substring (text text text) text", function.Slices(func(r *function.Row) ([]byte, error) {
		s := &function.StateOf[compiled](r.Call).similar
		if s.escape != string(r.Bytes(2)) {
			*s = similar{escape: string(r.Bytes(2))}
		}
		pattern, err := s.memo.Get(r.Bytes(1), func(pattern string) ([]byte, error) { return appendSimilar(nil, []byte(pattern), r.Bytes(2)) })
		if err != nil {
			return nil, err
		}
		return firstGroup(r, pattern)
	}))
}

// similar remembers the regular expression that a SIMILAR pattern stands for.
type similar struct {
	escape string
	memo   function.Memo[[]byte]
}

// bracketState follows bracket expressions, within which nothing is translated.
type bracketState struct {
	depth   int
	opening bool // nothing but [ or [^ has been read, so ] is a member
	negated bool
}

func (b *bracketState) read(c rune) {
	switch {
	case c == '[' && b.depth == 0:
		*b = bracketState{depth: 1, opening: true}
	case c == '^' && b.opening && !b.negated:
		b.negated = true
	case c == '[':
		b.depth, b.opening = b.depth+1, false
	case c == ']' && !b.opening:
		b.depth--
	default:
		b.opening = false
	}
}

// appendSimilar translates a SIMILAR TO pattern to a regular expression. Escaped double
// quotes enclose the part that substring returns.
func appendSimilar(dst, pattern, escape []byte) ([]byte, error) {
	if utf8.RuneCount(escape) > 1 {
		return nil, errEscapeLength
	}
	var brackets bracketState
	dst, separators, escaped := append(dst, "^(?:"...), []string{"){1,1}?(", "){1,1}(?:"}, false
	for _, c := range string(pattern) {
		text := string(c)
		switch {
		case escaped && c == '"' && brackets.depth == 0:
			if len(separators) == 0 {
				return nil, sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter, "SQL regular expression may not contain more than two escape-double-quote separators")
			}
			text, separators = separators[0], separators[1:]
		case escaped:
			text, brackets.opening = `\`+text, false
		case text == string(escape):
			escaped = true
			continue
		case brackets.depth > 0 || c == '[':
			if brackets.read(c); c == '\\' {
				text = `\\`
			}
		case strings.ContainsRune(`\.^$`, c):
			text = `\` + text
		case strings.ContainsRune("%_(", c):
			text = map[rune]string{'%': ".*", '_': ".", '(': "(?:"}[c]
		}
		dst, escaped = append(dst, text...), false
	}
	return append(dst, ")$"...), nil
}
