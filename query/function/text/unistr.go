package text

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
	"pilaster/query/function"
)

func init() { function.Define("unistr (text) text", function.Bytes(appendUnescaped)) }

func appendUnescaped(dst []byte, r *function.Row) ([]byte, error) {
	for rest := r.Bytes(0); len(rest) > 0; {
		switch {
		case rest[0] != '\\':
			dst, rest = append(dst, rest[0]), rest[1:]
			continue
		case bytes.HasPrefix(rest, []byte(`\\`)):
			dst, rest = append(dst, '\\'), rest[2:]
			continue
		}
		c, after, err := cutCodePoint(rest)
		if rest = after; err == nil && utf16.IsSurrogate(c) {
			var low rune
			if c < 0xdc00 && bytes.HasPrefix(rest, []byte{'\\'}) {
				low, rest, err = cutCodePoint(rest)
			}
			if c = utf16.DecodeRune(c, low); c == utf8.RuneError && err == nil {
				err = sqlerr.New(sqlerr.SyntaxError, "invalid Unicode surrogate pair")
			}
		}
		if err != nil {
			return nil, err
		}
		dst = utf8.AppendRune(dst, c)
	}
	return dst, nil
}

// cutCodePoint reads the escape that starts text.
func cutCodePoint(text []byte) (c rune, rest []byte, err error) {
	rest, digits := text[1:], 4
	if len(rest) > 0 {
		if form := strings.IndexByte("u+U", rest[0]); form >= 0 {
			rest, digits = rest[1:], 4+2*form
		}
	}
	code, err := strconv.ParseUint(string(rest[:min(digits, len(rest))]), 16, 32)
	switch {
	case err != nil || len(rest) < digits:
		return 0, nil, sqlerr.New(sqlerr.SyntaxError, "invalid Unicode escape").WithHint(`Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX.`)
	case code == 0 || code > utf8.MaxRune:
		return 0, nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid Unicode code point: %04X", code)
	}
	return rune(code), rest[digits:], nil
}
