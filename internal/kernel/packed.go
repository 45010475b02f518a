package kernel

import (
	"math"
	"unsafe"
)

// Packed is a read-only sequence of integers, each held as a 1-, 2-, 4- or 8-byte offset:
// value i is base + step*offset[i]. Filters run on the offsets.
type Packed struct {
	data       unsafe.Pointer
	rows       int
	shift      int // log2 of the bytes in an offset
	base, step int64
}

// PackedOf returns the values base + step*offsets[i], sharing the memory of offsets.
// The step is positive, and no value overflows.
func PackedOf[T uint8 | uint16 | uint32](offsets []T, base, step int64) Packed {
	return Packed{unsafe.Pointer(unsafe.SliceData(offsets)), len(offsets), shiftOf[T](), base, step}
}

// PackedWords returns words as a Packed that shares their memory.
func PackedWords(words []int64) Packed {
	return Packed{unsafe.Pointer(unsafe.SliceData(words)), len(words), 3, 0, 1}
}

// PackedFlags returns flags as zeros and ones, sharing their memory.
func PackedFlags(flags []bool) Packed {
	return Packed{unsafe.Pointer(unsafe.SliceData(flags)), len(flags), 0, 0, 1}
}

// Pack is PackedOf for a copy of offsets, in the narrowest type that holds limit, their
// greatest as an unsigned number.
func Pack(offsets []int64, limit uint64, base, step int64) Packed {
	switch {
	case limit <= math.MaxUint8:
		return PackedOf(narrow[uint8](offsets), base, step)
	case limit <= math.MaxUint16:
		return PackedOf(narrow[uint16](offsets), base, step)
	case limit <= math.MaxUint32:
		return PackedOf(narrow[uint32](offsets), base, step)
	default:
		words := make([]int64, len(offsets))
		MulAdd(words, offsets, step, base)
		return PackedWords(words)
	}
}

func narrow[T offset](src []int64) []T {
	dst := make([]T, len(src))
	for i, x := range src {
		dst[i] = T(x)
	}
	return dst
}

func offsets[T offset](p *Packed) []T { return unsafe.Slice((*T)(p.data), p.rows) }

// Len returns the number of values.
func (p *Packed) Len() int { return p.rows }

// Size returns the bytes that the offsets take.
func (p *Packed) Size() int { return p.rows << p.shift }

// At returns the value of one row.
func (p *Packed) At(row int) int64 {
	switch p.shift {
	case 0:
		return p.base + p.step*int64(offsets[uint8](p)[row])
	case 1:
		return p.base + p.step*int64(offsets[uint16](p)[row])
	case 2:
		return p.base + p.step*int64(offsets[uint32](p)[row])
	default:
		return offsets[int64](p)[row]
	}
}

// Widen sets dst to the values from row from on.
func (p *Packed) Widen(dst []int64, from int) {
	switch p.shift {
	case 0:
		widen(dst, offsets[uint8](p)[from:], p.base, p.step)
	case 1:
		widen(dst, offsets[uint16](p)[from:], p.base, p.step)
	case 2:
		widen(dst, offsets[uint32](p)[from:], p.base, p.step)
	default:
		copy(dst, offsets[int64](p)[from:from+len(dst)])
	}
}

// Gather sets dst[i] to the value of row sel[i].
func (p *Packed) Gather(dst []int64, sel []int32) {
	switch p.shift {
	case 0:
		gather(dst, offsets[uint8](p), sel, p.base, p.step)
	case 1:
		gather(dst, offsets[uint16](p), sel, p.base, p.step)
	case 2:
		gather(dst, offsets[uint32](p), sel, p.base, p.step)
	default:
		gather(dst, offsets[int64](p), sel, 0, 1)
	}
}

// KeepRange clears from mask the rows whose value is outside lo..hi.
func (p *Packed) KeepRange(mask []uint64, lo, hi int64) {
	mask = mask[:MaskWords(p.rows)]
	first, last, ok := p.offsetRange(lo, hi)
	switch {
	case !ok:
		clear(mask)
	case p.shift == 0:
		keepRange(mask, offsets[uint8](p), uint8(first), uint8(last-first))
	case p.shift == 1:
		keepRange(mask, offsets[uint16](p), uint16(first), uint16(last-first))
	case p.shift == 2:
		keepRange(mask, offsets[uint32](p), uint32(first), uint32(last-first))
	default:
		keepRange(mask, offsets[uint64](p), first, last-first)
	}
}

// offsetRange returns the offsets whose values lie in lo..hi, if there are any.
func (p *Packed) offsetRange(lo, hi int64) (first, last uint64, ok bool) {
	if p.shift == 3 {
		return uint64(lo), uint64(hi), lo <= hi
	}
	if hi < p.base {
		return 0, 0, false
	}
	if lo > p.base {
		first = (uint64(lo-p.base)-1)/uint64(p.step) + 1
	}
	last = min(uint64(hi-p.base)/uint64(p.step), 1<<(8<<p.shift)-1)
	return first, last, first <= last
}

// KeepSet clears from mask the rows whose value is not in set.
func (p *Packed) KeepSet(mask []uint64, set *Bitset) {
	p.KeepRange(mask, set.Min, set.Max)
	mask = mask[:MaskWords(p.rows)]
	origin, members := p.base-set.Min, set.Bits[:uint64(set.Max-set.Min)/64+1]
	switch p.shift {
	case 0:
		keepSet(mask, offsets[uint8](p), origin, p.step, members)
	case 1:
		keepSet(mask, offsets[uint16](p), origin, p.step, members)
	case 2:
		keepSet(mask, offsets[uint32](p), origin, p.step, members)
	default:
		keepSet(mask, offsets[uint64](p), origin, p.step, members)
	}
}
