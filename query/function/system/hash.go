package system

import (
	"encoding/binary"
	"math/bits"

	"pilaster/query/function"
)

// Queries use these to split rows into repeatable samples, so the values are Postgres's own.
func init() {
	function.Define("hashtext (text) int4", function.Words(func(r *function.Row) (int64, error) {
		return int64(int32(lookup3(r.Bytes(0), 0))), nil
	}))
	function.Define("hashtextextended (text int8) int8", function.Words(func(r *function.Row) (int64, error) {
		return int64(lookup3(r.Bytes(0), uint64(r.Word(1)))), nil
	}))
}

// lookup3 is Bob Jenkins's hash, as Postgres computes it on a little-endian machine.
func lookup3(key []byte, seed uint64) uint64 {
	a := 0x9e3779b9 + uint32(len(key)) + 3923095
	b, c := a, a
	if seed != 0 {
		a, b, c = mix(a+uint32(seed>>32), b+uint32(seed), c)
	}
	word := binary.LittleEndian.Uint32
	for ; len(key) >= 12; key = key[12:] {
		a, b, c = mix(a+word(key), b+word(key[4:]), c+word(key[8:]))
	}
	var tail [12]byte
	copy(tail[:], key)
	a, b, c = a+word(tail[:]), b+word(tail[4:]), c+word(tail[8:])<<8
	for _, turn := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		a, b, c = b, (c^b)-bits.RotateLeft32(b, turn), a
	}
	return uint64(a)<<32 | uint64(b)
}

func mix(a, b, c uint32) (_, _, _ uint32) {
	for _, turn := range [...]int{4, 6, 8, 16, 19, 4} {
		a, b, c = b, c+b, (a-c)^bits.RotateLeft32(c, turn)
	}
	return a, b, c
}
