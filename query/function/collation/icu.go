package collation

import (
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// icuLanguages lists the languages that ICU sorts by its root order unchanged.
const icuLanguages = " und root en de fr it nl pt id ms ga "

// settled holds the characters that package collate, whose tables are old, and today's
// ICU put in the same order.
var settled = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0001, Hi: 0x017f, Stride: 1}, // Latin
	{Lo: 0x0218, Hi: 0x021b, Stride: 1},
	{Lo: 0x0386, Hi: 0x03ce, Stride: 1}, // Greek
	{Lo: 0x0401, Hi: 0x0401, Stride: 1}, // Russian
	{Lo: 0x0410, Hi: 0x044f, Stride: 1},
	{Lo: 0x0451, Hi: 0x0451, Stride: 1},
	{Lo: 0x1ea0, Hi: 0x1ef9, Stride: 1}, // Vietnamese
	{Lo: 0x2010, Hi: 0x2017, Stride: 1}, // punctuation, but for the quotation marks
	{Lo: 0x2020, Hi: 0x2026, Stride: 1},
	{Lo: 0x20ac, Hi: 0x20ac, Stride: 1},
}}

func newICUKeyer(unknown func(rune) error) Keyer {
	collator, buffer := collate.New(language.Und), new(collate.Buffer)
	return func(dst, text []byte) ([]byte, error) {
		for _, c := range string(text) {
			if !unicode.Is(settled, c) {
				return nil, unknown(c)
			}
		}
		buffer.Reset()
		return append(append(append(dst, collator.Key(buffer, text)...), 0), text...), nil
	}
}
