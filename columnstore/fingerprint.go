package columnstore

import (
	"math"
	"sync"

	"github.com/zeebo/xxh3"

	"pilaster/internal/kernel"
	"pilaster/internal/vector"
)

// fingerprints is 16 bits of a hash of each string of a block, made when a scan first
// looks for some. Random strings, such as uuids, have no range that could rule a block out.
type fingerprints struct {
	once   sync.Once
	hashes kernel.Packed
}

func fingerprint(value []byte) uint16 { return uint16(xxh3.Hash(value)) }

// StringSet is a superset of some strings.
type StringSet struct{ fingerprints *kernel.Bitset }

// NewStringSet describes some strings.
func NewStringSet(values *vector.Vector) *StringSet {
	lo, hi := int64(0), int64(math.MaxUint16)
	if values.Len() == 1 {
		lo = int64(fingerprint(values.Bytes(0)))
		hi = lo
	}
	set := kernel.NewBitset(lo, hi)
	for row := range values.Len() {
		set.Add(int64(fingerprint(values.Bytes(row))))
	}
	return &StringSet{set}
}

// KeepStrings clears most of the rows whose string is not in set.
func (b *Block) KeepStrings(mask []uint64, set *StringSet) {
	if b.prints == nil {
		return
	}
	b.prints.once.Do(func() {
		hashes := make([]uint16, b.Len())
		if dict := b.form.Dict; dict != nil {
			entries := make([]uint16, dict.Len())
			for code := range entries {
				entries[code] = fingerprint(dict.Bytes(code))
			}
			for row := range hashes {
				hashes[row] = entries[b.words.At(row)]
			}
		} else {
			for row := range hashes {
				offset, length := vector.SpanBounds(b.words.At(row))
				hashes[row] = fingerprint(b.form.Heap[offset : offset+length])
			}
		}
		b.prints.hashes = kernel.PackedOf(hashes, 0, 1)
	})
	if s := set.fingerprints; s.Min == s.Max {
		b.prints.hashes.KeepRange(mask, s.Min, s.Max)
	} else {
		b.prints.hashes.KeepSet(mask, s)
	}
}
