package columnstore

import (
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"pilaster/internal/blob"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/internal/vfs"
)

func everyShape(r *rand.Rand, rows int) (columns []*vector.Vector) {
	for _, s := range shapes {
		columns = append(columns, s.generate(r, rows, pick(r, 0, 0.2)))
	}
	return columns
}

// readAll loads and reads every block.
func readAll(c *Container) error {
	for group := range c.Groups() {
		for column := range c.Columns() {
			b, err := c.Block(group, column)
			if err != nil {
				return err
			}
			touch(b)
		}
	}
	return nil
}

func touch(b *Block) {
	v := new(vector.Vector)
	b.ReadRange(0, b.Len(), v)
	StatsOf(v.Clone())
}

func TestContainerKeepsItsRows(t *testing.T) {
	const rows, cacheBytes = 2*BlockRows + 77, 1 << 20
	r, store := rand.New(rand.NewPCG(1, 2)), newStore(t, vfs.NewSimulated())
	columns, order := everyShape(r, rows), vector.Sequence(rows)
	r.Shuffle(rows, func(i, j int) { order[i], order[j] = order[j], order[i] })
	w, err := NewWriter(store, "c", describe(columns))
	must(t, err)
	for part := range slices.Chunk(order, 5000) {
		must(t, w.AppendRows(columns, part))
	}
	must(t, w.Commit())

	cache := NewCache(cacheBytes)
	c := open(t, store, "c", cache)
	if group, row := c.Locate(rows - 1); c.Rows() != rows || c.Size() != w.Size() || group != 2 || row != 76 {
		t.Fatalf("%d rows in %d bytes end at row %d of group %d", c.Rows(), c.Size(), row, group)
	}
	for group := range c.Groups() {
		for column, want := range columns {
			b, err := c.Block(group, column)
			must(t, err)
			got := new(vector.Vector)
			b.ReadRange(0, b.Len(), got)
			checkRows(t, got, want, c.GroupRows(group), func(i int) int { return int(order[int(c.GroupStart(group))+i]) })
			checkStats(t, c.Stats(group, column), got)
			if cache.Used() > cacheBytes {
				t.Fatalf("the cache holds %d bytes", cache.Used())
			}
		}
	}
	must(t, c.Close())
	if _, err := c.Block(0, 0); err == nil || cache.Used() != 0 {
		t.Fatalf("a closed container gives %v, and keeps %d bytes cached", err, cache.Used())
	}
}

func TestWideRowsEndGroupsEarly(t *testing.T) {
	v := new(vector.Vector)
	v.Repeat(types.BytesClass, types.Value{Bytes: make([]byte, maxGroupBytes/stringWeight/3)}, 5)
	if c := containerOf(t, NewCache(0), v); c.Groups() != 3 || c.Rows() != 5 {
		t.Fatalf("%d rows make %d groups", c.Rows(), c.Groups())
	}
}

func TestSketchCountsDistinctValues(t *testing.T) {
	for _, distinct := range []int{1, 50, 30_000} {
		v := vector.New(types.IntClass)
		for i := range 40_000 {
			v.AppendWord(int64(i % distinct))
		}
		if got := containerOf(t, NewCache(0), v).Sketch(0).Estimate(); math.Abs(got/float64(distinct)-1) > 0.08 {
			t.Errorf("%d distinct values are estimated as %.0f", distinct, got)
		}
	}
}

// smallContainer returns the bytes of one, and a function that opens and reads such bytes.
func smallContainer(t testing.TB) (data []byte, read func([]byte) error) {
	store := newStore(t, vfs.NewSimulated())
	must(t, write(store, "c", everyShape(rand.New(rand.NewPCG(1, 2)), 9)...))
	data, err := blob.Get(store, "c")
	must(t, err)
	return data, func(data []byte) error {
		must(t, blob.Put(store, "c", slices.Clone(data)))
		c, err := Open(store, "c", NewCache(0))
		if err != nil {
			return err
		}
		defer c.Close()
		return readAll(c)
	}
}

func TestAnyDamageIsDetected(t *testing.T) {
	data, read := smallContainer(t)
	must(t, read(data))
	expect := func(what string, at int, err error) {
		if err == nil || sqlerr.From(err).Code != sqlerr.DataCorrupted || !strings.Contains(err.Error(), "container c") {
			t.Fatalf("%s at byte %d of %d gave %v", what, at, len(data), err)
		}
	}
	for at := range data {
		data[at] ^= 1 << (at % 8)
		expect("a flipped bit", at, read(data))
		data[at] ^= 1 << (at % 8)
		expect("an end", at, read(data[:at]))
	}
}

