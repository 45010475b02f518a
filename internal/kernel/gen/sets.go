package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// fewRows is how many single loads cost as much as gathering 64 rows.
const fewRows = 16

// keepSet clears each row whose bit of set is 0. That is bit origin+step*offset modulo
// 2^32, and lies within set for every row of mask. The set has at least 16 words.
func keepSet() {
	const signature = "func(mask []uint64, src *byte, shift int, origin, step int64, set []uint64) (done int)"
	function("keepSetSIMD", signature, both, func(s isa, done reg.GPVirtual) {
		p := setProbe{isa: s, set: base("set"), origin: param("origin"), step: param("step"), last: length("set")}
		p.origins, p.steps = s.broadcast(p.origin, 2), s.broadcast(p.step, 2)
		dwords := Mem{Base: p.last, Index: p.last, Scale: 1}
		if s == avx512 {
			LEAQ(dwords.Offset(-32), p.last)
			p.ones, p.beyondWindow = s.broadcast(constant(1), 2), s.broadcast(constant(^uint64(31)), 2)
		} else {
			LEAQ(dwords.Offset(-1), p.last)
			p.lasts, p.low5 = s.broadcast(p.last, 2), s.broadcast(constant(31), 2)
		}
		cases("shift", 4, func(shift int) {
			liveWords(done, shift, func(word reg.GPVirtual, rows, home Mem, next LabelRef) {
				p.shift, p.word, p.rows, p.home, p.next, p.few = shift, word, rows, home, next, newLabel("few")
				if s == avx512 {
					p.probe512()
				} else {
					p.probe256()
				}
				p.probeSingly()
			})
		})
	})
}

// setProbe emits the look-ups for one word of a mask. It reads the set as 32-bit dwords.
type setProbe struct {
	isa
	set          reg.Register
	last         reg.Register // the last dword at which a look-up may start
	origin, step reg.GPVirtual

	origins, steps, ones, beyondWindow, lasts, low5 reg.VecVirtual

	shift      int
	word       reg.GPVirtual
	rows, home Mem
	next       LabelRef
	few        string
}

// bits returns the bit numbers of one vector of rows.
func (p *setProbe) bits(part int) reg.VecVirtual {
	x, at := p.vector(), p.rows.Offset(part*p.bytes()/4<<p.shift)
	switch {
	case p.shift < 3:
		[]func(...Op){VPMOVZXBD, VPMOVZXWD, VMOVUPS}[p.shift](at, x)
	case p.isa == avx512:
		high := ZMM()
		VMOVDQU64(at, x)
		VMOVDQU64(at.Offset(64), high)
		VPMOVQD(x, x.AsY())
		VPMOVQD(high, high.AsY())
		VINSERTI64X4(Imm(1), high.AsY(), x, x)
	default:
		VMOVDQU(at, x)
		VSHUFPS(Imm(0x88), at.Offset(32), x, x)
		VPERMQ(Imm(0xd8), x, x)
	}
	VPMULLD(p.steps, x, x)
	VPADDD(p.origins, x, x)
	return x
}

// firstRow returns the lowest row of word, and its bit number.
func (p *setProbe) firstRow(word reg.GPVirtual) (row, bit reg.GPVirtual) {
	row, bit = GP64(), GP64()
	TZCNTQ(word, row)
	[]func(_, _ Op){MOVBLZX, MOVWLZX, MOVL, MOVL}[p.shift](element(p.rows.Base, row, p.shift), bit.As32())
	IMULL(p.step.As32(), bit.As32())
	ADDL(p.origin.As32(), bit.As32())
	return row, bit
}

func (p *setProbe) branchIfFew() {
	count := GP64()
	POPCNTQ(p.word, count)
	CMPQ(count, Imm(fewRows))
	JLE(LabelRef(p.few))
}

func (p *setProbe) finish(kept reg.GPVirtual) {
	ANDQ(kept, p.home)
	JMP(p.next)
}

// probe512 first tries the 128 bytes around the first row's bit. Sorted keys and small
// sets have all their bits there, and a permutation finds them far faster than a gather.
func (p *setProbe) probe512() {
	_, window := p.firstRow(p.word)
	zero := constant(0)
	SHRQ(Imm(5), window)
	SUBQ(Imm(16), window)
	CMOVQLT(zero, window)
	CMPQ(window, p.last)
	CMOVQGT(p.last, window)
	windows, strays := p.broadcast(window, 2), ZMM()
	LEAQ(element(p.set, window, 2), window)
	VPXORD(p.ones, p.ones, strays)
	var bits, dwords [4]reg.VecVirtual
	var live [4]reg.OpmaskVirtual
	for part := range 4 {
		bits[part], dwords[part], live[part] = p.bits(part), ZMM(), K()
		KMOVW(p.home.Offset(2*part), live[part])
		VPSRLD(Imm(5), bits[part], dwords[part])
		VPSUBD(windows, dwords[part], dwords[part])
		VPORD(dwords[part], strays, live[part], strays)
	}
	test := func(load func(part int) reg.VecVirtual) {
		p.finish(joinMasks(4, func(part int) reg.OpmaskVirtual {
			x, k := load(part), K()
			VPRORVD(bits[part], x, x)
			VPTESTMD(p.ones, x, k)
			return k
		}))
	}

	scattered, stray, low, high := newLabel("scattered"), K(), ZMM(), ZMM()
	VPTESTMD(p.beyondWindow, strays, stray)
	KORTESTW(stray, stray)
	JNE(LabelRef(scattered))
	VMOVDQU64(Mem{Base: window}, low)
	VMOVDQU64(Mem{Base: window, Disp: 64}, high)
	test(func(part int) reg.VecVirtual {
		VPERMI2D(high, low, dwords[part])
		return dwords[part]
	})

	Label(scattered)
	p.branchIfFew()
	test(func(part int) reg.VecVirtual {
		x := ZMM()
		VPXORD(p.ones, p.ones, x)
		VPGATHERDD(element(window, dwords[part], 2), live[part], x)
		return x
	})
}

// probe256 gathers for all 64 rows, clamping those outside the mask into the set.
func (p *setProbe) probe256() {
	p.branchIfFew()
	p.finish(signBits(2, func(part int) reg.VecVirtual {
		bits, dwords, all, x := p.bits(part), YMM(), YMM(), YMM()
		VPSRLD(Imm(5), bits, dwords)
		VPMINUD(p.lasts, dwords, dwords)
		VPCMPEQD(bits, bits, all)
		VPXOR(bits, bits, x)
		VPGATHERDD(all, element(p.set, dwords, 2), x)
		VPANDN(p.low5, bits, bits)
		VPSLLVD(bits, x, x)
		return x
	}))
}

func (p *setProbe) probeSingly() {
	kept, found, more := GP64(), GP64(), newLabel("more")
	Label(p.few)
	MOVQ(U32(0), kept)
	Label(more)
	row, bit := p.firstRow(p.word)
	MOVQ(bit, found)
	SHRQ(Imm(6), found)
	SHRXQ(bit, element(p.set, found, 3), found)
	ANDQ(Imm(1), found)
	SHLXQ(row, found, found)
	ORQ(found, kept)
	BLSRQ(p.word, p.word)
	JNE(LabelRef(more))
	MOVQ(kept, p.home)
}
