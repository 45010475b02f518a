package text

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math/bits"
	"slices"
	"strconv"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

func init() {
	function.Define("encode (bytea text) text", function.Bytes(appendEncoded))
	function.Define("decode (text text) bytea", function.Bytes(appendDecoded))
	function.DefineEach("text bytea", "md5 (T) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		sum := md5.Sum(r.Bytes(0))
		return hex.AppendEncode(dst, sum[:]), nil
	}))
	for name, newHash := range map[string]func() hash.Hash{"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New} {
		function.Define(name+" (bytea) bytea", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
			if r.State == nil {
				r.State = newHash()
			}
			h := r.State.(hash.Hash)
			h.Reset()
			h.Write(r.Bytes(0))
			return h.Sum(dst), nil
		}))
	}
	for name, polynomial := range map[string]uint32{"crc32": crc32.IEEE, "crc32c": crc32.Castagnoli} {
		function.Define(name+" (bytea) int8", function.Words(func(r *function.Row) (int64, error) {
			return int64(crc32.Checksum(r.Bytes(0), crc32.MakeTable(polynomial))), nil
		}), function.IsTotal)
	}
	for name, base := range map[string]int{"to_bin": 2, "to_oct": 8, "to_hex": 16} {
		function.Define(name+" (int4) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
			return strconv.AppendUint(dst, uint64(uint32(r.Word(0))), base), nil
		}))
		function.Define(name+" (int8) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
			return strconv.AppendUint(dst, uint64(r.Word(0)), base), nil
		}))
	}
	function.Define("bit_count (bytea) int8", function.Words(func(r *function.Row) (count int64, _ error) {
		for _, b := range r.Bytes(0) {
			count += int64(bits.OnesCount8(b))
		}
		return count, nil
	}), function.IsTotal)
	function.Define("get_byte (bytea int4) int4", function.Words(wholeByte.get))
	function.Define("get_bit (bytea int8) int4", function.Words(oneBit.get))
	function.Define("set_byte (bytea int4 int4) bytea", function.Bytes(wholeByte.set))
	function.Define("set_bit (bytea int8 int4) bytea", function.Bytes(oneBit.set))
}

func unknownEncoding(name []byte) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized encoding: "%s"`, name)
}

func appendEncoded(dst []byte, r *function.Row) ([]byte, error) {
	data := r.Bytes(0)
	switch name := r.Bytes(1); {
	case spells(name, "hex"):
		return hex.AppendEncode(dst, data), nil
	case spells(name, "base64"):
		const bytesPerLine = 57
		for ; len(data) >= bytesPerLine; data = data[bytesPerLine:] {
			dst = append(base64.StdEncoding.AppendEncode(dst, data[:bytesPerLine]), '\n')
		}
		return base64.StdEncoding.AppendEncode(dst, data), nil
	case spells(name, "escape"):
		for _, b := range data {
			switch {
			case b == 0 || b >= 0x80:
				dst = append(dst, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
			case b == '\\':
				dst = append(dst, b, b)
			default:
				dst = append(dst, b)
			}
		}
		return dst, nil
	}
	return nil, unknownEncoding(r.Bytes(1))
}

func appendDecoded(dst []byte, r *function.Row) ([]byte, error) {
	switch name := r.Bytes(1); {
	case spells(name, "hex"):
		return types.AppendUnhexed(dst, r.Bytes(0))
	case spells(name, "escape"):
		return types.AppendUnescaped(dst, r.Bytes(0))
	case spells(name, "base64"):
		symbols := r.Bytes(0) // the decoder itself skips the ends of lines
		if bytes.IndexByte(symbols, ' ') >= 0 || bytes.IndexByte(symbols, '\t') >= 0 {
			symbols = slices.DeleteFunc(slices.Clone(symbols), func(c byte) bool { return c == ' ' || c == '\t' })
		}
		dst, err := base64.StdEncoding.AppendDecode(dst, symbols)
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid base64 sequence").WithDetail("%v.", err)
		}
		return dst, nil
	}
	return nil, unknownEncoding(r.Bytes(1))
}

// fieldWidth is the number of bits that get_bit, get_byte and their setters address.
type fieldWidth int64

const (
	oneBit    fieldWidth = 1
	wholeByte fieldWidth = 8
)

func (w fieldWidth) locate(r *function.Row) (index int64, shift uint, mask byte, err error) {
	n, count := r.Word(1), int64(len(r.Bytes(0)))*8/int64(w)
	if n < 0 || n >= count {
		return 0, 0, 0, sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", n, count-1)
	}
	return n * int64(w) / 8, uint(n * int64(w) % 8), 1<<w - 1, nil
}

func (w fieldWidth) get(r *function.Row) (int64, error) {
	index, shift, mask, err := w.locate(r)
	if err != nil {
		return 0, err
	}
	return int64(r.Bytes(0)[index] >> shift & mask), nil
}

func (w fieldWidth) set(dst []byte, r *function.Row) ([]byte, error) {
	index, shift, mask, err := w.locate(r)
	switch {
	case err != nil:
		return nil, err
	case w == oneBit && r.Word(2)&^1 != 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "new bit must be 0 or 1")
	}
	index += int64(len(dst))
	dst = append(dst, r.Bytes(0)...)
	dst[index] = dst[index]&^(mask<<shift) | byte(r.Word(2))<<shift
	return dst, nil
}
