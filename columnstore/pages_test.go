package columnstore

import (
	"math/rand/v2"
	"strings"
	"testing"

	"pilaster/columnstore/encoding"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// longStrings has NULLs, empty strings, and strings that span pages. Some pages do not compress.
func longStrings(r *rand.Rand, rows int) *vector.Vector {
	v := vector.New(types.BytesClass)
	for range rows {
		switch size := r.IntN(3 * encoding.PageBytes >> r.IntN(10)); r.IntN(8) {
		case 0:
			v.AppendNull()
		case 1:
			v.AppendBytes(nil)
		case 2:
			v.AppendBytes([]byte(randomBytes(r, size)))
		default:
			v.AppendBytes([]byte(strings.Repeat(randomBytes(r, 8), size/8)))
		}
	}
	return v
}

func TestValueMatchesTheBlock(t *testing.T) {
	const rows = 800
	r := rand.New(rand.NewPCG(3, 4))
	columns := append(everyShape(r, rows), longStrings(r, rows))
	for _, limit := range []int64{1 << 18, 1 << 30} {
		cache := NewCache(limit)
		c, got := containerOf(t, cache, columns...), new(vector.Vector)
		for _, position := range r.Perm(rows) {
			group, row := c.Locate(int64(position))
			for _, column := range []int{r.IntN(len(columns)), len(columns) - 1} {
				must(t, c.Value(group, column, row, got))
				checkRows(t, got, columns[column], 1, func(int) int { return position })
			}
		}
		b, err := c.Block(0, len(columns)-1)
		must(t, err)
		b.ReadRange(0, b.Len(), got)
		checkRows(t, got, columns[len(columns)-1], b.Len(), func(i int) int { return i })
		if must(t, c.Close()); limit == 1<<30 && cache.Used() != 0 {
			t.Errorf("a closed container keeps %d bytes cached", cache.Used())
		}
	}
}

func TestValueLoadsOnlyItsPages(t *testing.T) {
	r, v, cache := rand.New(rand.NewPCG(5, 6)), vector.New(types.BytesClass), NewCache(1<<30)
	for range 200 { // few enough for a dictionary, which would be read whole
		v.AppendBytes([]byte(randomBytes(r, 20_000)))
	}
	must(t, containerOf(t, cache, v).Value(0, 0, 100, new(vector.Vector)))
	if used := cache.Used(); used > 3*encoding.PageBytes {
		t.Errorf("one value took %d bytes of the cache", used)
	}
}
