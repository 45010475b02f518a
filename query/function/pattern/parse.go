package pattern

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
	"pilaster/query/function/collation"
)

// options are a regular expression's flags.
type options struct {
	ignoreCase, expanded, literal  bool
	stopAtNewline, anchorAtNewline bool
	dialect                        dialect
}

// set applies a flag's letter, and reports whether it is one.
func (o *options) set(letter rune) bool {
	switch letter {
	case 'b', 'e': // outside a pattern, Postgres takes both for basic
		o.dialect, o.literal = basic, false
	case 'c', 'i':
		o.ignoreCase = letter == 'i'
	case 't', 'x':
		o.expanded = letter == 'x'
	case 'q':
		o.literal = true
	case 'm', 'n', 'p', 'w', 's':
		o.stopAtNewline, o.anchorAtNewline = letter != 'w' && letter != 's', letter != 'p' && letter != 's'
	default:
		return false
	}
	return true
}

// parser reads Postgres's advanced regular expressions. After an error it sees no more input.
type parser struct {
	options
	letters       collation.Letters
	rest          string
	groups, depth int
	closed        map[int]*node // the groups that have ended
	looking       bool          // within a lookahead or lookbehind, where nothing captures
	err           error
}

const (
	maxDepth = 200
	maxAtoms = 20_000 // in one branch
	maxBound = 255

	badEscape     = `invalid escape \ sequence`
	badQuantifier = "quantifier operand invalid"
	badParens     = "parentheses () not balanced"
	badCount      = "invalid repetition count(s)"
	tooComplex    = "regular expression is too complex"
)

func (p *parser) stop(err error) {
	if p.rest = ""; p.err == nil {
		p.err = err
	}
}

