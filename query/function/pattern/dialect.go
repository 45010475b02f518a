package pattern

import (
	"cmp"
	"slices"
	"strings"
)

// dialect is a syntax of regular expressions. POSIX's two are parsed by way of the advanced one.
type dialect uint8

const (
	advanced dialect = iota
	extended
	basic
)

// translator writes a POSIX expression as an advanced one.
type translator struct {
	*parser
	out  strings.Builder
	last string // the token that was last written
	open int    // groups
}

func (p *parser) translate() {
	t := translator{parser: p}
	for t.pass(); p.rest != ""; t.pass() {
		var token string
		switch c := p.next(); {
		case c == '[':
			token = t.bracket()
		case c == '\\' && p.rest == "":
			p.fail(badEscape)
		case p.dialect == basic:
			token = t.basicToken(c)
		default:
			token = t.extendedToken(c)
		}
		t.last = token
		t.out.WriteString(token)
	}
	if p.err == nil {
		p.rest, p.expanded = t.out.String(), false
	}
}

// pass skips the blanks and comments of an expanded expression.
func (t *translator) pass() {
	for t.expanded && t.rest != "" {
		if ahead := *t.parser; ahead.eat("#") {
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		} else if t.letters.IsSpace(ahead.next()) {
			t.next()
		} else {
			return
		}
	}
}

func ordinary(c rune) string {
	if strings.ContainsRune(`\^$.[]()|*+?{}`, c) {
		return `\` + string(c)
	}
	return string(c)
}

func (t *translator) extendedToken(c rune) string {
	switch {
	case c == '\\':
		return ordinary(t.next())
	case c == '(':
		t.open++
	case c == ')' && t.open == 0:
		return ordinary(c)
	case c == ')':
		t.open--
	case c == '{':
		if t.pass(); t.startsWithAny(decimalDigits) {
			return t.boundThrough("}")
		}
		return ordinary(c)
	case c == '?' && t.last != "" && strings.IndexByte("(*+?{", t.last[0]) >= 0:
		t.fail(badQuantifier)
	}
	return string(c)
}

func (t *translator) basicToken(c rune) string {
	if c == '\\' {
		return t.basicEscape()
	}
	t.pass()
	atStart := t.last == "" || t.last == "("
	if c == '.' || c == '^' && atStart || c == '*' && !atStart && t.last != "^" || c == '$' && (t.rest == "" || strings.HasPrefix(t.rest, `\)`)) {
		return string(c)
	}
	return ordinary(c)
}

func (t *translator) basicEscape() string {
	switch c := t.next(); {
	case c == '(' || c == ')':
		return string(c)
	case c == '{':
		return t.boundThrough(`\}`)
	case c == '<':
		return `\m`
	case c == '>':
		return `\M`
	case c >= '1' && c <= '9':
		return `\` + string(c) + "(?#)" // which keeps a further digit apart
	default:
		return ordinary(c)
	}
}

func (t *translator) boundThrough(end string) string {
	counts, rest, closed := strings.Cut(t.rest, end)
	if t.expanded {
		counts = strings.Join(strings.Fields(counts), "")
	}
	if t.rest = rest; !closed || strings.Trim(counts, decimalDigits+",") != "" {
		t.fail(badCount)
	}
	least, most, ranged := strings.Cut(counts, ",")
	if ranged {
		most = "," + most
	}
	return "{" + cmp.Or(least, "0") + most + "}"
}

// bracket copies a bracket expression, in which a backslash is ordinary.
func (t *translator) bracket() string {
	whole := t.rest
	t.eat("^")
	for t.eat("]"); t.err == nil && !t.eat("]"); {
		switch {
		case t.rest == "":
			t.fail(badBrackets)
		case t.next() == '[' && t.startsWithAny(":.="):
			t.through(string(t.next()) + "]")
		}
	}
	return "[" + strings.ReplaceAll(whole[:len(whole)-len(t.rest)], `\`, `\\`)
}

// elementNames lists the names of the ASCII characters that are not letters, in order. A slash parts the names of one.
const elementNames = `NUL SOH STX ETX EOT ENQ ACK BEL/alert BS/backspace HT/tab LF/newline VT/vertical-tab FF/form-feed CR/carriage-return SO SI
	DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC IS4/FS IS3/GS IS2/RS IS1/US
	space exclamation-mark quotation-mark number-sign dollar-sign percent-sign ampersand apostrophe left-parenthesis right-parenthesis
	asterisk plus-sign comma hyphen/hyphen-minus period/full-stop slash/solidus zero one two three four five six seven eight nine
	colon semicolon less-than-sign equals-sign greater-than-sign question-mark commercial-at
	left-square-bracket backslash/reverse-solidus right-square-bracket circumflex/circumflex-accent underscore/low-line grave-accent
	left-brace/left-curly-bracket vertical-line right-brace/right-curly-bracket tilde DEL`

func namedElement(name string) (c rune, known bool) {
	for names := range strings.FieldsSeq(elementNames) {
		if c == 'A' || c == 'a' {
			c += 26
		}
		if slices.Contains(strings.Split(names, "/"), name) {
			return c, true
		}
		c++
	}
	return 0, false
}
