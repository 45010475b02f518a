package types

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"sync"

	"pilaster/internal/sqlerr"
)

// Postgres's limits on an array.
const (
	MaxDimensions = 6
	MaxArrayItems = 1<<27 - 1
)

// The errors of those limits.
var (
	ErrTooManyDimensions = sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", MaxDimensions)
	ErrArrayTooLarge     = sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", MaxArrayItems)
)

// IsArray reports whether t is an array, int2vector or oidvector.
func (t Type) IsArray() bool { return t.Opaque != nil && t.Opaque.Element != nil }

// IsVector reports whether t is int2vector or oidvector, which count from 0 and print without braces.
func (t Type) IsVector() bool { return t.OID == Int2VectorOID || t.OID == OIDVectorOID }

// Element returns an array's element type, to which its modifier and collation apply.
func (t Type) Element() Type {
	element := *t.Opaque.Element
	element.Mod, element.Collation = t.Mod, t.Collation
	return element
}

// IsCollatable reports whether t is text or an array of text.
func (t Type) IsCollatable() bool {
	return t.IsText() || t.IsCaseless() || t.IsArray() && t.Opaque.Element.IsCollatable()
}

// ArrayOf returns the type of an array of t, if there is one.
func ArrayOf(t Type) (Type, bool) {
	info, isBuiltin := infos[t.OID]
	if !isBuiltin && t.Opaque != nil {
		info = Info{Display: t.Opaque.Name, Array: t.Opaque.Array}
	}
	definition := &Definition{Name: info.Display + "[]", Category: cmp.Or(infos[info.Array].Category, 'A'), Length: -1, Element: &t}
	return Type{OID: info.Array, Mod: t.Mod, Collation: t.Collation, Opaque: definition}, info.Array != 0
}

// Dimension is one of an array's ranges of subscripts.
type Dimension struct{ Lower, Length int }

// Upper returns the last subscript.
func (d Dimension) Upper() int { return d.Lower + d.Length - 1 }

// CountItems returns the number of elements in an array of some shape, if Postgres allows it.
func CountItems(dims []Dimension) (int, error) {
	if len(dims) > MaxDimensions {
		return 0, ErrTooManyDimensions
	}
	count := min(len(dims), 1)
	for _, d := range dims {
		if count *= d.Length; d.Length < 0 || count > math.MaxInt32 {
			return 0, ErrArrayTooLarge
		}
	}
	if count > MaxArrayItems {
		return 0, ErrArrayTooLarge
	}
	for _, d := range dims {
		if d.Upper() >= math.MaxInt32 {
			return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "array lower bound is too large: %d", d.Lower)
		}
	}
	return count, nil
}

// Array is an array taken apart. One Array can read many values without allocating.
type Array struct {
	// Dims is empty if the array is, unless it is an int2vector or oidvector.
	Dims []Dimension
	// Items are the elements, last subscript fastest, as AppendItem writes them. NULL is nil.
	Items [][]byte

	unescaped []byte
}

// Append appends a as a value of the array type t.
func (a *Array) Append(dst []byte, t Type) []byte {
	if t.IsVector() {
		return append(dst, bytes.Join(a.Items, []byte{' '})...)
	}
	if len(a.Items) == 0 {
		return append(dst, "{}"...)
	}
	return a.AppendContents(AppendBounds(dst, a.Dims), t)
}

// AppendContents appends the braces of an array that is not empty, and what is between them.
func (a *Array) AppendContents(dst []byte, t Type) []byte {
	return appendLevel(dst, a.Dims, a.Items, t)
}

// AppendBounds appends what precedes an array's braces, which is nothing if it counts from 1.
func AppendBounds(dst []byte, dims []Dimension) []byte {
	for _, d := range dims {
		if d.Lower != 1 {
			return append(AppendDimensions(dst, dims), '=')
		}
	}
	return dst
}

// AppendDimensions appends the bounds of each dimension in brackets.
func AppendDimensions(dst []byte, dims []Dimension) []byte {
	for _, d := range dims {
		dst = strconv.AppendInt(append(dst, '['), int64(d.Lower), 10)
		dst = append(strconv.AppendInt(append(dst, ':'), int64(d.Upper()), 10), ']')
	}
	return dst
}

// AppendList appends a value of the array type t that has one dimension and counts from 1.
func AppendList(dst []byte, t Type, items [][]byte) []byte {
	return appendLevel(dst, nil, items, t)
}

func appendLevel(dst []byte, dims []Dimension, items [][]byte, t Type) []byte {
	dst = append(dst, '{')
	step, delimiter, bare := 1, t.Delimiter(), t.Opaque.Element.isNumber()
	if len(dims) > 1 {
		step = len(items) / dims[0].Length
	}
	for i := 0; i < len(items); i += step {
		if i > 0 {
			dst = append(dst, delimiter)
		}
		switch item := items[i]; {
		case len(dims) > 1:
			dst = appendLevel(dst, dims[1:], items[i:i+step], t)
		case bare && item != nil:
			dst = append(dst, item...)
		default:
			dst = AppendElement(dst, item, delimiter)
		}
	}
	return append(dst, '}')
}

func (t Type) isNumber() bool { return t.IsInteger() || t.Class() == FloatClass || t.OID == NumericOID }

// Delimiter returns what separates the elements of the array type t.
func (t Type) Delimiter() byte {
	const boxOID = 603
	if t.Opaque.Element.OID == boxOID {
		return ';'
	}
	return ','
}

