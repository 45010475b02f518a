package text

import (
	"bytes"
	_ "embed" // keywords.txt
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

func init() {
	function.Define("quote_ident (text) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return AppendIdentifier(dst, r.Bytes(0)), nil
	}))
	quote := function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		if r.IsNull(0) {
			return append(dst, "NULL"...), nil
		}
		scratch := function.StateOf[[]byte](r.Call)
		*scratch = r.AppendCast((*scratch)[:0], 0)
		return appendLiteral(dst, *scratch), nil
	})
	function.DefineEach("text anyelement", "quote_literal (T) text", quote)
	function.DefineEach("text anyelement", "quote_nullable (T) text", quote, function.IsNotStrict)
	function.Define("format (text) text", function.Bytes(appendFormatted), function.IsNotStrict)
	function.Define("format (text any...) text", function.Bytes(appendFormatted), function.IsNotStrict)
}

// keywords lists, between newlines, the words of pg_get_keywords() that are not unreserved.
//
//go:embed keywords.txt
var keywords string

var reserved = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(keywords) {
		set[word] = true
	}
	return set
}()

// AppendIdentifier appends a name, in quotes if SQL needs them.
func AppendIdentifier(dst, name []byte) []byte {
	plain := len(name) > 0
	for i, c := range name {
		plain = plain && (c-'a' < 26 || c == '_' || c-'0' < 10 && i > 0)
	}
	if plain && !reserved[string(name)] {
		return append(dst, name...)
	}
	return appendQuoted(dst, name, `"`)
}

func appendLiteral(dst, s []byte) []byte {
	if bytes.IndexByte(s, '\\') >= 0 {
		dst = append(dst, 'E')
	}
	return appendQuoted(dst, s, `'\`)
}

// appendQuoted encloses s in the first of one or two special characters, and doubles each of them within.
func appendQuoted(dst, s []byte, special string) []byte {
	dst = append(dst, special[0])
	for _, c := range s {
		if dst = append(dst, c); c == special[0] || c == special[len(special)-1] {
			dst = append(dst, c)
		}
	}
	return append(dst, special[0])
}

// specifier is what follows a percent sign. Its numbers are digits, or nil if left out.
type specifier struct {
	position, width, widthPosition []byte
	left, star                     bool
	conversion                     []byte // one character, or none at the end of the text
}

func cutDigits(text []byte) (digits, rest []byte) {
	for n := 0; n < len(text) && text[n]-'0' < 10; n++ {
		digits = text[:n+1]
	}
	return digits, text[len(digits):]
}

func cutPosition(text []byte) (digits, rest []byte) {
	if digits, rest = cutDigits(text); digits != nil && len(rest) > 0 && rest[0] == '$' {
		return digits, rest[1:]
	}
	return nil, text
}

// read fills in an empty specifier, and returns the text after it.
func (s *specifier) read(text []byte) []byte {
	s.position, text = cutPosition(text)
	for len(text) > 0 && text[0] == '-' {
		s.left, text = true, text[1:]
	}
	if s.star = len(text) > 0 && text[0] == '*'; s.star {
		s.widthPosition, text = cutPosition(text[1:])
	} else {
		s.width, text = cutDigits(text)
	}
	_, size := utf8.DecodeRune(text)
	s.conversion = text[:size]
	return text[size:]
}

// formatter hands out the arguments of format.
type formatter struct {
	*function.Row
	last         int
	text, quoted []byte // room for the value at hand
}

func (f *formatter) argument(position []byte) (int, error) {
	f.last++
	if position != nil {
		n, err := smallNumber(position)
		if f.last = int(n); err != nil {
			return 0, err
		}
	}
	switch {
	case f.last == 0:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "format specifies argument 0, but arguments are numbered from 1")
	case !f.Has(f.last):
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "too few arguments for format()")
	}
	return f.last, nil
}

func smallNumber(digits []byte) (int64, error) {
	n, err := strconv.ParseInt(string(digits), 10, 32)
	if err != nil || n == math.MinInt32 {
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "number is out of range")
	}
	return n, nil
}

func (f *formatter) width(s *specifier) (int64, error) {
	switch {
	case s.width != nil:
		return smallNumber(s.width)
	case !s.star:
		return 0, nil
	}
	n, err := f.argument(s.widthPosition)
	if err != nil || f.IsNull(n) {
		return 0, err
	}
	f.text = f.AppendText(f.text[:0], n)
	return types.ParseWord(types.Int4, f.text, nil)
}

func (f *formatter) appendValue(dst []byte, s *specifier) ([]byte, error) {
	n, err := f.argument(s.position)
	conversion := s.conversion[0]
	switch {
	case err != nil:
		return nil, err
	case f.IsNull(n) && conversion == 'I':
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case f.IsNull(n) && conversion == 'L':
		return append(dst, "NULL"...), nil
	case f.IsNull(n):
		return dst, nil
	case conversion == 's':
		return f.AppendText(dst, n), nil
	}
	if f.text = f.AppendText(f.text[:0], n); conversion == 'I' {
		return AppendIdentifier(dst, f.text), nil
	}
	return appendLiteral(dst, f.text), nil
}

func (f *formatter) appendField(dst []byte, s *specifier) ([]byte, error) {
	const hint = `For a single "%%" use "%%%%".`
	switch string(s.conversion) {
	case "s", "I", "L":
	case "":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unterminated format() type specifier").WithHint(hint)
	default:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized format() type specifier "%s"`, string(s.conversion)).WithHint(hint)
	}
	width, err := f.width(s)
	switch {
	case err != nil:
		return nil, err
	case width == 0:
		return f.appendValue(dst, s)
	}
	if f.quoted, err = f.appendValue(f.quoted[:0], s); err != nil {
		return nil, err
	}
	value := f.quoted
	missing := max(width, -width) - int64(countChars(value))
	if width < 0 || s.left {
		dst, value = append(dst, value...), nil
	}
	dst, err = appendRepeated(dst, space, missing)
	return append(dst, value...), err
}

func appendFormatted(dst []byte, r *function.Row) (_ []byte, err error) {
	if r.IsNull(0) {
		return nil, function.ErrNull
	}
	f := function.StateOf[formatter](r.Call)
	f.Row, f.last = r, 0
	for rest := r.Bytes(0); len(rest) > 0 && err == nil; {
		switch {
		case rest[0] != '%':
			dst, rest = append(dst, rest[0]), rest[1:]
		case len(rest) > 1 && rest[1] == '%':
			dst, rest = append(dst, '%'), rest[2:]
		default:
			var s specifier
			rest = s.read(rest[1:])
			dst, err = f.appendField(dst, &s)
		}
	}
	return dst, err
}