// The files hold everyShape as earlier releases wrote it, so shapes may only be added at the end.
func TestEarlierVersionsOpen(t *testing.T) {
	for _, name := range []string{"version1.col", "version2.col"} {
		file, err := os.ReadFile("testdata/" + name)
		must(t, err)
		store := newStore(t, vfs.NewSimulated())
		must(t, blob.Put(store, "c", file))
		c := open(t, store, "c", NewCache(1<<20))
		for column, want := range everyShape(rand.New(rand.NewPCG(1, 2)), int(c.Rows()))[:len(c.Columns())] {
			b, err := c.Block(0, column)
			must(t, err)
			got := new(vector.Vector)
			b.ReadRange(0, b.Len(), got)
			checkRows(t, got, want, want.Len(), func(i int) int { return i })
			if usage := c.Usage(0, column); len(usage) != 1 || usage[0].Encoding != unrecorded {
				t.Errorf("column %d of %s takes %v", column, name, usage)
			}
		}
	}
}

func TestNewerContainerIsRefused(t *testing.T) {
	data, read := smallContainer(t)
	trailer := data[len(data)-trailerBytes:]
	binary.LittleEndian.PutUint32(trailer[4:], formatVersion+1)
	start := len(data) - trailerBytes - int(binary.LittleEndian.Uint32(trailer))
	binary.LittleEndian.PutUint64(trailer[8:], xxh3.Hash(data[start:len(data)-16]))
	if err := read(data); err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
		t.Fatalf("opening gave %v", err)
	}
}

// Whichever call fails, the error is reported, and the container is whole or absent.
func TestFailedCallsAreReported(t *testing.T) {
	columns := everyShape(rand.New(rand.NewPCG(1, 2)), 100)[:3]
	for call, failed := 1, true; failed; call++ {
		fs := vfs.NewSimulated()
		store := newStore(t, fs)
		fs.FailCall(call)
		err := write(store, "c", columns...)
		if err == nil {
			var c *Container
			if c, err = Open(store, "c", NewCache(0)); err == nil {
				err = errors.Join(readAll(c), c.Close())
			}
		}
		if failed = fs.Failed(); errors.Is(err, vfs.ErrInjected) != failed {
			t.Fatalf("failing call %d gave %v", call, err)
		}
		store = newStore(t, fs.Crash(50, uint64(call)))
		if names, _ := store.List(); len(names) > 0 {
			must(t, readAll(open(t, store, "c", NewCache(0))))
		}
	}
}

// Checksums keep damage from the decoders, but a block is safe to read even without them.
func FuzzBlock(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, rows := range []int{3, 600} {
		for _, v := range everyShape(r, rows) {
			data, stats, _ := appendBlock(nil, v, new(Sketch))
			f.Add(data, byte(v.Class), uint16(rows-1), uint16(stats.Nulls))
		}
	}
	worded, _, _ := appendBlock(nil, texts("", prose).generate(r, 2000, 0), new(Sketch))
	f.Add(worded, byte(types.BytesClass), uint16(2000-1), uint16(0))
	f.Fuzz(func(t *testing.T, data []byte, class byte, lastRow, nulls uint16) {
		stats := Stats{Rows: 1 + int(lastRow)%BlockRows}
		stats.Nulls = int(nulls) % (stats.Rows + 1)
		b, err := decodeBlock(data, types.Class(class%4), &stats)
		if err != nil {
			return
		}
		if touch(b); b.Len() != stats.Rows {
			t.Fatalf("the block has %d rows, and not %d", b.Len(), stats.Rows)
		}
	})
}

func FuzzFooter(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, v := range everyShape(r, 5) {
		footer := containerOf(f, NewCache(0), v).footer
		f.Add(footer.append(nil), int64(footer.blocks[0].size))
	}
	withPaths := documentsContainer(f, NewCache(0), generateDocuments(r, 40))
	f.Add(withPaths.footer.append(nil), withPaths.footer.blocks[0].offset+int64(withPaths.footer.blocks[0].size))
	f.Fuzz(func(t *testing.T, data []byte, blockBytes int64) {
		_ = new(footer).decode(data, formatVersion, blockBytes) // as compressed bytes, it need only not panic
		var got footer
		sealed := seal(data)
		if got.decode(sealed[:len(sealed)-trailerBytes], formatVersion, blockBytes) != nil {
			return
		}
		if len(got.blocks) != len(got.columns)*(len(got.starts)-1) {
			t.Fatalf("there are %d blocks for %d columns of %d groups", len(got.blocks), len(got.columns), len(got.starts)-1)
		}
		for _, block := range got.blocks {
			if block.offset+int64(block.size) > blockBytes || block.stats.Nulls > block.stats.Rows {
				t.Fatalf("block %+v was accepted", block)
			}
		}
	})
}
