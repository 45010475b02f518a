package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// compare writes 1 where a < b (op 0) or a == b (op 1), else 0, and xors in flip.
// AVX2 keeps up with memory here, so both levels run it.
func compare() {
	function("compareSIMD", "func(dst, a, b []int64, op int, flip int64) (done int)", both, func(_ isa, done reg.GPVirtual) {
		dst, a, b, rows, flip := base("dst"), base("a"), base("b"), length("a"), avx2.broadcast(param("flip"), 3)
		cases("op", 2, func(op int) {
			loop(done, rows, 4, func(_, _ LabelRef) {
				x := YMM()
				VMOVDQU(element(b, done, 3), x)
				[]func(...Op){VPCMPGTQ, VPCMPEQQ}[op](element(a, done, 3), x, x)
				VPSRLQ(Imm(63), x, x)
				VPXOR(flip, x, x)
				VMOVDQU(x, element(dst, done, 3))
			})
		})
	})
}

// skip passes the places of src where a needle cannot start, as judged by three of its
// bytes: the first, the middle one and the last. It reads len(needle)-1 bytes beyond src.
func skip() {
	function("skipSIMD", "func(src, needle []byte) (done int)", both, func(s isa, done reg.GPVirtual) {
		last, middle, needle := length("needle"), length("needle"), base("needle")
		DECQ(last)
		SHRQ(Imm(1), middle)
		var sources [3]reg.Register
		var wanted [3]reg.VecVirtual
		for i, offset := range []reg.Register{constant(0), middle, last} {
			b := GP64()
			MOVBQZX(element(needle, offset, 0), b)
			sources[i], wanted[i] = base("src"), s.broadcast(b, 0)
			ADDQ(offset, sources[i])
		}
		loop(done, length("src"), s.bytes(), func(next, exit LabelRef) {
			hits := GP64()
			if s == avx512 {
				k := K()
				VPCMPEQB(element(sources[0], done, 0), wanted[0], k)
				VPCMPEQB(element(sources[1], done, 0), wanted[1], k, k)
				VPCMPEQB(element(sources[2], done, 0), wanted[2], k, k)
				KMOVQ(k, hits)
			} else {
				all, one := YMM(), YMM()
				VPCMPEQB(element(sources[0], done, 0), wanted[0], all)
				for i := 1; i < len(sources); i++ {
					VPCMPEQB(element(sources[i], done, 0), wanted[i], one)
					VPAND(one, all, all)
				}
				VPMOVMSKB(all, hits.As32())
			}
			TESTQ(hits, hits)
			JEQ(next)
			TZCNTQ(hits, hits)
			ADDQ(hits, done)
			JMP(exit)
		})
	})
}
