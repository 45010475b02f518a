package column

import (
	"bytes"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"

	"pilaster/connectors/mysql/wire"
)

// Charset converts text to UTF-8. Nil is UTF-8 itself.
type Charset struct {
	name string
	// first returns the character that text begins with and its length, which is 0 if there is none.
	first func(text []byte) (rune, int)
	ascii bool // its bytes below 128 are ASCII wherever a character begins
}

// Unicode returns the character set of that name if it is an encoding of Unicode, which needs no table.
func Unicode(name string) (c *Charset, ok bool) {
	switch name {
	case "", "utf8", "utf8mb3", "utf8mb4":
		return nil, true
	case "ucs2", "utf16":
		return &Charset{name: name, first: firstOfUnits(2, bigEndian)}, true
	case "utf16le":
		return &Charset{name: name, first: firstOfUnits(2, wire.Uint)}, true
	case "utf32":
		return &Charset{name: name, first: firstOfUnits(4, bigEndian)}, true
	}
	return nil, false
}

func firstOfUnits(size int, read func([]byte) uint64) func([]byte) (rune, int) {
	return func(text []byte) (rune, int) {
		if len(text) < size {
			return 0, 0
		}
		c := rune(read(text[:size]))
		if utf8.ValidRune(c) {
			return c, size
		} else if size == 2 && len(text) >= 4 {
			if c = utf16.DecodeRune(c, rune(read(text[2:4]))); c != utf8.RuneError {
				return c, 4
			}
		}
		return 0, 0
	}
}

// Tabled returns a character set from its codes of up to three bytes.
func Tabled(name string, codes map[string]rune) *Charset {
	c := &Charset{name: name, ascii: true}
	var single [256]rune
	for b := range single {
		single[b] = codes[string([]byte{byte(b)})]
		c.ascii = c.ascii && (b >= utf8.RuneSelf || single[b] == rune(b))
	}
	c.first = func(text []byte) (rune, int) {
		if single[text[0]] != 0 || text[0] == 0 {
			return single[text[0]], 1
		}
		for size := 2; size <= min(len(text), 3); size++ {
			if char, ok := codes[string(text[:size])]; ok {
				return char, size
			}
		}
		if name == "gb18030" && len(text) >= 4 && text[1] <= '9' {
			if decoded, err := simplifiedchinese.GB18030.NewDecoder().Bytes(text[:4]); err == nil && !bytes.ContainsRune(decoded, utf8.RuneError) {
				return bytes.Runes(decoded)[0], 4
			}
		}
		return 0, 0
	}
	return c
}

// AppendUTF8 fails on bytes that stand for no character, where the server would give a question mark.
func (c *Charset) AppendUTF8(dst, text []byte) ([]byte, error) {
	if c == nil {
		if !utf8.Valid(text) {
			return dst, fmt.Errorf("the text %.40q is not valid UTF-8", text)
		}
		return append(dst, text...), nil
	}
	for len(text) > 0 {
		if c.ascii && text[0] < utf8.RuneSelf {
			dst, text = append(dst, text[0]), text[1:]
			continue
		}
		char, size := c.first(text)
		if size == 0 {
			return dst, fmt.Errorf("the bytes %X begin no character of %s that Unicode has", text[:min(len(text), 4)], c.name)
		}
		dst, text = utf8.AppendRune(dst, char), text[size:]
	}
	return dst, nil
}