func byteSet(members string) (set [256]bool) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

const blanks = " \t\n\r\v\f"

var isBlank, specialInArray = byteSet(blanks), byteSet(`{}"\` + blanks)

func spellsNull(text []byte) bool {
	return len(text) == 4 && text[0]|' ' == 'n' && bytes.EqualFold(text, []byte("null"))
}

// AppendElement appends an item as it stands between an array's braces.
func AppendElement(dst, item []byte, delimiter byte) []byte {
	if item == nil {
		return append(dst, "NULL"...)
	}
	plain := 0
	for plain < len(item) && !specialInArray[item[plain]] && item[plain] != delimiter {
		plain++
	}
	if plain == len(item) && plain > 0 && !spellsNull(item) {
		return append(dst, item...)
	}
	return appendQuoted(dst, item, '\\')
}

// appendQuoted appends text in quotes. quoteEscape precedes each quote within.
func appendQuoted(dst, text []byte, quoteEscape byte) []byte {
	dst = append(dst, '"')
	copied := 0
	for i, c := range text {
		switch c {
		case '"':
			dst, copied = append(append(dst, text[copied:i]...), quoteEscape), i
		case '\\':
			dst, copied = append(append(dst, text[copied:i]...), '\\'), i
		}
	}
	return append(append(dst, text[copied:]...), '"')
}

// itemRoom is the memory that reading and printing arrays and rows use again.
type itemRoom struct {
	Array
	record  Record
	printed []byte
}

var itemRooms = sync.Pool{New: func() any { return new(itemRoom) }}

// reprint returns an item as it prints in f.
func (r *itemRoom) reprint(t Type, item []byte, f *Format) []byte {
	if item == nil || t.PrintsAsDefault(f) {
		return item
	}
	start := len(r.printed)
	r.printed = PrintItem(slices.Grow(r.printed, 1), t, item, f)
	return r.printed[start:]
}

func parseArray(dst []byte, t Type, text []byte, f *Format) ([]byte, error) {
	a, element := itemRooms.Get().(*itemRoom), t.Element()
	defer itemRooms.Put(a)
	syntaxErr := a.Read(t, text) // comes after the errors of the elements before it
	a.printed = a.printed[:0]
	for i, item := range a.Items {
		if item == nil || element.OID == TextOID {
			continue
		}
		v, err := ParseText(element, item, f)
		if err != nil {
			return nil, err
		}
		start := len(a.printed)
		a.printed = AppendItem(slices.Grow(a.printed, 1), element, v) // so that an empty item is not nil
		a.Items[i] = a.printed[start:]
	}
	if syntaxErr != nil {
		return nil, syntaxErr
	}
	return a.Append(dst, t), nil
}

func printArray(dst []byte, t Type, value []byte, f *Format) []byte {
	if t.PrintsAsDefault(f) {
		return append(dst, value...)
	}
	a := itemRooms.Get().(*itemRoom)
	defer itemRooms.Put(a)
	if a.printed = a.printed[:0]; a.Read(t, value) != nil {
		return append(dst, value...)
	}
	for i, item := range a.Items {
		a.Items[i] = a.reprint(t.Element(), item, f)
	}
	return a.Append(dst, t)
}

func (t Type) declaredElement() OID { return cmp.Or(t.Opaque.ElementDomain, t.Opaque.Element.OID) }

func sendArray(dst []byte, t Type, value []byte) ([]byte, error) {
	var a Array
	err := a.Read(t, value)
	if err != nil {
		return nil, err
	}
	hasNullsAt := len(dst) + 7
	dst = bigEndian.AppendUint64(dst, uint64(len(a.Dims))<<32)
	dst = bigEndian.AppendUint32(dst, uint32(t.declaredElement()))
	for _, d := range a.Dims {
		dst = bigEndian.AppendUint32(bigEndian.AppendUint32(dst, uint32(d.Length)), uint32(d.Lower))
	}
	for _, item := range a.Items {
		if dst, err = sendItem(dst, t.Element(), item); err != nil {
			return nil, err
		}
		if item == nil {
			dst[hasNullsAt] = 1
		}
	}
	return dst, nil
}

func receiveArray(dst []byte, t Type, data []byte) ([]byte, error) {
	r := receiver{data: data}
	depth := r.int32()
	switch {
	case depth < 0:
		r.fail(sqlerr.InvalidBinaryRepresentation, "invalid number of dimensions: %d", depth)
	case depth > MaxDimensions:
		return nil, ErrTooManyDimensions
	case r.int32()&^1 != 0:
		r.fail(sqlerr.InvalidBinaryRepresentation, "invalid array flags")
	}
	r.expectType(t.declaredElement())
	var a Array
	for range depth {
		a.Dims = append(a.Dims, Dimension{Length: int(r.int32()), Lower: int(r.int32())})
	}
	count, err := CountItems(a.Dims)
	r.err = cmp.Or(r.err, err)
	if t.IsVector() && (depth != 1 || count == 0 || a.Dims[0].Lower != 0) {
		r.err = cmp.Or(r.err, invalidBinary(t))
	}
	for len(a.Items) < count && r.err == nil {
		item := r.item(t.Element())
		if a.Items = append(a.Items, item); item == nil && t.IsVector() {
			r.err = cmp.Or(r.err, invalidBinary(t))
		}
	}
	if err := r.finish(t); err != nil {
		return nil, err
	}
	return a.Append(dst, t), nil
}
