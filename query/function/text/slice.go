// Package text holds the functions of character and byte strings.
package text

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"pilaster/internal/kernel"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/function/collation"
)

func init() {
	function.DefineEach("text bytea", "substr substring (T int4 int4?) T", substrings)
	function.Define("substring (bit int4 int4?) bit", substrings)
	function.Define("left (text int4) text", function.Slices(func(r *function.Row) ([]byte, error) {
		s, n := r.Bytes(0), int(r.Word(1))
		if n < 0 {
			n += utf8.RuneCount(s)
		}
		return s[:charOffset(s, n)], nil
	}))
	function.Define("right (text int4) text", function.Slices(func(r *function.Row) ([]byte, error) {
		s, n := r.Bytes(0), int(r.Word(1))
		if n < 0 { // the least integer negates to itself in Postgres too
			return s[charOffset(s, int(int32(-n))):], nil
		}
		return s[charOffset(s, utf8.RuneCount(s)-n):], nil
	}))
	for name, ends := range map[string]trimming{"ltrim": {start: true}, "rtrim": {end: true}, "btrim": {true, true}} {
		function.Define(name+" (text text?) text", function.Slices(ends.apply), function.IsTotal)
		function.Define(name+" (bytea bytea) bytea", function.Slices(ends.apply), function.IsTotal)
	}
	function.Define("split_part (text text int4) text", function.Slices(splitPart))

	function.DefineEach("text bpchar", "length char_length character_length (T) int4", charLengths, function.IsTotal)
	function.DefineEach("text bpchar bytea", "octet_length (T) int4", byteLengths(1), function.IsTotal)
	function.DefineEach("bytea bit", "length (T) int4", byteLengths(1), function.IsTotal)
	function.Define("bit_length (bit) int4", byteLengths(1), function.IsTotal)
	function.DefineEach("text bytea", "bit_length (T) int4", byteLengths(8))
	function.DefineEach("text bytea", "position (T T) int4", function.Words(position), function.IsTotal)
	function.Define("strpos (text text) int4", function.Words(position), function.IsTotal)
	function.Define("^@ starts_with (text text) bool", function.Bools(func(r *function.Row) (bool, error) {
		return bytes.HasPrefix(r.Bytes(0), r.Bytes(1)), nil
	}), function.IsTotal)
}

const highBits = 0x8080808080808080

// asciiPrefix returns a length, a multiple of 8 and at most limit, up to which s is ASCII.
func asciiPrefix(s []byte, limit int) (n int) {
	for limit = min(limit, len(s)); n+8 <= limit && binary.LittleEndian.Uint64(s[n:])&highBits == 0; {
		n += 8
	}
	return n
}

// charOffset returns where the first n characters of s end.
func charOffset(s []byte, n int) int {
	if n >= len(s) {
		return len(s)
	}
	plain := asciiPrefix(s, n)
	rest, _ := types.CutChars(s[plain:], n-plain)
	return plain + len(rest)
}

func countChars(s []byte) int {
	plain := asciiPrefix(s, len(s))
	return plain + utf8.RuneCount(s[plain:])
}

func isBinary(call *function.Call) bool { return call.Args[0].OID == types.ByteaOID }

// lengthIn counts s in the units of the call's first argument: bytes or characters.
func lengthIn(call *function.Call, s []byte) int {
	if isBinary(call) {
		return len(s)
	}
	return countChars(s)
}

// offsetIn is charOffset in the units of the call's first argument.
func offsetIn(call *function.Call, s []byte, n int64) int {
	if isBinary(call) {
		return int(min(max(n, 0), int64(len(s))))
	}
	return charOffset(s, int(n))
}

var errNegativeLength = sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")

func substrings(call *function.Call, args []*vector.Vector, out *vector.Vector) error {
	in, counts := args[0], []int64(nil)
	if len(args) > 2 {
		counts = args[2].Words
	}
	spans := out.AllocLike(in, call.Rows)
	heap, words, starts := in.Heap, in.Words[:len(spans)], args[1].Words[:len(spans)]
	for i := range spans {
		from, to := starts[i]-1, int64(math.MaxInt32)
		if i < len(counts) {
			if to = from + counts[i]; to < from {
				return errNegativeLength
			}
		}
		offset, length := vector.SpanBounds(words[i])
		start, end := int(max(from, 0)), int(max(to, 0))
		if end <= 8 && offset+8 <= len(heap) && binary.LittleEndian.Uint64(heap[offset:])&highBits == 0 {
			start, end = min(start, length), min(end, length)
		} else {
			s := heap[offset : offset+length]
			skipped := offsetIn(call, s, from)
			start, end = skipped, skipped+offsetIn(call, s[skipped:], int64(end-start))
		}
		spans[i] = vector.Span(offset+start, end-start)
	}
	return nil
}

func byteLengths(factor int64) function.Kernel {
	return func(call *function.Call, args []*vector.Vector, out *vector.Vector) error {
		lengths := out.Alloc(types.IntClass, call.Rows)
		for i, span := range args[0].Words[:len(lengths)] {
			_, length := vector.SpanBounds(span)
			lengths[i] = factor * int64(length)
		}
		return call.CheckIntegers(out)
	}
}

func charLengths(call *function.Call, args []*vector.Vector, out *vector.Vector) error {
	padded := call.Args[0].OID == types.BpcharOID
	if start, end, packed := args[0].Packed(); packed && !padded && collation.IsASCII(args[0].Heap[start:end]) {
		return byteLengths(1)(call, args, out)
	}
	lengths := out.Alloc(types.IntClass, call.Rows)
	for i := range lengths {
		s := args[0].Bytes(i)
		if padded {
			s = bytes.TrimRight(s, " ")
		}
		lengths[i] = int64(countChars(s))
	}
	return nil
}

func position(r *function.Row) (int64, error) {
	if search := r.Searcher(); search != nil && len(r.Bytes(1)) > 0 {
		before, _, found := search.Cut(r.Bytes(0), r.Bytes(1))
		return function.Truth(found) * int64(countChars(before)+1), search.Err()
	}
	at := kernel.Index(r.Bytes(0), r.Bytes(1))
	if at < 0 {
		return 0, nil
	}
	return int64(lengthIn(r.Call, r.Bytes(0)[:at]) + 1), nil
}

var space = []byte{' '}

type trimming struct{ start, end bool }

func (t trimming) apply(r *function.Row) ([]byte, error) {
	s, set := r.Bytes(0), r.BytesOr(1, space)
	if isBinary(r.Call) || len(set) == 1 {
		for t.start && len(s) > 0 && bytes.IndexByte(set, s[0]) >= 0 {
			s = s[1:]
		}
		for t.end && len(s) > 0 && bytes.IndexByte(set, s[len(s)-1]) >= 0 {
			s = s[:len(s)-1]
		}
		return s, nil
	}
	if t.start {
		s = bytes.TrimLeft(s, string(set))
	}
	if t.end {
		s = bytes.TrimRight(s, string(set))
	}
	return s, nil
}

func splitPart(r *function.Row) ([]byte, error) {
	rest, delimiter, n, search := r.Bytes(0), r.Bytes(1), r.Word(2), r.Searcher()
	if n == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
	}
	if n < 0 {
		n++
		for uncounted, found := rest, true; found; n++ {
			_, uncounted, found = search.Cut(uncounted, delimiter)
		}
	}
	var field []byte
	for found := true; n > 0; n-- {
		if !found {
			return nil, search.Err()
		}
		field, rest, found = search.Cut(rest, delimiter)
	}
	return field, search.Err()
}
