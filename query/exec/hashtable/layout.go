package hashtable

import (
	"math"
	"math/bits"

	"pilaster/internal/kernel"
	"pilaster/internal/memory"
	"pilaster/internal/vector"
)

// field is the place of one key column in a packed key.
type field struct {
	used     bool
	nullable bool // NULL takes the field's highest code
	base     int64
	width    uint // in bits; 65 if NULL is needed beside every int64
	offset   uint
}

func (f *field) highest() uint64 { return math.MaxUint64 >> (64 - min(f.width, 64)) }

// limit returns the highest code of a value.
func (f *field) limit() uint64 {
	if f.nullable && f.width <= 64 {
		return f.highest() - 1
	}
	return f.highest()
}

// admit widens the field for the given values, and reports whether it had to.
// Each widening at least doubles the range, so a table is rebuilt only a few times.
func (f *field) admit(v, stored *vector.Vector) bool {
	lo, hi := v.Bounds()
	nullable := f.nullable || v.Nulls != nil
	fits := lo >= f.base && uint64(hi-f.base) <= f.limit()
	if f.used && fits && nullable == f.nullable {
		return false
	}
	falling := f.used && lo < f.base
	if stored.Len() > 0 {
		storedLo, storedHi := stored.Bounds()
		lo, hi, nullable = min(lo, storedLo), max(hi, storedHi), nullable || stored.Nulls != nil
	}
	span := uint64(hi - lo)
	width := uint(bits.Len64(span))
	if nullable && span&(span+1) == 0 {
		width++
	}
	if f.used && !fits {
		width = max(width, min(f.width+1, 64))
	}
	*f = field{used: true, nullable: nullable, base: lo, width: width}
	if falling {
		f.base = hi - int64(min(f.limit(), uint64(hi)+1<<63))
	}
	return true
}

// A direct array may have this many slots for each group, and some to start with.
const (
	slotsPerGroup = 16
	freeSlots     = 4096
)

// prepare makes room for the coded keys, and for that many more groups.
func (t *Table) prepare(coded []*vector.Vector, incoming int) {
	stale := t.mode < direct
	if t.mode != general {
		for i := range t.fields {
			stale = t.fields[i].admit(coded[i], t.keys[i]) || stale
		}
	}
	if stale || t.mode != direct && 2*(t.groups+incoming) > len(t.entries) {
		t.rebuild(t.groups + incoming)
	}
}

// rebuild picks the mode for the fields as they are, and enters the groups again.
func (t *Table) rebuild(capacity int) {
	var width uint
	for i := range t.fields {
		t.fields[i].offset = width
		width += t.fields[i].width
	}
	t.slots, t.entries, t.size = nil, nil, uint(bits.Len(uint(3*capacity+1)))
	switch {
	case width < 31 && 1<<width <= slotsPerGroup*capacity+freeSlots && t.mode != general:
		t.mode, t.slots = direct, memory.Make[int32](1<<width, 1<<width)
	case width+t.size <= 64 && t.mode != general:
		t.mode = packed
	default:
		t.mode = general
	}
	if t.mode != direct {
		t.entries = memory.Make[uint64](1<<t.size, 1<<t.size)
	}
	var window vector.Scratch
	var keys, spare []int64
	for from := 0; from < t.groups; from += vector.BatchRows {
		stored := window.View(t.keys, from, min(from+vector.BatchRows, t.groups))
		keys = t.combine(keys, &spare, stored.Columns, stored.Rows)
		t.enter(keys, int32(from))
	}
}

// enter adds distinct keys as the groups from first on.
func (t *Table) enter(keys []int64, first int32) {
	if t.mode == direct {
		for i, key := range keys {
			t.slots[key] = first + int32(i) + 1
		}
		return
	}
	t.enterHashed(keys, first)
}

// combine makes one word of each row's coded key: packed or, in general mode, hashed.
// Values that lie outside their field give any word.
func (t *Table) combine(dst []int64, spare *[]int64, coded []*vector.Vector, rows int) []int64 {
	if dst = vector.Resize(dst, rows); t.mode == general || len(coded) == 0 {
		clear(dst)
		for _, column := range coded {
			mix(dst, column)
		}
		for i, hash := range dst { // the tag is its low bits
			dst[i] = int64(bits.RotateLeft64(scramble(hash), 32))
		}
		return dst
	}
	for c, column := range coded {
		f, codes := &t.fields[c], dst
		if c > 0 {
			*spare = vector.Resize(*spare, rows)
			codes = *spare
		}
		unit := int64(1) << f.offset
		kernel.MulAdd(codes, column.Words[:rows], unit, -f.base*unit)
		for i, null := range column.Nulls {
			if null {
				codes[i] = int64(f.highest()) * unit
			}
		}
		if c > 0 {
			kernel.Add(dst, dst, codes)
		}
	}
	return dst
}

// mix folds a column into the hashes.
func mix(hashes []int64, column *vector.Vector) {
	for i, word := range column.Words[:len(hashes)] {
		if column.Nulls != nil && column.Nulls[i] {
			word = math.MinInt64
		}
		hashes[i] = int64(bits.RotateLeft64(scramble(hashes[i]+golden>>1), 32)) ^ word
	}
}
