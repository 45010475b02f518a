package columnstore

import (
	"encoding/binary"
	"iter"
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
	formatVersion = 3
	pathsVersion  = 3 // the first whose footer lists encodings and paths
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
	encoding Encoding
	paths    *pathList // or nil. Their blocks lie just before this one.
}

// pathList is the stored paths of a block of documents.
type pathList struct {
	// names are shared by neighbouring groups that have the same, so a scan searches memory that it has just read.
	names []Path
	infos []pathInfo
	slots [][pathSlots]slot
}

func (l *pathList) all() iter.Seq2[Path, *pathInfo] {
	return func(yield func(Path, *pathInfo) bool) {
		for i := 0; l != nil && i < len(l.names) && yield(l.names[i], &l.infos[i]); {
			i++
		}
	}
}

func (l *pathList) len() int {
	if l == nil {
		return 0
	}
	return len(l.names)
}

// pathInfo describes the block of one path in a block of documents.
type pathInfo struct {
	blockInfo
	kind     PathKind
	hasNulls bool // of JSON's own
}

// cover notes the bytes of the block.
func (b *blockInfo) cover(data []byte) { b.size, b.checksum = len(data), xxh3.Hash(data) }

func (b *blockInfo) append(dst []byte, class types.Class) []byte {
	dst = binary.LittleEndian.AppendUint64(encoding.AppendCount(dst, b.size), b.checksum)
	return append(b.stats.append(dst, class), byte(b.encoding))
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
			dst = encoding.AppendCount(dst, block.paths.len())
			for path, p := range block.paths.all() {
				dst = append(encoding.AppendBytes(dst, []byte(path)), byte(p.kind), byte(types.BoolValue(p.hasNulls).Word))
				dst = p.append(dst, p.kind.class())
			}
			dst = block.append(dst, column.Class)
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
func (f *footer) decode(data []byte, version uint32, blockBytes int64) error {
	r := encoding.NewReader(data)
	data = r.Compressed(r.Count(maxFooterBytes))
	if err := r.Finish(); err != nil {
		return err
	}
	r = encoding.NewReader(data)
	f.readColumns(r)
	f.starts = []int64{0}
	blocks := blockLister{Reader: r, version: version, lastNames: map[ColumnID][]Path{}}
	for group := range r.Count(r.Len()) {
		rows := r.Count(BlockRows)
		if rows == 0 {
			r.Fail("row group %d is empty", group)
			break
		}
		f.starts = append(f.starts, f.starts[group]+int64(rows))
		for _, column := range f.columns {
			paths := blocks.paths(column.ID, rows)
			block := blocks.next(column.Class, rows)
			block.paths = paths
			f.blocks = append(f.blocks, block)
		}
	}
	if blocks.offset != blockBytes {
		r.Fail("it lists %d bytes of blocks, and there are %d", blocks.offset, blockBytes)
	}
	return r.Finish()
}

// blockLister reads a footer's entries for blocks, which lie end to end.
type blockLister struct {
	*encoding.Reader
	version   uint32
	offset    int64
	lastNames map[ColumnID][]Path
}

func (l *blockLister) next(class types.Class, rows int) blockInfo {
	b := blockInfo{offset: l.offset, size: l.Count(math.MaxInt32), checksum: l.Uint64(), stats: readStats(l.Reader, class, rows), encoding: unrecorded}
	if l.offset += int64(b.size); l.version >= pathsVersion {
		b.encoding = Encoding(l.Byte())
	}
	return b
}

func (l *blockLister) paths(column ColumnID, rows int) *pathList {
	if l.version < pathsVersion {
		return nil
	}
	n := l.Count(maxPaths)
	if n == 0 {
		return nil
	}
	list := &pathList{make([]Path, n), make([]pathInfo, n), make([][pathSlots]slot, n)}
	for i := range n {
		p := &list.infos[i]
		list.names[i], p.kind, p.hasNulls = Path(l.Bytes()), PathKind(l.Count(int(mixedKind))), l.Count(1) == 1
		p.blockInfo = l.next(p.kind.class(), rows)
	}
	if slices.Equal(list.names, l.lastNames[column]) {
		list.names = l.lastNames[column]
	}
	l.lastNames[column] = list.names
	return list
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
