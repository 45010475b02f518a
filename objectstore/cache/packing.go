package cache

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"pilaster/columnstore/encoding"
	"pilaster/internal/blob"
)

// In a bucket a blob is packed: its sections are regrouped into pieces, each of one stream, so that a
// column of a container takes one request and not one for each row group.
//
//	pieces   end to end, each with its sections in the blob's order
//	index    u pieces, a checksum (8) for each; u sections, and for each its u length and u piece
//	trailer  index length (4) | version (4) | checksum of index, length and version (8) | magic (8)
const (
	packingVersion = 1
	packingMagic   = "PILAPACK"
	trailerBytes   = 24

	// A request costs about as much time as 2 MB of its reply.
	pieceBytes = 4 << 20
	// Streams below this share a piece.
	smallStreamBytes = 8 << 10
	maxSectionBytes  = 1 << 40
)

var errMalformed = errors.New("it is not a packed container, or its index is damaged")

// index says where the bytes of a blob lie in its packed form.
type index struct {
	size   int64 // of the blob
	spans  []span
	pieces []piece
}

type span struct {
	offset int64 // in the blob
	within int64 // its piece
	length int64
	piece  int
}

type piece struct {
	offset, size int64
	checksum     uint64
}

func (x *index) add(length int64, piece int) {
	x.spans = append(x.spans, span{offset: x.size, within: x.pieces[piece].size, length: length, piece: piece})
	x.size, x.pieces[piece].size = x.size+length, x.pieces[piece].size+length
}

func (x *index) placePieces() {
	for i := 1; i < len(x.pieces); i++ {
		x.pieces[i].offset = x.pieces[i-1].offset + x.pieces[i-1].size
	}
}

// find returns the rest of the span that holds an offset below the size.
func (x *index) find(offset int64) span {
	s := x.spans[sort.Search(len(x.spans), func(i int) bool { return x.spans[i].offset > offset })-1]
	skipped := offset - s.offset
	return span{offset: offset, within: s.within + skipped, length: s.length - skipped, piece: s.piece}
}

// arrange puts the small streams last but one, so that they tend to come with the footer and the index.
func arrange(sections []blob.Section) *index {
	sections = slices.DeleteFunc(slices.Clone(sections), func(s blob.Section) bool { return s.Length == 0 })
	sizes, last := map[int]int64{}, 0
	for _, s := range sections {
		sizes[s.Stream] += s.Length
		last = max(last, s.Stream)
	}
	members := map[int][]int{}
	for i, s := range sections {
		switch {
		case s.Stream == last:
			s.Stream++
		case sizes[s.Stream] < smallStreamBytes:
			s.Stream = last
		}
		members[s.Stream] = append(members[s.Stream], i)
	}
	x, homes := new(index), make([]int, len(sections))
	for _, stream := range slices.Sorted(maps.Keys(members)) {
		filled := int64(pieceBytes)
		for _, i := range members[stream] {
			if filled >= pieceBytes {
				x.pieces, filled = append(x.pieces, piece{}), 0
			}
			homes[i], filled = len(x.pieces)-1, filled+sections[i].Length
		}
	}
	for i, s := range sections {
		x.add(s.Length, homes[i])
	}
	x.placePieces()
	return x
}

func (x *index) encode() []byte {
	data := encoding.AppendCount(nil, len(x.pieces))
	for _, p := range x.pieces {
		data = binary.LittleEndian.AppendUint64(data, p.checksum)
	}
	data = encoding.AppendCount(data, len(x.spans))
	for _, s := range x.spans {
		data = encoding.AppendCount(binary.AppendUvarint(data, uint64(s.length)), s.piece)
	}
	return seal(data)
}

// seal appends the trailer to an index.
func seal(data []byte) []byte {
	data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(data, uint32(len(data))), packingVersion)
	return append(binary.LittleEndian.AppendUint64(data, xxh3.Hash(data)), packingMagic...)
}

