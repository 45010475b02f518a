package kernel

import (
	"math"
	"math/bits"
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

// Offset is a type in which Packed holds its values.
type Offset interface {
	uint8 | uint16 | uint32 | uint64
}

// PackedOf returns the values base + step*offsets[i], sharing the memory of offsets.
// The step is positive, and no value overflows.
func PackedOf[T uint8 | uint16 | uint32](offsets []T, base, step int64) Packed {
	shift := bits.TrailingZeros(uint(unsafe.Sizeof(T(0))))
	return Packed{unsafe.Pointer(unsafe.SliceData(offsets)), len(offsets), shift, base, step}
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

func narrow[T Offset](src []int64) []T {
	dst := make([]T, len(src))
	for i, x := range src {
		dst[i] = T(x)
	}
	return dst
}

func offsets[T Offset](p *Packed) []T { return unsafe.Slice((*T)(p.data), p.rows) }

// Len returns the number of values.
func (p *Packed) Len() int { return p.rows }

// Size returns the bytes that the offsets take.
func (p *Packed) Size() int { return p.rows << p.shift }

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
		copy(dst, unsafe.Slice((*int64)(p.data), p.rows)[from:][:len(dst)])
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
		Gather(dst, unsafe.Slice((*int64)(p.data), p.rows), sel)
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
	mask = mask[:MaskWords(p.rows)]
	switch p.shift {
	case 0:
		keepSet(mask, offsets[uint8](p), p.base, p.step, set)
	case 1:
		keepSet(mask, offsets[uint16](p), p.base, p.step, set)
	case 2:
		keepSet(mask, offsets[uint32](p), p.base, p.step, set)
	default:
		keepSet(mask, offsets[uint64](p), p.base, p.step, set)
	}
}

func widen[T Offset](dst []int64, src []T, base, step int64) {
	src = src[:len(dst)]
	for i, x := range src {
		dst[i] = base + step*int64(x)
	}
}

func gather[T Offset](dst []int64, src []T, sel []int32, base, step int64) {
	dst = dst[:len(sel)]
	for i, row := range sel {
		dst[i] = base + step*int64(src[row])
	}
}

// keepRange keeps the rows whose offset is at most span past first, wrapping around.
func keepRange[T Offset](mask []uint64, src []T, first, span T) {
	for w, word := range mask {
		if word == 0 {
			continue
		}
		var keep uint64
		rows := src[64*w : min(64*w+64, len(src))]
		for i := len(rows) - 1; i >= 0; i-- {
			_, outside := bits.Sub64(uint64(span), uint64(rows[i]-first), 0)
			keep = keep<<1 | (outside ^ 1)
		}
		mask[w] = word & keep
	}
}

func keepSet[T Offset](mask []uint64, src []T, base, step int64, set *Bitset) {
	for w, word := range mask {
		for rest := word; rest != 0; rest &= rest - 1 {
			bit := bits.TrailingZeros64(rest)
			if row := 64*w + bit; row >= len(src) || !set.Has(base+step*int64(src[row])) {
				word &^= 1 << bit
			}
		}
		mask[w] = word
	}
}
