package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// randomValue is jsonb with few different parts, so that pairs often agree for a while.
func randomValue(r *rand.Rand, depth int) string {
	scalars := []string{`null`, `true`, `1`, `1.0`, `1.05`, `10`, `-1.50`, `"a"`, `"1.0"`, `"[,"`, `"}, {` + strings.Repeat("]", 70) + `"`, `"\"]"`}
	if depth == 0 || r.IntN(3) == 0 {
		return scalars[r.IntN(len(scalars)-r.IntN(2))]
	}
	items, brackets := make([]string, []int{0, 1, 1, 2, 2, 3, 3, 130}[r.IntN(7+r.IntN(2))]), []string{"[]", "{}"}[r.IntN(2)]
	for i := range items {
		if items[i] = randomValue(r, (depth-1)*min(1, 9/len(items))); brackets == "{}" {
			items[i] = fmt.Sprintf(`"k%d": %s`, 2*i+r.IntN(2), items[i])
		}
	}
	return brackets[:1] + strings.Join(items, ", ") + brackets[1:]
}

func TestComparisonsAgreeWithKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var o Orderer
	for range 50_000 {
		a, b := []byte(randomValue(r, 3)), []byte(randomValue(r, 3))
		if r.IntN(2) == 0 {
			b = bytes.Replace(a, []byte([]string{" 1,", "1.0", "null", "[]"}[r.IntN(4)]), []byte([]string{" 1,", "1.0", "1.00", "[1]"}[r.IntN(4)]), 1)
		}
		if canonical, err := new(Parser).AppendCanonical(nil, b); err == nil {
			b = canonical
		} else {
			continue
		}
		x, _ := o.AppendKey(nil, a)
		y, _ := o.AppendKey(nil, b)
		order, _ := o.Compare(a, b)
		if order != bytes.Compare(x, y) || Equal(a, b) != (order == 0) || Equal(a, b) != bytes.Equal(AppendEqualityKey(nil, a), AppendEqualityKey(nil, b)) {
			t.Fatalf("%s and %s compare as %d, and their keys as %d", a, b, order, bytes.Compare(x, y))
		}
	}
}

func TestArraysAreCountedAndSkipped(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		text := []byte("[" + randomValue(r, 3) + ", " + randomValue(r, 3) + "]")
		for c := Walk(text); c.Next(); {
			var want []json.RawMessage
			if !json.Valid(c.Value) || KindOf(c.Value) == Array && (json.Unmarshal(c.Value, &want) != nil || Count(c.Value) != len(want)) {
				t.Fatalf("%s holds %s, of %d items", text, c.Value, Count(c.Value))
			}
		}
	}
}
