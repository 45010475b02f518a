package kernel

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestComparisons(t *testing.T) {
	forAll(t, func(t *testing.T, r *rand.Rand, n int) {
		a, b, flip := anyInts(r, n), anyInts(r, n), r.Int64N(2)
		copy(b, a[:n/3])
		checkWrites(t, "Less", n, func(dst []int64) { Less(dst, a, b, flip) }, func(i int) int64 { return truth(a[i] < b[i]) ^ flip })
		checkWrites(t, "Equal", n, func(dst []int64) { Equal(dst, a, b, flip) }, func(i int) int64 { return truth(a[i] == b[i]) ^ flip })
	})
}

func TestIndex(t *testing.T) {
	forAll(t, func(t *testing.T, r *rand.Rand, n int) {
		letters := make([]byte, n+20)
		for i := range letters {
			letters[i] = "abc"[r.IntN(3)]
		}
		from := r.IntN(n + 1)
		text, needle := letters[:n], letters[from:from+r.IntN(20)]
		if got, want := Index(text, needle), bytes.Index(text, needle); got != want {
			t.Fatalf("Index(%s, %s) = %d, want %d", text, needle, got, want)
		}
	})
}
