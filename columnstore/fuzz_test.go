package columnstore

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"pilaster/columnstore/encoding"
	"pilaster/internal/blob"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/internal/vfs"
)

// readFile reads a container in every way, and fails the test on any error but one of damage.
func readFile(t *testing.T, file []byte) {
	store := newStore(t, vfs.NewSimulated())
	must(t, blob.Put(store, "c", slices.Clone(file)))
	c, err := Open(store, "c", NewCache(1<<20))
	if err == nil {
		defer c.Close()
		for column := 0; column < len(c.Columns()) && c.Groups() > 0; column++ {
			for row := 0; row < min(c.GroupRows(0), 20) && err == nil; row++ {
				err = c.Value(0, column, row, new(vector.Vector))
			}
		}
	}
	if err == nil {
		err = readAll(c)
	}
	if err != nil && !slices.Contains([]sqlerr.Code{sqlerr.DataCorrupted, sqlerr.FeatureNotSupported}, sqlerr.From(err).Code) {
		t.Fatal(err)
	}
}

func FuzzContainerFile(f *testing.F) {
	store := newStore(f, vfs.NewSimulated())
	must(f, write(store, "c", everyShape(rand.New(rand.NewPCG(1, 2)), 3)[:2]...))
	file, err := blob.Get(store, "c")
	must(f, err)
	f.Add(file)
	f.Add(file[len(file)-trailerBytes:])
	f.Fuzz(readFile)
}

// FuzzPages gives a block of strings a true checksum, so that its pages are read whatever they hold.
func FuzzPages(f *testing.F) {
	v := vector.New(types.BytesClass)
	for _, word := range []string{"ab", "", "cde", "f"} {
		v.AppendBytes([]byte(strings.Repeat(word, encoding.PageBytes)))
	}
	v.AppendNull()
	data, stats, _ := appendBlock(nil, v, new(Sketch))
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		end := footer{
			columns: []Column{{1, types.BytesClass}}, sketches: make([]Sketch, 1), starts: []int64{0, int64(v.Len())},
			blocks: []blockInfo{{size: len(data), checksum: xxh3.Hash(data), stats: stats}},
		}
		readFile(t, slices.Concat(data, seal(end.append(nil))))
	})
}
