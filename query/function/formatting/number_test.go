package formatting

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestPlainFloatsPrintAsStrconvDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50000 {
		x, fraction := float64(r.Int64N(2e6)-1e6)/math.Pow10(r.IntN(8)), r.IntN(21)
		if r.IntN(2) == 0 {
			x = r.NormFloat64() * math.Pow10(r.IntN(30)-12)
		}
		if got, want := appendPlainFloat(nil, x, fraction), strconv.FormatFloat(x, 'f', fraction, 64); string(got) != want {
			t.Fatalf("%v with %d digits is %s, want %s", x, fraction, got, want)
		}
	}
}
