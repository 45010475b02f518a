package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Predicates of the AVX-512 comparisons.
const (
	notLess = 5
	greater = 6
)

// liveWords emits body for each word of mask that is not zero. It gives the word, and the
// address of its 64 rows in src.
func liveWords(done reg.GPVirtual, shift int, body func(word reg.GPVirtual, rows, home Mem, next LabelRef)) {
	mask, src := base("mask"), param("src")
	loop(done, length("mask"), 1, func(next, _ LabelRef) {
		word, rows := GP64(), GP64()
		MOVQ(element(mask, done, 3), word)
		TESTQ(word, word)
		JEQ(next)
		IMUL3Q(U32(64<<shift), done, rows)
		ADDQ(src, rows)
		body(word, Mem{Base: rows}, element(mask, done, 3), next)
	})
}

// keepRange clears the rows whose offset is more than span past first, wrapping around.
func keepRange() {
	const signature = "func(mask []uint64, src *byte, shift int, first, span uint64) (done int)"
	function("keepRangeSIMD", signature, both, func(s isa, done reg.GPVirtual) {
		cases("shift", 4, func(shift int) {
			first, span := param("first"), param("span")
			if s == avx2 { // which compares only signed numbers, so flip the sign bits
				BTCQ(Imm(8<<shift-1), first)
				BTCQ(Imm(8<<shift-1), span)
			}
			NEGQ(first)
			minusFirst, spans := s.broadcast(first, shift), s.broadcast(span, shift)
			distance := func(at Mem) reg.VecVirtual {
				x := s.vector()
				[]func(...Op){VPADDB, VPADDW, VPADDD, VPADDQ}[shift](at, minusFirst, x)
				return x
			}
			liveWords(done, shift, func(word reg.GPVirtual, rows, home Mem, _ LabelRef) {
				var outside reg.GPVirtual
				if s == avx512 {
					outside = joinMasks(1<<shift, func(part int) reg.OpmaskVirtual {
						k := K()
						[]func(...Op){VPCMPUB, VPCMPUW, VPCMPUD, VPCMPUQ}[shift](Imm(greater), spans, distance(rows.Offset(64*part)), k)
						return k
					})
				} else {
					outside = signBits(shift, func(part int) reg.VecVirtual {
						x := distance(rows.Offset(32 * part))
						[]func(...Op){VPCMPGTB, VPCMPGTW, VPCMPGTD, VPCMPGTQ}[shift](spans, x, x)
						return x
					})
				}
				ANDNQ(word, outside, word)
				MOVQ(word, home)
			})
		})
	})
}

// joinMasks concatenates the masks of equal parts of 64 rows.
func joinMasks(parts int, mask func(part int) reg.OpmaskVirtual) reg.GPVirtual {
	var join func(first, n int) reg.OpmaskVirtual
	join = func(first, n int) reg.OpmaskVirtual {
		if n == 1 {
			return mask(first)
		}
		low, high := join(first, n/2), join(first+n/2, n/2)
		map[int]func(_, _, _ Op){16: KUNPCKBW, 32: KUNPCKWD, 64: KUNPCKDQ}[64/parts*n](low, high, low)
		return low
	}
	word := GP64()
	KMOVQ(join(0, parts), word)
	return word
}

// signBits collects the sign bits of 64 lanes of 1<<shift bytes, given in AVX2 vectors.
func signBits(shift int, vector func(part int) reg.VecVirtual) reg.GPVirtual {
	word := GP64()
	for part, row := 0, 0; row < 64; part, row = part+1, row+[]int{32, 32, 8, 4}[shift] {
		x, signs := vector(part), word
		if row > 0 {
			signs = GP64()
		}
		if shift == 1 {
			part++
			VPACKSSWB(vector(part), x, x)
			VPERMQ(Imm(0xd8), x, x)
		}
		[]func(_, _ Op){VPMOVMSKB, VPMOVMSKB, VMOVMSKPS, VMOVMSKPD}[shift](x, signs.As32())
		if row > 0 {
			SHLQ(Imm(uint64(row)), signs)
			ORQ(signs, word)
		}
	}
	return word
}

// selectMask lists the set bits of mask. It writes whole vectors, past the last row listed.
func selectMask() {
	counting := GLOBL("counting", RODATA|NOPTR)
	for i := range 8 {
		DATA(8*i, U64(0x0706050403020100+0x0808080808080808*uint64(i)))
	}
	const signature = "func(dst []int32, mask []uint64, first int, places *[256][8]uint8) (selected, done int)"
	function("selectMaskSIMD", signature, both, func(s isa, done reg.GPVirtual) {
		dst, mask, first, places, selected := base("dst"), base("mask"), param("first"), param("places"), GP64()
		XORQ(selected, selected)
		loop(done, length("mask"), 1, func(next, _ LabelRef) {
			word, row, count, x := GP64(), GP64(), GP64(), s.vector()
			MOVQ(element(mask, done, 3), word)
			if s == avx2 { // with AVX-512 an empty word costs less than a mispredicted branch
				TESTQ(word, word)
				JEQ(next)
			}
			IMUL3Q(U32(64), done, row)
			ADDQ(first, row)
			rows, more := s.broadcast(row, 2), newLabel("more")
			if s == avx2 {
				eights := s.broadcast(constant(8), 2)
				for range 8 {
					MOVBLZX(word.As8(), count.As32())
					VPMOVZXBD(element(places, count, 3), x)
					VPADDD(rows, x, x)
					VMOVDQU(x, element(dst, selected, 2))
					POPCNTQ(count, count)
					ADDQ(count, selected)
					VPADDD(eights, rows, rows)
					SHRQ(Imm(8), word)
				}
				return
			}
			k, listed, out := K(), ZMM(), GP64()
			KMOVQ(word, k)
			VMOVDQU64(counting, listed)
			VPCOMPRESSB(listed, k, listed)
			POPCNTQ(word, count)
			LEAQ(element(dst, selected, 2), out)
			ADDQ(count, selected)
			Label(more)
			VPMOVZXBD(listed.AsX(), x)
			VPADDD(rows, x, x)
			VMOVDQU64(x, Mem{Base: out})
			VALIGND(Imm(4), listed, listed, listed)
			ADDQ(Imm(64), out)
			SUBQ(Imm(16), count)
			JGT(LabelRef(more))
		})
		Store(selected, Return("selected"))
	})
}
