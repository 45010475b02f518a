package pattern

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pilaster/query/function"
	"pilaster/query/function/collation"
)

func choose(r *rand.Rand, options ...string) string { return options[r.IntN(len(options))] }

func randomPattern(r *rand.Rand, depth int) (pattern string) {
	for range 1 + r.IntN(3) {
		switch n := r.IntN(12); {
		case n == 0:
			pattern += choose(r, "^", "$", `\A`, `\Z`)
			continue
		case n < 6 && depth > 0:
			pattern += choose(r, "(", "(", "(?:") + randomPattern(r, depth-1) + ")"
		default:
			pattern += choose(r, "a", "b", ".", "[ab]", "é", `\n`)
		}
		pattern += choose(r, "", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,2}?")
	}
	if r.IntN(4) == 0 {
		pattern += "|" + randomPattern(r, depth-1)
	}
	return pattern
}

func TestAutomataFindWhatTheSearchDoes(t *testing.T) {
	r, call := rand.New(rand.NewPCG(1, 2)), &function.Call{Session: new(function.Session)}
	for range 1500 {
		pattern := choose(r, "", "(?n)") + randomPattern(r, 2)
		var both [2]*regex
		for i := range both {
			var err error
			if both[i], err = compileRegex(pattern, options{}, collation.LettersOf("")); err != nil {
				t.Fatal(pattern, err)
			}
		}
		both[0].uses = math.MinInt // so that it never makes an automaton
		for range 20 {
			var text strings.Builder
			for range r.IntN(10) {
				text.WriteString(choose(r, "a", "a", "b", "\n", "é"))
			}
			var found [2][]span
			for i, re := range both {
				s := re.search(call, []byte(text.String()))
				for match := range s.all(0) {
					found[i] = append(found[i], s.captures(match)...)
				}
			}
			if !slices.Equal(found[0], found[1]) {
				t.Fatalf("%s in %q finds %v, want %v", pattern, &text, found[1], found[0])
			}
		}
	}
}
