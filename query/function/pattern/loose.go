package pattern

import (
	"slices"
	"unicode/utf8"

	"pilaster/query/function"
	"pilaster/query/function/collation"
)

// matchesLoosely is matches in a nondeterministic collation. There a literal may match several
// lengths of text, so it follows every place that the pattern so far can reach.
func (l *like) matchesLoosely(call *function.Call, search *collation.Searcher, text []byte) (bool, error) {
	places := []int{0}
	for i, s := range l.segments {
		if i > 0 && len(places) > 0 {
			places = boundariesFrom(text, places[0])
		}
		for _, p := range s.pieces {
			var next []int
			for _, at := range places {
				rest, ok := l.skipChars(text[at:], p.skip)
				switch at, known := len(text)-len(rest), len(next); {
				case !ok:
				case p.literal == nil:
					next = append(next, at)
				case len(rest) > 0: // Postgres tries no literal on nothing
					next = search.AppendPrefixes(next, rest, p.literal)
					for n := known; n < len(next); n++ {
						next[n] += at
					}
				}
				if err := call.Interrupted(); err != nil {
					return false, err
				}
			}
			slices.Sort(next)
			places = slices.Compact(next)
		}
	}
	return slices.Contains(places, len(text)), search.Err()
}

func boundariesFrom(text []byte, at int) (places []int) {
	for ; at < len(text); at++ {
		if utf8.RuneStart(text[at]) {
			places = append(places, at)
		}
	}
	return append(places, len(text))
}
