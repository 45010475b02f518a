package collation

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"pilaster/internal/types"
)

func TestComparerAgreesOnLettersAndMarks(t *testing.T) {
	r, common := rand.New(rand.NewPCG(5, 6)), []rune("aAlL·e\u0301\u0306иИ ß-1")
	text := func(n int) (chars []rune) {
		for range r.IntN(n) {
			chars = append(chars, []rune{common[r.IntN(len(common))], 1 + r.Int32N(0x7f), 1 + r.Int32N(0x560)}[r.IntN(3)])
		}
		return chars
	}
	for _, c := range []types.Collation{"icu:und", "libc:en_US.UTF-8"} {
		comparer, err := NewComparer(c)
		if err != nil {
			t.Fatal(err)
		}
		for range 200_000 {
			start := string(text(14))
			a, b := start+string(text(4)), start+string(text(4))
			keys := sortKeys(comparer.keyer, []string{a, b})
			if got, _ := comparer.Compare([]byte(a), []byte(b)); got != bytes.Compare(keys[0], keys[1]) {
				t.Fatalf("in %s, %+q and %+q compare as %d", c, a, b, got)
			}
		}
	}
}
