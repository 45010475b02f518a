package history

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pilaster/internal/catalog"
)

func drawMetadata(r *rand.Rand) *catalog.Metadata {
	m := copyOf(nil)
	for range r.IntN(4) {
		var text strings.Builder
		for range r.IntN(6) {
			text.WriteString([]string{"a\n", "b\n", "é\t\n", "\n", "a"}[r.IntN(5)])
		}
		m.Catalogs[fmt.Sprint(r.IntN(3))] = text.String()
		m.Definitions[fmt.Sprint(r.IntN(3))] = catalog.Definition{Plain: text.String()}
	}
	return m
}

func TestStoredChangesUndoMetadata(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		before, after := drawMetadata(r), drawMetadata(r)
		var c Change
		c.Note(&catalog.Catalog{Metadata: before}, catalog.Edit{Metadata: after})
		data, err := c.encode()
		if err != nil {
			t.Fatal(err)
		}
		stored, err := decodeChange(data)
		if err != nil {
			t.Fatal(err)
		}
		if stored.Metadata.apply(after); !after.Equal(before) {
			t.Fatalf("undoing gave %q, and not %q", after, before)
		}
	}
}

func FuzzChange(f *testing.F) {
	seed, _ := (&Change{Tables: map[catalog.TableID]*catalog.Table{1: nil}, Metadata: undoOf(drawMetadata(rand.New(rand.NewPCG(1, 1))), copyOf(nil))}).encode()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := decodeChange(data)
		if err != nil {
			return
		}
		r := newRewind(new(catalog.Catalog), 5)
		if r.step(c, c.Complete); r.catalog() == nil || r.epoch > 5 {
			t.Fatalf("undoing led to epoch %d", r.epoch)
		}
	})
}
