package document

import (
	"bytes"
	"cmp"
	"encoding/binary"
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

// AppendEqualityKey appends jsonb without the zeros that end fractions, since equal values print alike but for those.
func AppendEqualityKey(dst, value []byte) []byte {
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

// Orderer makes keys that sort as jsonb does.
type Orderer struct {
	// Collate appends a key for a string. If it is nil, strings sort by bytes.
	Collate func(dst, text []byte) ([]byte, error)

	plain, collated []byte
	err             error
}

// AppendKey appends the key of a value.
func (o *Orderer) AppendKey(dst, value []byte) ([]byte, error) {
	if string(value) == "[]" {
		return dst, nil // at the top, Postgres puts it before all else
	}
	dst = o.append(dst, value)
	return dst, o.err
}

func (o *Orderer) append(dst, value []byte) []byte {
	kind := KindOf(value)
	switch dst = append(dst, byte(kind)); kind {
	case Null:
	case Boolean:
		dst = append(dst, value[0])
	case Number:
		dst = appendNumberKey(dst, significant(value))
	case String:
		dst = o.appendString(dst, Unquoted(value, &o.plain))
	default:
		countAt, count := len(dst), uint32(0)
		dst = append(dst, 0, 0, 0, 0)
		for c := Walk(value); c.Next(); count++ {
			if c.Key != nil {
				dst = o.append(dst, c.Key)
			}
			dst = o.append(dst, c.Value)
		}
		binary.BigEndian.PutUint32(dst[countAt:], count)
	}
	return dst
}

// appendString ends a key with a zero byte. A collation's key ends in the text itself, so that
// it is a prefix of another only where a character follows.
func (o *Orderer) appendString(dst, text []byte) []byte {
	if o.Collate != nil && o.err == nil {
		o.collated, o.err = o.Collate(o.collated[:0], text)
		text = o.collated
	}
	return append(append(dst, text...), 0)
}

func appendNumberKey(dst, number []byte) []byte {
	digits, negative := bytes.CutPrefix(number, []byte{'-'})
	start := len(dst)
	dst = append(append(binary.BigEndian.AppendUint32(dst, 1<<31|uint32(wholeDigits(digits))), digits...), 0)
	for i := start; negative && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}
