// Package document works on JSON text in place. A json value is the text that was entered, and a
// jsonb value is canonical text, as Postgres prints it. Only a Parser takes text that may be invalid.
package document

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"pilaster/internal/kernel"
)

// Kind is the type of a JSON value. Kinds are in jsonb's order.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// IsScalar reports whether k is neither array nor object.
func (k Kind) IsScalar() bool { return k < Array }

var kinds = [256]Kind{
	'"': String, 't': Boolean, 'f': Boolean, '[': Array, '{': Object, '-': Number,
	'0': Number, '1': Number, '2': Number, '3': Number, '4': Number, '5': Number, '6': Number, '7': Number, '8': Number, '9': Number,
}

// KindOf returns the kind of a value that has no space before it.
func KindOf(value []byte) Kind {
	if len(value) == 0 {
		return Null
	}
	return kinds[value[0]]
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func skipSpace(text []byte, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	return at
}

// Trim drops the space around a json value.
func Trim(text []byte) []byte {
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text[skipSpace(text, 0):]
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// marks sets the high bit of the first byte of word that is c, and perhaps of later bytes.
func marks(word uint64, c byte) uint64 {
	word ^= lowBits * uint64(c)
	return (word - lowBits) &^ word & highBits
}

// skipString returns the end of the string whose opening quote is at the given place.
func skipString(text []byte, at int) int {
	for at++; at+8 <= len(text); {
		word := binary.LittleEndian.Uint64(text[at:])
		found := marks(word, '"') | marks(word, '\\')
		if found == 0 {
			at += 8
			continue
		}
		if at += bits.TrailingZeros64(found) / 8; text[at] == '"' {
			return at + 1
		}
		at += 2
	}
	for ; at < len(text) && text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return min(at+1, len(text))
}

var endsScalar = [256]bool{',': true, ']': true, '}': true, ' ': true, '\n': true, '\t': true, '\r': true}

// skipValue returns the end of the value that starts at the given place.
func skipValue(text []byte, at int) int {
	if at < len(text) && text[at] == '"' {
		return skipString(text, at)
	}
	if at < len(text) && text[at]|' ' == '{' { // or [
		end, _ := finish(text, at+1)
		return end
	}
	for at < len(text) && !endsScalar[text[at]] {
		at++
	}
	return at
}

// finish reads on from a place among a container's items. It returns the container's end, and the number
// of commas that part the items before that.
func finish(text []byte, at int) (end, commas int) {
	var p kernel.Punctuation
	depth, quoted := 0, uint64(0) // all ones within a string
	for ; at < len(text) && p.Find(text[at:]); at += 64 {
		valid := ^(^uint64(0) << (len(text) - at))
		if p[kernel.Backslashes]&valid != 0 {
			break
		}
		inside := p[kernel.Quotes]
		inside ^= inside << 1
		inside ^= inside << 2
		inside ^= inside << 4
		inside ^= inside << 8
		inside ^= inside << 16
		inside ^= inside<<32 ^ quoted
		quoted, valid = uint64(int64(inside)>>63), valid&^inside
		uncounted := p[kernel.Commas] & valid
		for brackets := (p[kernel.Openers] | p[kernel.Closers]) & valid; brackets != 0; brackets &= brackets - 1 {
			bracket := brackets & -brackets
			if depth == 0 {
				commas += bits.OnesCount64(uncounted & (bracket - 1))
			}
			if uncounted &= -bracket; p[kernel.Openers]&bracket != 0 {
				depth++
			} else if depth--; depth < 0 {
				return at + bits.TrailingZeros64(bracket) + 1, commas
			}
		}
		if depth == 0 {
			commas += bits.OnesCount64(uncounted)
		}
	}
	if quoted != 0 {
		at = skipString(text, at-1)
	}
	for ; at < len(text) && depth >= 0; at++ {
		switch c := text[at]; {
		case c == '"':
			at = skipString(text, at) - 1
		case c == ',' && depth == 0:
			commas++
		case c|' ' == '{':
			depth++
		case c|' ' == '}':
			depth--
		}
	}
	return min(at, len(text)), commas
}

// Cursor visits the members of an object or the elements of an array.
type Cursor struct {
	// Key has its quotes, and is nil in an array.
	Key, Value []byte

	text []byte
	at   int
}

// Walk returns a cursor before the first item of an array or an object.
func Walk(container []byte) Cursor { return Cursor{text: container} }

// Next moves to the next item, and reports whether there is one.
func (c *Cursor) Next() bool {
	text := c.text
	at := skipSpace(text, c.at+1)
	if at >= len(text)-1 {
		return false
	}
	if text[0] == '{' {
		end := skipString(text, at)
		c.Key, at = text[at:end], skipSpace(text, min(skipSpace(text, end)+1, len(text)))
	}
	end := skipValue(text, at)
	c.Value, c.at = text[at:end], skipSpace(text, end)
	return true
}

// Count returns the number of items in an array or an object.
func Count(container []byte) int {
	if skipSpace(container, 1) >= len(container)-1 {
		return 0
	}
	_, commas := finish(container, 1)
	return commas + 1
}

// Element returns an array's element, counting from the end if index is negative, or nil.
func Element(array []byte, index int) []byte {
	if KindOf(array) != Array {
		return nil
	}
	if index < 0 {
		index += Count(array)
	}
	for c := Walk(array); index >= 0 && c.Next(); index-- {
		if index == 0 {
			return c.Value
		}
	}
	return nil
}

var followsString = [256]bool{',': true, ':': true, ']': true, '}': true}

// Member returns the value that a jsonb object has for a key as AppendQuoted writes it, or nil.
func Member(object, key []byte) []byte {
	if len(object) < len(key) || object[0] != '{' {
		return nil
	}
	// The key's first spelling is the member if it is a key at all, and no other object can be around it.
	hit := kernel.Index(object, key)
	if hit < 0 {
		return nil
	}
	if end := hit + len(key); object[hit-1] != '\\' && !followsString[key[1]] && object[end] == ':' &&
		(bytes.IndexByte(object[1:hit], '{') < 0 || bytes.IndexByte(object[end:len(object)-1], '}') < 0) {
		return object[end+len(": ") : skipValue(object, end+len(": "))]
	}
	for at := 1; at+len(key)+len(": }") < len(object); {
		end := skipString(object, at)
		switch found := object[at:end]; {
		case len(found) == len(key) && found[1] == key[1] && string(found) == string(key):
			return object[end+len(": ") : skipValue(object, end+len(": "))]
		case len(found) > len(key) && bytes.IndexByte(found, '\\') < 0:
			return nil // shorter keys come first
		}
		at = skipValue(object, end+len(": ")) + len(", ")
	}
	return nil
}

// LastMember is Member for json, where a key may be spelled in several ways, and may repeat.
func LastMember(object, key []byte) (value []byte) {
	if KindOf(object) != Object {
		return nil
	}
	for c := Walk(object); c.Next(); {
		if len(c.Key) > len(key) && bytes.IndexByte(c.Key, '\\') >= 0 {
			c.Key = AppendRequoted(nil, c.Key)
		}
		if string(c.Key) == string(key) {
			value = c.Value
		}
	}
	return value
}