// indexBytes returns the length of the index and the trailer, given the end of a packed blob.
func indexBytes(end []byte) (int, error) {
	if len(end) < trailerBytes || string(end[len(end)-len(packingMagic):]) != packingMagic {
		return 0, errMalformed
	}
	return int(binary.LittleEndian.Uint32(end[len(end)-trailerBytes:])) + trailerBytes, nil
}

// decodeIndex takes the end of a packed blob.
func decodeIndex(end []byte) (*index, error) {
	length, err := indexBytes(end)
	if err != nil || length > len(end) {
		return nil, errMalformed
	}
	data, trailer := end[len(end)-length:len(end)-16], end[len(end)-trailerBytes:]
	if xxh3.Hash(data) != binary.LittleEndian.Uint64(trailer[8:]) {
		return nil, errMalformed
	}
	if version := binary.LittleEndian.Uint32(trailer[4:]); version != packingVersion {
		return nil, fmt.Errorf("%w: it is packed in format version %d; run the release that wrote it, or a later one", errors.ErrUnsupported, version)
	}
	r := encoding.NewReader(data[:len(data)-8])
	x := &index{pieces: make([]piece, r.Count(r.Len()/8))}
	for i := range x.pieces {
		x.pieces[i].checksum = r.Uint64()
	}
	for range r.Count(r.Len()) {
		length, home := r.Uvarint(), r.Uvarint()
		if length == 0 || length > maxSectionBytes || x.size > maxSectionBytes || home >= uint64(len(x.pieces)) {
			return nil, errMalformed
		}
		x.add(int64(length), int(home))
	}
	if x.placePieces(); r.Finish() != nil {
		return nil, errMalformed
	}
	return x, nil
}

// packed reads as the packed form of a blob.
type packed struct {
	blob  io.ReaderAt
	spans []span  // in the packed order
	ends  []int64 // of each, in the packed form
	tail  []byte
}

// Pack returns what a bucket keeps of a blob that consists of the given sections.
func Pack(r blob.Reader, sections []blob.Section) (*io.SectionReader, error) {
	x := arrange(sections)
	if x.size != r.Size() {
		return nil, fmt.Errorf("the sections have %d bytes of a blob of %d", x.size, r.Size())
	}
	p := &packed{blob: r, spans: slices.Clone(x.spans)}
	slices.SortStableFunc(p.spans, func(a, b span) int { return a.piece - b.piece })
	for _, s := range p.spans {
		p.ends = append(p.ends, x.pieces[s.piece].offset+s.within+s.length)
	}
	buffer, hash := make([]byte, 128<<10), xxh3.New()
	for i, part := range x.pieces {
		hash.Reset()
		if _, err := io.CopyBuffer(hash, io.NewSectionReader(p, part.offset, part.size), buffer); err != nil {
			return nil, err
		}
		x.pieces[i].checksum = hash.Sum64()
	}
	p.tail = x.encode()
	return io.NewSectionReader(p, 0, x.size+int64(len(p.tail))), nil
}

// ReadAt relies on a SectionReader to keep within the size.
func (p *packed) ReadAt(dst []byte, offset int64) (n int, err error) {
	i, _ := slices.BinarySearch(p.ends, offset+1)
	for ; n < len(dst) && i < len(p.spans); i++ {
		left := p.ends[i] - (offset + int64(n))
		part := dst[n:][:min(left, int64(len(dst)-n))]
		if read, err := p.blob.ReadAt(part, p.spans[i].offset+p.spans[i].length-left); read < len(part) {
			return n + read, fmt.Errorf("read a blob to pack it: %w", err)
		}
		n += len(part)
	}
	if n < len(dst) {
		n += copy(dst[n:], p.tail[offset+int64(n)-p.size():])
	}
	return n, nil
}

func (p *packed) size() int64 {
	if len(p.ends) == 0 {
		return 0
	}
	return p.ends[len(p.ends)-1]
}