func (p *parser) fail(problem string) {
	p.stop(sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", problem))
}

func (p *parser) eat(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	c, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return c
}

func (p *parser) startsWithAny(chars string) bool {
	return p.rest != "" && strings.IndexByte(chars, p.rest[0]) >= 0
}

const decimalDigits = "0123456789"

// skip passes what only documents the expression.
func (p *parser) skip() {
	for {
		switch c, _ := utf8.DecodeRuneInString(p.rest); {
		case p.eat("(?#"):
			_, p.rest, _ = strings.Cut(p.rest, ")")
		case p.expanded && c == '#':
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.expanded && p.letters.IsSpace(c):
			p.next()
		default:
			return
		}
	}
}

func (p *parser) parse() *node {
	if p.literal = p.literal || p.eat("***="); !p.literal {
		if p.eat("***:") || p.dialect == advanced {
			p.dialect = advanced
			p.embeddedOptions()
		}
	}
	if p.literal {
		var chars []*node
		for _, c := range p.rest {
			chars = append(chars, &node{set: p.cases(c, c).normalized()})
		}
		return newSequence(chars)
	}
	if p.dialect != advanced {
		p.translate()
	}
	root := p.alternatives()
	if p.rest != "" {
		p.fail(badParens)
	}
	return root
}

func (p *parser) embeddedOptions() {
	if len(p.rest) < 3 || !unicode.IsLetter(rune(p.rest[2])) || !p.eat("(?") {
		return
	}
	for p.err == nil && !p.eat(")") {
		if letter := p.next(); !p.set(letter) {
			p.fail("invalid embedded option")
		} else if letter == 'e' {
			p.dialect = extended
		}
	}
}

func (p *parser) alternatives() *node {
	var branches []*node
	for more := true; more; more = p.eat("|") {
		var atoms []*node
		for p.skip(); p.rest != "" && !p.startsWithAny("|)"); p.skip() {
			if atoms = append(atoms, p.quantified(p.atom())); len(atoms) > maxAtoms {
				p.fail(tooComplex)
			}
		}
		branches = append(branches, newSequence(atoms))
	}
	if len(branches) == 1 {
		return branches[0]
	}
	return newNode(choice, longer, branches...)
}

func (p *parser) atom() *node {
	switch {
	case p.eat("[[:<:]]"):
		return &node{kind: assertion, test: 'm'}
	case p.eat("[[:>:]]"):
		return &node{kind: assertion, test: 'M'}
	case p.startsWithAny("*+?") || p.startsBound():
		p.fail(badQuantifier)
	}
	switch c := p.next(); c {
	case '(':
		return p.group()
	case '[':
		return &node{set: p.bracket()}
	case '.':
		return &node{set: p.allBut(nil)}
	case '^', '$':
		if !p.anchorAtNewline {
			c = map[rune]rune{'^': 'A', '$': 'Z'}[c]
		}
		return &node{kind: assertion, test: byte(c)}
	case '\\':
		if p.startsWithAny("AZmMyY") {
			return &node{kind: assertion, test: byte(p.next())}
		}
		if class, ok := p.shorthand(); ok {
			return &node{set: class}
		}
		if n := p.reference(); n != nil {
			return n
		}
		c = p.escape()
		fallthrough
	default:
		return &node{set: p.cases(c, c).normalized()}
	}
}

func (p *parser) group() *node {
	outer := *p
	if p.depth++; p.depth > maxDepth {
		p.fail(tooComplex)
	}
	kind, number := sequence, 0
	negated := strings.HasPrefix(p.rest, "?!") || strings.HasPrefix(p.rest, "?<!")
	switch {
	case p.eat("?=") || p.eat("?!"):
		kind, p.looking = lookahead, true
	case p.eat("?<=") || p.eat("?<!"):
		kind, p.looking = lookbehind, true
	case !p.eat("?:") && !p.looking:
		p.groups++
		kind, number = capture, p.groups
	}
	inner := p.alternatives()
	if p.depth, p.looking = outer.depth, outer.looking; !p.eat(")") {
		p.fail(badParens)
	}
	switch kind {
	case sequence:
		return newNode(choice, 0, inner)
	case capture:
		n := newNode(capture, 0, inner)
		n.number, p.closed[number] = number, n
		return n
	}
	return &node{kind: kind, children: []*node{inner}, negated: negated}
}

func (p *parser) startsBound() bool {
	ahead := *p
	if !ahead.eat("{") {
		return false
	}
	ahead.skip()
	return ahead.startsWithAny(decimalDigits)
}

func (p *parser) quantified(atom *node) *node {
	if atom.kind >= assertion {
		return atom
	}
	least, most, prefers := 0, unbounded, longer
	switch p.skip(); {
	case p.eat("*"):
	case p.eat("+"):
		least = 1
	case p.eat("?"):
		most = 1
	case p.startsBound():
		least, most, prefers = p.bound()
	default:
		return atom
	}
	if p.eat("?") && prefers != 0 {
		prefers = shorter
	}
	return newRepeat(atom, least, most, prefers)
}

func (p *parser) bound() (least, most int, prefers preference) {
	count := func(otherwise int) int {
		p.skip()
		defer p.skip()
		if n, digits := p.number(10, len(p.rest)); digits > 0 {
			return n
		}
		return otherwise
	}
	p.eat("{")
	least = count(0)
	if most = least; p.eat(",") {
		most, prefers = count(unbounded), longer
	}
	switch {
	case p.rest == "":
		p.fail("braces {} not balanced")
	case !p.eat("}") || max(least, most) > maxBound || most != unbounded && most < least:
		p.fail(badCount)
	}
	return least, most, prefers
}

// number reads at most limit digits. The result saturates beyond any character.
func (p *parser) number(base, limit int) (n, digits int) {
	for ; digits < limit && p.rest != ""; digits++ {
		digit := strings.IndexRune("0123456789abcdef"[:base], unicode.ToLower(rune(p.rest[0])))
		if digit < 0 {
			break
		}
		n, p.rest = min(n*base+digit, 1<<26), p.rest[1:]
	}
	return n, digits
}

// escape reads the character that a backslash introduces.
func (p *parser) escape() rune {
	if p.rest == "" || p.rest == "c" {
		p.fail(badEscape)
	}
	if p.startsWithAny(decimalDigits) {
		return p.octalEscape()
	}
	c := p.next()
	if i := strings.IndexRune("abBefnrtv", c); i >= 0 {
		return rune("\a\b\\\x1b\f\n\r\t\v"[i])
	}
	switch c {
	case 'c':
		return p.next() & 0x1f
	case 'u', 'U', 'x':
		limits := map[rune][2]int{'u': {4, 4}, 'U': {8, 8}, 'x': {1, 255}}[c]
		if code, digits := p.number(16, limits[1]); digits >= limits[0] && code <= unicode.MaxRune {
			return rune(code)
		}
	}
	if c < utf8.RuneSelf && unicode.IsLetter(c) {
		p.fail(badEscape)
	}
	return c
}

func (p *parser) octalEscape() rune {
	ahead := *p
	if group, digits := ahead.number(10, len(p.rest)); p.rest[0] != '0' && (digits == 1 || group <= p.groups) {
		p.fail(badEscape) // a back reference, in brackets
	}
	limit := 2
	if p.startsWithAny("0123") {
		limit = 3
	}
	code, digits := p.number(8, limit)
	if digits == 0 {
		p.fail(badEscape)
	}
	return rune(code)
}
