package bitstring

import (
	"bytes"
	"encoding/binary"

	"pilaster/internal/sqlerr"
	"pilaster/query/function"
)

// Package text serves the functions that bit strings share with other strings.
func init() {
	for name, op := range map[string]Operator{"& bitand": And, "| bitor": Or, "# bitxor": Xor} {
		function.Define(name+" (bit bit) bit", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
			return op.Append(dst, r.Bytes(0), r.Bytes(1))
		}))
	}
	function.Define("~ bitnot (bit) bit", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		for _, digit := range r.Bytes(0) {
			dst = append(dst, digit^1)
		}
		return dst, nil
	}))
	function.Define("<< bitshiftleft (bit int4) bit", shifting(1))
	function.Define(">> bitshiftright (bit int4) bit", shifting(-1))
	function.Define("bit_count (bit) int8", function.Words(func(r *function.Row) (int64, error) {
		return int64(bytes.Count(r.Bytes(0), []byte{'1'})), nil
	}), function.IsTotal)
	function.Define("octet_length (bit) int4", function.Words(func(r *function.Row) (int64, error) {
		return int64(len(r.Bytes(0))+7) / 8, nil
	}), function.IsTotal)
	function.Define("position (bit bit) int4", function.Words(func(r *function.Row) (int64, error) {
		return int64(min(bytes.Index(r.Bytes(0), r.Bytes(1))+1, len(r.Bytes(0)))), nil
	}), function.IsTotal)
	function.Define("get_bit (bit int4) int4", function.Words(func(r *function.Row) (int64, error) {
		if err := checkIndex(r); err != nil {
			return 0, err
		}
		return int64(r.Bytes(0)[r.Word(1)] & 1), nil
	}))
	function.Define("set_bit (bit int4 int4) bit", function.Bytes(appendWithBit))
}

// Operator combines two strings of one length, bit by bit.
type Operator struct {
	name         string
	both, differ uint64 // masks for the places where both have a 1, and where one has
}

// The operators.
var (
	And = Operator{"AND", lowBits, 0}
	Or  = Operator{"OR", lowBits, lowBits}
	Xor = Operator{"XOR", 0, lowBits}
)

func (op Operator) apply(a, b uint64) uint64 { return a&b&op.both | (a^b)&op.differ | '0'*lowBits }

// Append appends the result. dst may be the start of a.
func (op Operator) Append(dst, a, b []byte) ([]byte, error) {
	if len(a) != len(b) {
		return nil, sqlerr.New(sqlerr.StringDataLengthMismatch, "cannot %s bit strings of different sizes", op.name)
	}
	for ; len(a) >= 8; a, b = a[8:], b[8:] {
		dst = binary.LittleEndian.AppendUint64(dst, op.apply(binary.LittleEndian.Uint64(a), binary.LittleEndian.Uint64(b)))
	}
	for i, digit := range a {
		dst = append(dst, byte(op.apply(uint64(digit), uint64(b[i]))))
	}
	return dst, nil
}

func shifting(sign int) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		bits := r.Bytes(0)
		left := min(max(sign*int(r.Word(1)), -len(bits)), len(bits))
		return appendZeros(append(appendZeros(dst, -left), bits[max(left, 0):len(bits)+min(left, 0)]...), left), nil
	})
}

func checkIndex(r *function.Row) error {
	if n, count := r.Word(1), int64(len(r.Bytes(0))); n < 0 || n >= count {
		return sqlerr.New(sqlerr.ArraySubscriptError, "bit index %d out of valid range (0..%d)", n, count-1)
	}
	return nil
}

func appendWithBit(dst []byte, r *function.Row) ([]byte, error) {
	if err := checkIndex(r); err != nil {
		return nil, err
	}
	if r.Word(2)&^1 != 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "new bit must be 0 or 1")
	}
	at := len(dst) + int(r.Word(1))
	dst = append(dst, r.Bytes(0)...)
	dst[at] = '0' | byte(r.Word(2))
	return dst, nil
}
