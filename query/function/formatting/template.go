// Package formatting holds to_char, to_date, to_timestamp and to_number. Names of months
// and days, and the marks in numbers, are English.
package formatting

import (
	"strings"
	"unicode/utf8"
)

// token is a part of a template: a keyword, or one literal character.
type token struct {
	keyword    string // in upper case; empty for a literal
	text       string // as written
	quoted     bool
	fill       bool   // FM or TM came before it
	translated bool   // TM did
	ordinal    string // "TH" or "th", if that came after it

	// What reading a time needs to know.
	field  numericField
	packed bool
}

// vocabulary lists keywords, each before any that it starts with. They may also be
// written in lower case.
type vocabulary struct {
	keywords []string
	// modifiers is set if FM, TM and TH attach to a keyword. Otherwise they are keywords.
	modifiers bool
}

var capitalized = map[string]string{"MONTH": "Month", "MON": "Mon", "DAY": "Day", "DY": "Dy"}

func (v *vocabulary) spelled(template string) (keyword string) {
	for _, keyword := range v.keywords {
		if head := template[:min(len(keyword), len(template))]; head == keyword || head == strings.ToLower(keyword) || head != "" && head == capitalized[keyword] {
			return keyword
		}
	}
	return ""
}

func cutAny(s string, prefixes ...string) (prefix, rest string) {
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(s, prefix); ok {
			return prefix, rest
		}
	}
	return "", s
}

func cutChar(s string) (char, rest string) {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size], s[size:]
}

func (v *vocabulary) tokenize(template string) (tokens []token) {
	for quoted := false; template != ""; {
		var t token
		if v.modifiers && !quoted {
			t.text, template = cutAny(template, "FM", "fm", "TM", "tm")
			t.fill, t.translated = t.text != "", strings.EqualFold(t.text, "TM")
		}
		if t.keyword = v.spelled(template); t.keyword != "" && !quoted {
			if t.text, template = template[:len(t.keyword)], template[len(t.keyword):]; v.modifiers {
				t.ordinal, template = cutAny(template, "TH", "th")
			}
			tokens = append(tokens, t)
			continue
		}
		var char string
		switch char, template = cutChar(template); {
		case char == `"` || char == "":
			quoted = !quoted
			continue
		case char == `\` && template != "" && (quoted || template[0] == '"'):
			char, template = cutChar(template)
		}
		tokens = append(tokens, token{text: char, quoted: quoted})
	}
	return tokens
}

// appendOrdinal appends the st, nd, rd or th that suits digits, in the case of like.
func appendOrdinal(dst, digits []byte, like string) []byte {
	suffix, n := "th", len(digits)
	if n > 0 && digits[n-1]-'1' < 3 && (n < 2 || digits[n-2] != '1') {
		suffix = [...]string{"st", "nd", "rd"}[digits[n-1]-'1']
	}
	return appendInCaseOf(dst, suffix, like)
}

// appendInCaseOf appends an ASCII word in upper or lower case if like is, and else as it is.
func appendInCaseOf(dst []byte, word, like string) []byte {
	for _, c := range []byte(word) {
		switch {
		case c|0x20-'a' >= 26:
		case like[0] >= 'a':
			c |= 0x20
		case like[len(like)-1] < 'a':
			c &^= 0x20
		}
		dst = append(dst, c)
	}
	return dst
}

// roman takes a number up to 3999.
func roman(n int64) string {
	return romanDigits[0][n/1000] + romanDigits[1][n/100%10] + romanDigits[2][n/10%10] + romanDigits[3][n%10]
}

var romanDigits = [...][10]string{
	{"", "M", "MM", "MMM"},
	{"", "C", "CC", "CCC", "CD", "D", "DC", "DCC", "DCCC", "CM"},
	{"", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC"},
	{"", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"},
}

func appendSpaces(dst []byte, n int) []byte { return appendCopies(dst, ' ', n) }

func appendCopies(dst []byte, c byte, n int) []byte {
	for range n {
		dst = append(dst, c)
	}
	return dst
}
