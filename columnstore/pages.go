package columnstore

import (
	"math"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"pilaster/columnstore/encoding"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// pageIndex says where the values of a block of long strings lie, so that one of them can
// be had without reading the others. It is made when it is first needed, and kept in the cache.
type pageIndex struct {
	size  int // of the strings, end to end
	pages []page
}

type page struct {
	slot
	offset   int64 // in the container
	size     int
	checksum uint64 // taken while the whole block, which has one, was at hand
}

func (x *pageIndex) bytes() int64 {
	if x == nil {
		return 0
	}
	return int64(len(x.pages)) * int64(unsafe.Sizeof(page{}))
}

// Value resets out to one row of a block. Of long strings, it loads little more than that one:
// an update that keeps a large value must fetch it, from wherever in the table it is.
func (c *Container) Value(group, column, row int, out *vector.Vector) error {
	out.Reset(types.BytesClass)
	if paged, err := c.AppendPaged(out, group, column, []int32{int32(row)}); paged || err != nil {
		return err
	}
	b, err := c.Block(group, column)
	if err == nil {
		b.ReadRange(row, row+1, out)
	}
	return err
}

// AppendPaged appends the selected rows of a block of long strings to dst, by way of their pages.
// It reports false for any other block, and for one that is in the cache whole.
func (c *Container) AppendPaged(dst *vector.Vector, group, column int, sel []int32) (paged bool, err error) {
	if c.sources[column].absent != nil {
		return false, nil
	}
	column = c.sources[column].stored
	i := c.index(group, column)
	if c.footer.columns[column].Class != types.BytesClass || c.cache.get(&c.slots[i]) != nil {
		return false, nil
	}
	index, err := c.cached(&c.pageIndexes()[i], func() (*Block, error) { return c.indexPages(group, column) })
	if err != nil || index.paged == nil {
		return false, err
	}
	var value []byte
	for _, row := range sel {
		if index.form.Nulls != nil && index.form.Nulls[row] {
			dst.AppendNull()
			continue
		}
		if value, err = c.readSpan(value[:0], index.paged, index.words.At(int(row))); err != nil {
			return true, err
		}
		dst.AppendBytes(value)
	}
	return true, nil
}

func (c *file) pageIndexes() []slot {
	c.indexing.Do(func() { c.indexes = make([]slot, len(c.slots)) })
	return c.indexes
}

// indexPages returns a block that has the spans of the strings, and their pages in the place
// of a heap. It is empty unless the stored block is in pages.
func (c *file) indexPages(group, column int) (*Block, error) {
	info := &c.footer.blocks[c.index(group, column)]
	data, err := c.readBlock(info, group, column)
	if err != nil || info.stats.Nulls == info.stats.Rows {
		return new(Block), err
	}
	scratch := encoding.NewScratch()
	defer scratch.Release()
	d := newBlockDecoder(data, types.BytesClass, &info.stats, scratch[:])
	if d.Byte() != formStrings {
		return new(Block), nil
	}
	size, paged := d.StringSpans(d.values)
	if !paged {
		return new(Block), nil
	}
	d.paged = &pageIndex{size: size, pages: make([]page, (size+encoding.PageBytes-1)/encoding.PageBytes)}
	for i := range d.paged.pages {
		stored, p := d.Bytes(), &d.paged.pages[i]
		p.offset, p.size, p.checksum = info.offset+int64(len(data)-d.Reader.Len()-len(stored)), len(stored), xxh3.Hash(stored)
	}
	if err := d.Finish(); err != nil {
		return nil, c.undecodable(group, column, err)
	}
	d.pack(math.MaxUint64, 0, 1)
	return d.Block, nil
}

// readSpan returns a string in value's memory.
func (c *file) readSpan(value []byte, index *pageIndex, span int64) ([]byte, error) {
	offset, length := vector.SpanBounds(span)
	for value = slices.Grow(value, length); len(value) < length; {
		at := offset + len(value)
		n := at / encoding.PageBytes
		b, err := c.cached(&index.pages[n].slot, func() (*Block, error) {
			return c.loadPage(&index.pages[n], min(encoding.PageBytes, index.size-n*encoding.PageBytes))
		})
		if err != nil {
			return nil, err
		}
		rest := b.form.Heap[at%encoding.PageBytes:]
		value = append(value, rest[:min(len(rest), length-len(value))]...)
	}
	return value, nil
}

// loadPage returns a block that has only a heap, of the given size.
func (c *file) loadPage(p *page, size int) (*Block, error) {
	data := make([]byte, p.size)
	if err := c.read(data, p.offset); err != nil {
		return nil, err
	}
	if xxh3.Hash(data) != p.checksum {
		return nil, c.damaged("the page at byte %d fails its checksum", p.offset)
	}
	r := encoding.NewReader(data)
	b := &Block{form: vector.Vector{Heap: r.Compressed(size)}}
	if err := r.Finish(); err != nil {
		return nil, c.damaged("in the page at byte %d, %v", p.offset, err)
	}
	return b, nil
}
