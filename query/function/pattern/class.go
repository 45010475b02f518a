package pattern

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"pilaster/query/function/collation"
)

const (
	badBrackets = "brackets [] not balanced"
	badRange    = "invalid character range"
)

// cases returns a range of characters, with their other cases if those match too.
func (p *parser) cases(first, last rune) charSet {
	set := charSet{{first, last}}
	if p.ignoreCase && first == last {
		set = nil // a title-case letter does not match itself
	}
	for c := first; p.ignoreCase && c <= last; c++ {
		for _, other := range [...]rune{p.letters.ToLower(c), p.letters.ToUpper(c)} {
			if other < first || other > last || first == last {
				set = append(set, charRange{other, other})
			}
		}
	}
	return set
}

func (p *parser) allBut(set charSet) charSet {
	if p.stopAtNewline {
		set = append(set, charRange{'\n', '\n'})
	}
	return set.complement()
}

// shorthand reads what follows the backslash of a class such as \d.
func (p *parser) shorthand() (charSet, bool) {
	if !p.startsWithAny("dswDSW") {
		return nil, false
	}
	letter := p.next()
	set := p.class(map[rune]string{'d': "digit", 's': "space", 'w': "word"}[unicode.ToLower(letter)])
	if unicode.IsUpper(letter) {
		return set.complement(), true
	}
	return set, true
}

func (p *parser) bracket() (set charSet) {
	negated := p.eat("^")
	for first := true; p.err == nil && (first || !p.eat("]")); first = false {
		if !first && p.startsRange() {
			p.fail(badRange)
		}
		c, class, isClass := p.bracketItem()
		switch {
		case isClass:
			set = append(set, class...)
		case p.startsRange():
			p.next()
			last, _, isClass := p.bracketItem()
			if isClass || last < c {
				p.fail(badRange)
			}
			set = append(set, p.cases(c, last)...)
		default:
			set = append(set, p.cases(c, c)...)
		}
	}
	if negated {
		return p.allBut(set)
	}
	return set.normalized()
}

func (p *parser) startsRange() bool {
	return strings.HasPrefix(p.rest, "-") && !strings.HasPrefix(p.rest, "-]")
}

func (p *parser) bracketItem() (c rune, class charSet, isClass bool) {
	switch {
	case p.rest == "":
		p.fail(badBrackets)
	case p.eat("[:"):
		return 0, p.class(p.through(":]")), true
	case p.eat("[."):
		return p.element(".]"), nil, false
	case p.eat("[="):
		c = p.element("=]")
		return 0, p.cases(c, c), true
	case p.eat(`\`):
		if class, isClass = p.shorthand(); !isClass {
			c = p.escape()
		}
		return c, class, isClass
	}
	return p.next(), nil, false
}

func (p *parser) through(end string) (name string) {
	var found bool
	if name, p.rest, found = strings.Cut(p.rest, end); !found {
		p.fail(badBrackets)
	}
	return name
}

func (p *parser) element(end string) rune {
	name := p.through(end)
	c, size := utf8.DecodeRuneInString(name)
	if size > 0 && size == len(name) {
		return c
	}
	c, known := namedElement(name)
	if !known {
		p.fail("invalid collating element")
	}
	return c
}

type classKey struct {
	letters collation.Letters
	name    string
}

// classes caches the sets of named classes, which take a pass over Unicode to make.
var classes sync.Map

func (p *parser) class(name string) charSet {
	if p.ignoreCase && (name == "upper" || name == "lower") {
		name = "alpha"
	}
	key, l := classKey{p.letters, name}, p.letters
	if set, ok := classes.Load(key); ok {
		return set.(charSet)
	}
	includes, ok := map[string]func(rune) bool{
		"alnum": l.IsAlnum, "alpha": l.IsAlpha, "digit": l.IsDigit, "lower": l.IsLower, "upper": l.IsUpper,
		"space": l.IsSpace, "word": l.IsWord, "punct": l.IsPunct, "graph": l.IsGraph, "print": l.IsPrint, "cntrl": unicode.IsControl,
		"ascii":  func(c rune) bool { return c < utf8.RuneSelf },
		"blank":  func(c rune) bool { return c == ' ' || c == '\t' },
		"xdigit": func(c rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, c) },
	}[name]
	if !ok {
		p.fail("invalid character class")
		return nil
	}
	var set charSet
	for c := rune(0); c <= unicode.MaxRune && (l.Unicode() || c <= unicode.MaxLatin1); c++ {
		if includes(c) {
			set = set.extended(charRange{c, c})
		}
	}
	classes.Store(key, set)
	return set
}
