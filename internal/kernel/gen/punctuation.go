package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// punctuate compares 64 bytes with each of JSON's marks. A brace is a bracket with one more bit set.
func punctuate() {
	function("punctuateSIMD", "func(masks *[5]uint64, src *[64]byte) (done int)", both, func(s isa, done reg.GPVirtual) {
		masks, src := param("masks"), param("src")
		for part := 0; part < 64; part += s.bytes() {
			text := s.vector()
			s.move(Mem{Base: src, Disp: part}, text)
			for i, c := range []byte(`"\,{}`) {
				if c == '{' && s == avx512 {
					VPORQ(s.broadcast(constant(' '), 0), text, text)
				} else if c == '{' {
					VPOR(s.broadcast(constant(' '), 0), text, text)
				}
				wanted, to := s.broadcast(constant(uint64(c)), 0), Mem{Base: masks, Disp: 8*i + part/8}
				if s == avx512 {
					k := K()
					VPCMPEQB(text, wanted, k)
					KMOVQ(k, to)
				} else {
					hits := GP32()
					VPCMPEQB(text, wanted, wanted)
					VPMOVMSKB(wanted, hits)
					MOVL(hits, to)
				}
			}
		}
		ADDQ(Imm(64), done)
	})
}
