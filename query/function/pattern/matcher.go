package pattern

import (
	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/function/collation"
)

// Matcher reports whether a text holds a match. It serves one goroutine.
type Matcher func(call *function.Call, text []byte) (bool, error)

// NewMatcher compiles a regular expression, with flags that are valid for regexp_like.
func NewMatcher(pattern, flags string, c types.Collation) (Matcher, error) {
	var o options
	for _, letter := range flags {
		o.set(letter)
	}
	re, err := compileRegex(pattern, o, collation.LettersOf(c))
	return func(call *function.Call, text []byte) (bool, error) {
		s := re.search(call, text)
		matches := s.matches()
		return matches, s.err
	}, err
}
