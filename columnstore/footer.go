package columnstore

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"pilaster/columnstore/encoding"
	"pilaster/internal/types"
)

// A container ends with its footer and then a trailer, whose layout no version may change:
//
//	footer length (4) | version (4) | checksum of footer, length and version (8) | magic (8)
const (
	formatVersion = 2 // version 1 lacks only the scheme for words
	magic         = "PILASTER"
	trailerBytes  = 24

	maxFooterBytes = 1 << 30
)

// footer is the table of contents of a container.
type footer struct {
	columns  []Column
	sketches []Sketch    // by column
	starts   []int64     // the position of each group's first row, and then the row count
	blocks   []blockInfo // by group and then column, as they lie in the blob
}

type blockInfo struct {
	offset   int64
	size     int
	checksum uint64
	stats    Stats
}

func (f *footer) append(dst []byte) []byte {
	dst = encoding.AppendCount(dst, len(f.columns))
	for i, column := range f.columns {
		dst = append(binary.AppendUvarint(dst, uint64(column.ID)), byte(column.Class))
		dst = append(dst, f.sketches[i].ranks[:]...)
	}
	dst = encoding.AppendCount(dst, len(f.starts)-1)
	for group, end := range f.starts[1:] {
		dst = encoding.AppendCount(dst, int(end-f.starts[group]))
		for i, column := range f.columns {
			block := &f.blocks[group*len(f.columns)+i]
			dst = binary.LittleEndian.AppendUint64(encoding.AppendCount(dst, block.size), block.checksum)
			dst = block.stats.append(dst, column.Class)
		}
	}
	return dst
}

// seal returns the bytes that end a container, given its encoded footer.
func seal(footer []byte) []byte {
	tail := encoding.AppendCompressed(encoding.AppendCount(nil, len(footer)), footer)
	tail = binary.LittleEndian.AppendUint32(tail, uint32(len(tail)))
	tail = binary.LittleEndian.AppendUint32(tail, formatVersion)
	return append(binary.LittleEndian.AppendUint64(tail, xxh3.Hash(tail)), magic...)
}

// decode reads a compressed footer, which follows blockBytes of blocks.
func (f *footer) decode(data []byte, blockBytes int64) error {
	r := encoding.NewReader(data)
	data = r.Compressed(r.Count(maxFooterBytes))
	if err := r.Finish(); err != nil {
		return err
	}
	r = encoding.NewReader(data)
	f.readColumns(r)
	f.starts = []int64{0}
	var offset int64
	for group := range r.Count(r.Len()) {
		rows := r.Count(BlockRows)
		if rows == 0 {
			r.Fail("row group %d is empty", group)
			break
		}
		f.starts = append(f.starts, f.starts[group]+int64(rows))
		for _, column := range f.columns {
			block := blockInfo{offset, r.Count(math.MaxInt32), r.Uint64(), readStats(r, column.Class, rows)}
			f.blocks = append(f.blocks, block)
			offset += int64(block.size)
		}
	}
	if offset != blockBytes {
		r.Fail("it lists %d bytes of blocks, and there are %d", offset, blockBytes)
	}
	return r.Finish()
}

func (f *footer) readColumns(r *encoding.Reader) {
	n := r.Count(r.Len() / sketchRegisters)
	f.columns, f.sketches = make([]Column, n), make([]Sketch, n)
	for i := range n {
		f.columns[i] = Column{ColumnID(r.Uvarint()), types.Class(r.Count(int(types.DecimalClass)))}
		copy(f.sketches[i].ranks[:], r.Take(sketchRegisters))
		if slices.Max(f.sketches[i].ranks[:]) > maxSketchRank {
			r.Fail("the sketch of column %d is malformed", f.columns[i].ID)
		}
	}
}
