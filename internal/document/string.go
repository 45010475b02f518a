package document

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The characters that have a short escape, and the letters of those.
const (
	escapedChars  = "\"\\\b\f\n\r\t/"
	escapeLetters = `"\bfnrt/`
)

// AppendQuoted appends text as a JSON string.
func AppendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	copied, i := 0, 0
	for ; i+8 <= len(text); i += 8 {
		if word := binary.LittleEndian.Uint64(text[i:]); marks(word, '"')|marks(word, '\\')|marks(word&^(0x1f*lowBits), 0) != 0 {
			break
		}
	}
	for ; i < len(text); i++ {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, copied = append(dst, text[copied:i]...), i+1
		if short := strings.IndexByte(escapedChars, c); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), text[i:i+1])
		}
	}
	return append(append(dst, text[copied:]...), '"')
}

// codeUnit reads the \uXXXX that starts text, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}

// AppendUnquoted appends the text that a JSON string stands for. It keeps a backslash that starts no escape.
func AppendUnquoted(dst, quoted []byte) []byte {
	for rest := quoted[1:max(len(quoted)-1, 1)]; ; {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 || i == len(rest)-1 {
			return append(dst, rest...)
		}
		dst, rest = append(dst, rest[:i]...), rest[i:]
		switch unit := codeUnit(rest); {
		case unit < 0 && strings.IndexByte(escapeLetters, rest[1]) < 0:
			dst, rest = append(dst, rest[0]), rest[1:]
		case unit < 0:
			dst, rest = append(dst, escapedChars[strings.IndexByte(escapeLetters, rest[1])]), rest[2:]
		case utf16.IsSurrogate(unit) && codeUnit(rest[6:]) >= 0:
			dst, rest = utf8.AppendRune(dst, utf16.DecodeRune(unit, codeUnit(rest[6:]))), rest[12:]
		default:
			dst, rest = utf8.AppendRune(dst, unit), rest[6:]
		}
	}
}

// Unquoted returns the text of a JSON string: a part of it or, if it has escapes, the contents of scratch.
func Unquoted(quoted []byte, scratch *[]byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	*scratch = AppendUnquoted((*scratch)[:0], quoted)
	return *scratch
}

// AppendRequoted appends a JSON string in its canonical spelling.
func AppendRequoted(dst, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return append(dst, quoted...)
	}
	both := AppendUnquoted(dst, quoted)
	plainEnd := len(both)
	both = AppendQuoted(both, both[len(dst):])
	return append(both[:len(dst)], both[plainEnd:]...)
}

// AppendAsText appends a string's text, or any other value as it is.
func AppendAsText(dst, value []byte) []byte {
	if KindOf(value) == String {
		return AppendUnquoted(dst, value)
	}
	return append(dst, value...)
}
