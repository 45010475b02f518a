package document

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// Orderer compares jsonb values, and makes keys that sort as they do. Kinds come first. Containers
// then go by their number of items, and then item by item.
type Orderer struct {
	// Collate appends a key for a string, and CompareText orders two. If they are nil, strings sort by bytes.
	Collate     func(dst, text []byte) ([]byte, error)
	CompareText func(a, b []byte) (int, error)

	plain, other []byte
	err          error
}

// isLeast reports whether a whole value is the empty array, which Postgres puts before all else.
func isLeast(value []byte) bool { return string(value) == "[]" }

// Compare returns -1, 0 or 1.
func (o *Orderer) Compare(a, b []byte) (int, error) {
	if isLeast(a) || isLeast(b) {
		return cmp.Compare(rank(a), rank(b)), nil
	}
	return o.compare(a, b), o.err
}

func rank(value []byte) int {
	if isLeast(value) {
		return 0
	}
	return 1
}

func (o *Orderer) compare(a, b []byte) (order int) {
	switch kind := KindOf(a); {
	case kind != KindOf(b):
		return cmp.Compare(kind, KindOf(b))
	case kind == Number:
		return CompareNumbers(a, b)
	case kind == String:
		return o.compareStrings(a, b)
	case kind.IsScalar():
		return cmp.Compare(a[0], b[0])
	}
	// The items up to the first that differ are as many on both sides, so only the rest are counted.
	x, y := Walk(a), Walk(b)
	for order == 0 {
		inA, inB := x.Next(), y.Next()
		switch {
		case inA && !inB:
			return 1
		case inB && !inA:
			return -1
		case !inA:
			return 0
		case string(x.Key) != string(y.Key):
			order = o.compareStrings(x.Key, y.Key)
		}
		if order == 0 && string(x.Value) != string(y.Value) {
			order = o.compare(x.Value, y.Value)
		}
	}
	_, moreA := finish(a, x.at)
	_, moreB := finish(b, y.at)
	return cmp.Or(cmp.Compare(moreA, moreB), order)
}

func (o *Orderer) compareStrings(a, b []byte) (order int) {
	if a, b = Unquoted(a, &o.plain), Unquoted(b, &o.other); o.CompareText == nil || o.err != nil {
		return bytes.Compare(a, b)
	}
	order, o.err = o.CompareText(a, b)
	return order
}

// AppendKey appends the key of a value.
func (o *Orderer) AppendKey(dst, value []byte) ([]byte, error) {
	if isLeast(value) {
		return dst, nil
	}
	dst, _ = o.append(dst, value, 0)
	return dst, o.err
}

// append reads the value at the given place, and also returns where it ends.
func (o *Orderer) append(dst, text []byte, at int) (_ []byte, end int) {
	kind := kinds[text[at]]
	if dst = append(dst, byte(kind)); kind.IsScalar() {
		switch end = skipValue(text, at); kind {
		case Boolean:
			dst = append(dst, text[at])
		case Number:
			dst = appendNumberKey(dst, significant(text[at:end]))
		case String:
			dst = o.appendString(dst, text[at:end])
		}
		return dst, end
	}
	countAt, count := len(dst), 0
	dst = append(dst, 0)
	for at++; text[at]|' ' != '}'; count++ { // or ]
		if count > 0 {
			at += len(", ")
		}
		if kind == Object {
			end = skipString(text, at)
			dst, at = o.appendString(dst, text[at:end]), end+len(": ")
		}
		dst, at = o.append(dst, text, at)
	}
	return setCount(dst, countAt, count, 0), at + 1
}

// longCount says that a count is in the four bytes after it.
const longCount = 0x7f

// setCount writes a count, with some flags, in the byte kept for it, and makes more room if it is large.
func setCount(dst []byte, at, count int, flags byte) []byte {
	if dst[at] = flags | byte(min(count, longCount)); count < longCount {
		return dst
	}
	return slices.Insert(dst, at+1, binary.BigEndian.AppendUint32(nil, uint32(count))...)
}

// appendString ends a key with a zero byte. A collation's key ends in the text itself, so that
// it is a prefix of another only where a character follows.
func (o *Orderer) appendString(dst, quoted []byte) []byte {
	switch text := Unquoted(quoted, &o.plain); {
	case o.Collate == nil:
		dst = append(dst, text...)
	case o.err == nil:
		o.other, o.err = o.Collate(o.other[:0], text)
		dst = append(dst, o.other...)
	}
	return append(dst, 0)
}

func appendNumberKey(dst, number []byte) []byte {
	digits, negative := bytes.CutPrefix(number, []byte{'-'})
	start := len(dst)
	dst = append(append(setCount(append(dst, 0), start, wholeDigits(digits), 0x80), digits...), 0)
	for i := start; negative && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}
