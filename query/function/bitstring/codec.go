// Package bitstring holds bit and bit varying. A value is held as its digits, which also sort as it does.
package bitstring

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// Bit is the type of literals.
var Bit, _ = types.ByOID(pgtype.BitOID)

// Is reports whether t is bit or bit varying.
func Is(t types.Type) bool { return t.OID == Bit.OID || t.OID == pgtype.VarbitOID }

func init() {
	for _, oid := range []types.OID{Bit.OID, pgtype.VarbitOID} {
		types.RegisterCodec(oid, types.Codec{Parse: parse, Send: send, Receive: receive})
		function.DefineKeys(oid, nil, func(types.Type) (function.KeyFunc, error) { return nil, nil })
	}
	function.DefineCasts("bit", "varbit", function.Implicit, nil)
	function.DefineCasts("varbit", "bit", function.Implicit, nil)
	function.DefineConstraint("bit", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		bits, length := r.Bytes(0), int(r.Result.Mod)
		return appendZeros(append(dst, bits[:min(len(bits), length)]...), length-len(bits)), nil
	}))
	function.DefineConstraint("varbit", function.Slices(func(r *function.Row) ([]byte, error) {
		return r.Bytes(0)[:min(len(r.Bytes(0)), int(r.Result.Mod))], nil
	}))
	// The call's result says how many of the last bits to take.
	function.DefineCasts("int4 int8", "bit", function.Explicit, function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return appendLast(dst, r.Word(0), int(max(r.Result.Mod, 1))), nil
	}))
	function.DefineCasts("bit", "int4 int8", function.Explicit, function.Words(func(r *function.Row) (int64, error) {
		x, width := lastWord(r.Bytes(0)), 64
		if r.Result.OID == types.Int4OID {
			width = 32
		}
		return r.FitInteger(x<<(64-width)>>(64-width), len(r.Bytes(0)) <= width)
	}))
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// appendLast appends the last n bits of x, whose sign goes on without end.
func appendLast(dst []byte, x int64, n int) []byte {
	for ; n%8 != 0; n-- {
		dst = append(dst, '0'|byte(x>>(n-1)&1))
	}
	for ; n > 0; n -= 8 {
		const spread = 0x8040201008040201 // moves bit i to the top of byte 7-i
		dst = binary.LittleEndian.AppendUint64(dst, uint64(byte(x>>(n-8)))*spread>>7&lowBits|'0'*lowBits)
	}
	return dst
}

const lowBits = 0x0101010101010101

// lastWord undoes appendLast, for the last 64 bits at most.
func lastWord(bits []byte) (x int64) {
	for ; len(bits) >= 8; bits = bits[8:] {
		x = x<<8 | int64(binary.LittleEndian.Uint64(bits)&lowBits*0x8040201008040201>>56)
	}
	for _, digit := range bits {
		x = x<<1 | int64(digit&1)
	}
	return x
}

func parse(dst []byte, t types.Type, text []byte, _ *types.Format) ([]byte, error) {
	base, width := "binary", 1
	if len(text) > 0 && text[0]|' ' == 'x' {
		base, width, text = "hexadecimal", 4, text[1:]
	} else if len(text) > 0 && text[0]|' ' == 'b' {
		text = text[1:]
	}
	if err := checkLength(t, len(text)*width); err != nil {
		return nil, err
	}
	for i, c := range text {
		digit := c - '0'
		if letter := c | ' ' - 'a'; letter < 6 {
			digit = 10 + letter
		} else if digit > 9 {
			digit = 0xff
		}
		switch {
		case digit>>width != 0:
			wrong, _ := utf8.DecodeRune(text[i:])
			return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `"%c" is not a valid %s digit`, wrong, base)
		case width == 1:
			dst = append(dst, c)
		default:
			dst = append(dst, '0'|digit>>3, '0'|digit>>2&1, '0'|digit>>1&1, '0'|digit&1)
		}
	}
	return dst, nil
}

func checkLength(t types.Type, length int) error {
	switch {
	case t.Mod <= 0:
	case t.OID == Bit.OID && length != int(t.Mod):
		return sqlerr.New(sqlerr.StringDataLengthMismatch, "bit string length %d does not match type bit(%d)", length, t.Mod)
	case length > int(t.Mod):
		return sqlerr.New(sqlerr.StringDataRightTruncation, "bit string too long for type bit varying(%d)", t.Mod)
	}
	return nil
}

func send(dst []byte, _ types.Type, bits []byte) ([]byte, error) {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(bits)))
	for i, digit := range bits {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] |= digit & 1 << (7 - i%8)
	}
	return dst, nil
}

func receive(dst []byte, t types.Type, data []byte) ([]byte, error) {
	if len(data) < 4 || (int(binary.BigEndian.Uint32(data))+7)/8 != len(data)-4 {
		return nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "invalid length in external bit string")
	}
	start, length := len(dst), int(binary.BigEndian.Uint32(data))
	for _, eight := range data[4:] {
		dst = appendLast(dst, int64(eight), 8)
	}
	return dst[:start+length], checkLength(t, length)
}
