package deltastore

import (
	"slices"
	"sync"
	"sync/atomic"

	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Chunk is up to columnstore.BlockRows row versions, in the order of their insert epochs.
// One goroutine appends to it while any number read a prefix of it, without locks.
type Chunk struct {
	Deletes columnstore.DeleteVector

	columns []*vector.Vector // the writer's own headers

	// shared has the same arrays at their full capacity. It is replaced only when one of
	// them moves, so most appends reach readers through rows alone.
	shared atomic.Pointer[[]vector.Vector]
	rows   atomic.Int32
	bytes  atomic.Int64

	prefixes []atomic.Pointer[prefix] // by column, the one last asked for
}

// prefix is the first rows of one column.
type prefix struct {
	wide   *columnstore.Block
	narrow func() *columnstore.Block
	stats  func() columnstore.Stats
	reads  atomic.Int32
}

// readsToNarrow is how often a prefix of a growing chunk is read before narrowing it is likely to pay.
const readsToNarrow = 4

// NewChunk returns an empty chunk for rows like the given ones.
func NewChunk(like []*vector.Vector) *Chunk {
	c := &Chunk{columns: make([]*vector.Vector, len(like)), prefixes: make([]atomic.Pointer[prefix], len(like))}
	for i, v := range like {
		c.columns[i] = vector.New(v.Class)
	}
	c.share()
	return c
}

// successor returns an empty chunk with room for as much as c, which spares growing by steps.
func (c *Chunk) successor() *Chunk {
	next := NewChunk(c.columns)
	for i, v := range next.columns {
		heap := len(c.columns[i].Heap)
		v.Words, v.Heap = make([]int64, 0, c.Len()), make([]byte, 0, heap+heap/32)
	}
	next.share()
	return next
}

// Len returns the number of row versions, visible or not.
func (c *Chunk) Len() int { return int(c.rows.Load()) }

// Size returns the bytes that the rows take.
func (c *Chunk) Size() int64 { return c.bytes.Load() }

// Columns returns all the rows. Only the writer may call it, until it stops appending.
func (c *Chunk) Columns() []*vector.Vector { return c.columns }

// Append copies the selected rows, for which the chunk has room.
func (c *Chunk) Append(rows []*vector.Vector, sel []int32) {
	shared, moved := *c.shared.Load(), false
	for i, v := range c.columns {
		if v.Class == types.DecimalClass && v.Layout == vector.Plain && !staysPlain(v, rows[i], sel) {
			// Encoding rewrites the words, which readers may be looking at.
			v.Words = slices.Clone(v.Words)
			v.EncodeDecimals()
		}
		v.AppendRows(rows[i], sel)
		s := &shared[i]
		moved = moved || cap(v.Words) != len(s.Words) || cap(v.Heap) != len(s.Heap) ||
			cap(v.Nulls) != len(s.Nulls) || v.Layout != s.Layout || v.Scale != s.Scale
	}
	if moved {
		c.share()
	}
	c.rows.Add(int32(len(sel)))
}

// staysPlain reports whether the selected numerics of src fit 64 bits at the scale of v.
func staysPlain(v, src *vector.Vector, sel []int32) bool {
	if src.Layout == vector.Plain && src.Scale == v.Scale {
		return true
	}
	want, free := v.Scale, v.AllNull()
	for _, row := range sel {
		if src.IsNull(int(row)) {
			continue
		}
		_, scale, ok := src.Decimal(int(row)).Scaled()
		if !ok || scale != want && !free {
			return false
		}
		want, free = scale, false
	}
	return true
}

func (c *Chunk) share() {
	shared := make([]vector.Vector, len(c.columns))
	var bytes int64
	for i, v := range c.columns {
		shared[i] = vector.Vector{
			Class: v.Class, Layout: v.Layout, Scale: v.Scale,
			Words: v.Words[:cap(v.Words)], Nulls: v.Nulls[:cap(v.Nulls)], Heap: v.Heap[:cap(v.Heap)],
		}
		bytes += v.Size()
	}
	c.shared.Store(&shared)
	c.bytes.Store(bytes)
}

// LenAt returns how many of the rows were inserted by the given epoch.
func (c *Chunk) LenAt(epoch catalog.Epoch) int {
	rows := c.Len()
	shared := *c.shared.Load()
	epochs := shared[len(shared)-1].Words[:rows]
	if rows == 0 || epochs[rows-1] <= int64(epoch) {
		return rows
	}
	rows, _ = slices.BinarySearch(epochs, int64(epoch)+1)
	return rows
}

// View returns the first rows of a column, sharing their memory.
func (c *Chunk) View(column, rows int) *vector.Vector {
	v := new(vector.Vector)
	v.View(&(*c.shared.Load())[column], 0, rows)
	if v.Layout == vector.Spans {
		v.Heap = slices.Clip(v.Heap[:heapEnd(v.Words)])
	}
	return v
}

// heapEnd returns where the last of the spans ends. They ascend, but for the zeros under NULLs.
func heapEnd(spans []int64) int {
	for _, span := range slices.Backward(spans) {
		if span != 0 {
			offset, length := vector.SpanBounds(span)
			return offset + length
		}
	}
	return 0
}

// Block returns the first rows of a column.
func (c *Chunk) Block(column, rows int) *columnstore.Block {
	p := c.prefix(column, rows)
	if rows == columnstore.BlockRows || p.reads.Load() >= readsToNarrow || p.reads.Add(1) >= readsToNarrow {
		return p.narrow()
	}
	return p.wide
}

// Stats describes the first rows of a column.
func (c *Chunk) Stats(column, rows int) columnstore.Stats { return c.prefix(column, rows).stats() }

func (c *Chunk) prefix(column, rows int) *prefix {
	if p := c.prefixes[column].Load(); p != nil && p.wide.Len() == rows {
		return p
	}
	v := c.View(column, rows)
	if v.Layout == vector.Plain && v.Class != types.FloatClass {
		v.SetBounds(kernel.MinMax(v.Words))
	}
	block := columnstore.Wrap(v)
	p := &prefix{wide: block, narrow: sync.OnceValue(block.Narrowed), stats: sync.OnceValue(block.Stats)}
	c.prefixes[column].Store(p)
	return p
}
