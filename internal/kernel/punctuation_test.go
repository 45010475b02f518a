package kernel

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestPunctuation(t *testing.T) {
	forAll(t, func(t *testing.T, r *rand.Rand, n int) {
		text := make([]byte, n)
		for i := range text {
			text[i] = "\"\\,{}[]a|\x02\x0c\xfb"[r.IntN(12)]
		}
		var p Punctuation
		if found := p.Find(text); found != (level != levelPortable) {
			t.Fatalf("Find reports %v", found)
		} else if !found {
			return
		}
		for kind, chars := range []string{`"`, `\`, ",", "[{", "]}"} {
			for i, c := range text[:min(n, 64)] {
				if got := p[kind]>>i&1 != 0; got != (strings.IndexByte(chars, c) >= 0) {
					t.Fatalf("byte %d of %q is marked %v for %s", i, text, got, chars)
				}
			}
		}
	})
}
