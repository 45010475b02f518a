package document

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
)

// significant returns a jsonb number without the zeros that end its fraction.
func significant(number []byte) []byte {
	if number[len(number)-1] != '0' || bytes.IndexByte(number, '.') < 0 {
		return number
	}
	return bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte{'.'})
}

func wholeDigits(number []byte) int {
	if point := bytes.IndexByte(number, '.'); point >= 0 {
		return point
	}
	return len(number)
}

// CompareNumbers orders two jsonb numbers.
func CompareNumbers(a, b []byte) int {
	switch {
	case a[0] == '-' && b[0] == '-':
		return CompareNumbers(b[1:], a[1:])
	case a[0] == '-' || b[0] == '-':
		return cmp.Compare(a[0], b[0])
	}
	return cmp.Or(cmp.Compare(wholeDigits(a), wholeDigits(b)), bytes.Compare(significant(a), significant(b)))
}

// CompareKeys orders the keys of a jsonb object, shorter ones first.
func CompareKeys(a, b []byte) int {
	var left, right []byte
	a, b = Unquoted(a, &left), Unquoted(b, &right)
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return bytes.Compare(a, b)
}

// Contains is jsonb's @>.
func Contains(whole, part []byte) bool {
	if KindOf(whole) == Array && KindOf(part).IsScalar() {
		return hasElement(whole, part)
	}
	return contains(whole, part)
}

func contains(whole, part []byte) bool {
	switch kind := KindOf(part); {
	case whole == nil || kind != KindOf(whole):
		return false
	case kind == Number:
		return bytes.Equal(significant(whole), significant(part))
	case kind.IsScalar():
		return bytes.Equal(whole, part)
	}
	for c := Walk(part); c.Next(); {
		if c.Key == nil && !hasElement(whole, c.Value) || c.Key != nil && !contains(Member(whole, c.Key), c.Value) {
			return false
		}
	}
	return true
}

func hasElement(array, part []byte) bool {
	for c := Walk(array); c.Next(); {
		if contains(c.Value, part) {
			return true
		}
	}
	return false
}

// Has is jsonb's ?, for a string as AppendQuoted writes it.
func Has(value, quoted []byte) bool {
	if KindOf(value) == Object {
		return Member(value, quoted) != nil
	}
	return Contains(value, quoted)
}

// endsInZero reports whether some fraction in a value may end in a zero. If none does, only the same text is equal to it.
func endsInZero(value []byte) bool {
	for {
		point := bytes.IndexByte(value, '.')
		if point < 0 {
			return false
		}
		end := point + 1
		for end < len(value) && value[end]-'0' < 10 {
			end++
		}
		if value[end-1] == '0' && (end == len(value) || endsScalar[value[end]]) {
			return true
		}
		value = value[end:]
	}
}

// AppendEqualityKey appends jsonb without the zeros that end fractions, since equal values print alike but for those.
func AppendEqualityKey(dst, value []byte) []byte {
	if !endsInZero(value) {
		return append(dst, value...)
	}
	copied := 0
	for at := 0; at < len(value); {
		switch kinds[value[at]] {
		case String:
			at = skipString(value, at)
		case Number:
			end := skipValue(value, at)
			dst = append(dst, value[copied:at+len(significant(value[at:end]))]...)
			at, copied = end, end
		default:
			at++
		}
	}
	return append(dst, value[copied:]...)
}

// Equal is jsonb's =. Equal values can part only where one has more zeros to a fraction than the other.
func Equal(a, b []byte) bool {
	at := commonPrefix(a, b)
	if at == len(a) && at == len(b) {
		return true
	}
	pads := func(longer, shorter []byte) bool {
		return at < len(longer) && (longer[at] == '0' || longer[at] == '.') && (at == len(shorter) || endsScalar[shorter[at]])
	}
	if !pads(a, b) && !pads(b, a) {
		return false
	}
	var o Orderer
	order, _ := o.Compare(a, b) // only a collation fails
	return order == 0
}

func commonPrefix(a, b []byte) (n int) {
	end := min(len(a), len(b))
	for ; n+8 <= end; n += 8 {
		if differing := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < end && a[n] == b[n] {
		n++
	}
	return n
}
