package text

import (
	"bytes"
	_ "embed" // keywords.txt
	"math"
	"regexp"
	"strconv"
	"strings"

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
		return appendLiteral(dst, r.AppendCast(nil, 0)), nil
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

var plainIdentifier = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// AppendIdentifier appends a name, in quotes if SQL needs them.
func AppendIdentifier(dst, name []byte) []byte {
	if plainIdentifier.Match(name) && !strings.Contains(keywords, "\n"+string(name)+"\n") {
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

// appendQuoted encloses s in the first of special, and doubles each of them within.
func appendQuoted(dst, s []byte, special string) []byte {
	dst = append(dst, special[0])
	for _, c := range s {
		if dst = append(dst, c); strings.IndexByte(special, c) >= 0 {
			dst = append(dst, c)
		}
	}
	return append(dst, special[0])
}

// specifier matches what follows a percent sign: position, flags, width or its position, and type.
var specifier = regexp.MustCompile(`^(?s)(?:(\d+)\$)?(-*)(?:(\d+)|(\*)(?:(\d+)\$)?)?(.?)`)

// formatter hands out the arguments of format.
type formatter struct {
	*function.Row
	last int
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

func (f *formatter) width(digits, star, position []byte) (int64, error) {
	switch {
	case digits != nil:
		return smallNumber(digits)
	case star == nil:
		return 0, nil
	}
	n, err := f.argument(position)
	if err != nil || f.IsNull(n) {
		return 0, err
	}
	return types.ParseWord(types.Int4, f.AppendText(nil, n), nil)
}

func (f *formatter) value(position []byte, conversion string) ([]byte, error) {
	switch n, err := f.argument(position); {
	case err != nil:
		return nil, err
	case f.IsNull(n) && conversion == "I":
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case f.IsNull(n) && conversion == "L":
		return []byte("NULL"), nil
	case f.IsNull(n):
		return nil, nil
	case conversion == "I":
		return AppendIdentifier(nil, f.AppendText(nil, n)), nil
	case conversion == "L":
		return appendLiteral(nil, f.AppendText(nil, n)), nil
	default:
		return f.AppendText(nil, n), nil
	}
}

func (f *formatter) appendField(dst []byte, parts [][]byte) ([]byte, error) {
	const hint = `For a single "%%" use "%%%%".`
	switch conversion := string(parts[6]); conversion {
	case "s", "I", "L":
	case "":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unterminated format() type specifier").WithHint(hint)
	default:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized format() type specifier "%s"`, conversion).WithHint(hint)
	}
	width, err := f.width(parts[3], parts[4], parts[5])
	if err != nil {
		return nil, err
	}
	value, err := f.value(parts[1], string(parts[6]))
	if err != nil {
		return nil, err
	}
	missing := max(width, -width) - int64(countChars(value))
	if width < 0 || len(parts[2]) > 0 {
		dst, value = append(dst, value...), nil
	}
	dst, err = appendRepeated(dst, space, missing)
	return append(dst, value...), err
}

func appendFormatted(dst []byte, r *function.Row) (_ []byte, err error) {
	if r.IsNull(0) {
		return nil, function.ErrNull
	}
	f := formatter{Row: r}
	for rest := r.Bytes(0); err == nil; {
		plain, after, found := bytes.Cut(rest, []byte{'%'})
		if dst = append(dst, plain...); !found {
			break
		}
		if rest, found = bytes.CutPrefix(after, []byte{'%'}); found {
			dst = append(dst, '%')
			continue
		}
		parts := specifier.FindSubmatch(after)
		rest = after[len(parts[0]):]
		dst, err = f.appendField(dst, parts)
	}
	return dst, err
}
