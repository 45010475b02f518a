package pattern

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type nodeKind uint8

const (
	oneOf     nodeKind = iota // a character in set
	sequence                  // the children in turn; with captures inside, exactly two
	choice                    // any one child
	repeat                    // the child, min to max times
	capture                   // the child, recorded as group number
	reference                 // the text of group number, which the child describes
	assertion                 // no text, where test holds
	lookahead
	lookbehind
)

// preference is which of several matches from one place a node wants.
type preference uint8

const (
	longer preference = 1 << iota
	shorter
)

const unbounded = -1

// node is a parsed regular expression.
type node struct {
	kind     nodeKind
	children []*node
	set      charSet
	min, max int
	number   int
	test     byte // the letter of the escape, or ^ and $ for the ends of lines
	negated  bool

	prefers  preference // that of the first part to have any
	within   preference // those of all parts
	captures bool       // or refers
	refers   bool       // it holds a back reference
	chars    int        // the length of every match of a node with children, unless that varies
	varies   bool
	anyCase  bool // of a reference

	anchored *automaton // made when first needed
}

func newNode(kind nodeKind, prefers preference, children ...*node) *node {
	n := &node{kind: kind, children: children, prefers: prefers, within: prefers, captures: kind == capture}
	for _, child := range children {
		n.prefers = cmp.Or(n.prefers, child.prefers)
		n.within |= child.within
		n.captures, n.refers = n.captures || child.captures, n.refers || child.refers
		chars, fixed := child.length()
		n.chars, n.varies = min(n.chars+chars, math.MaxInt32), n.varies || !fixed || kind == choice && len(children) > 1 || kind == repeat
	}
	return n
}

// length returns the number of characters in every match of n, if that is fixed.
func (n *node) length() (chars int, fixed bool) {
	if n.kind == oneOf {
		return 1, true
	}
	return n.chars, !n.varies && n.kind != reference
}

// newSequence groups atoms as Postgres does, which decides what captures get: a run of
// atoms without captures or clashing preferences takes its share of the text as one.
func newSequence(atoms []*node) *node {
	var seen preference
	for i, atom := range atoms {
		if seen |= atom.within; atom.captures || seen == longer|shorter {
			return newNode(sequence, 0, newNode(sequence, 0, atoms[:i]...), newNode(sequence, 0, atom, newSequence(atoms[i+1:])))
		}
	}
	return newNode(sequence, 0, atoms...)
}

// newRepeat splits off the last round if there must be one, since only that one captures.
func newRepeat(atom *node, least, most int, prefers preference) *node {
	switch {
	case most == 0:
		return newNode(sequence, 0)
	case atom.captures && !atom.refers && least > 0:
		earlier := newNode(repeat, prefers, atom)
		earlier.min, earlier.max, earlier.captures = least-1, max(most-1, unbounded), false
		return newNode(sequence, 0, earlier, atom)
	}
	n := newNode(repeat, prefers, atom)
	n.min, n.max = least, most
	return n
}

// longestLiteral extends a run of characters that must come in turn through n, and returns
// the longest such run so far and the one that is still open.
func (n *node) longestLiteral(longest, run []byte) (_, _ []byte) {
	switch {
	case n.kind == sequence || n.kind == capture:
		for _, child := range n.children {
			longest, run = child.longestLiteral(longest, run)
		}
	case n.kind == oneOf && len(n.set) == 1 && n.set[0].first == n.set[0].last:
		if run = utf8.AppendRune(run, n.set[0].first); len(run) > len(longest) {
			longest = run
		}
	default:
		run = nil
	}
	return longest, run
}

// translation is an expression in the syntax of package regexp.
type translation struct {
	strings.Builder
	loose     bool // a condition was left out, so it may match more than the original
	looksBack bool // it depends on the text before a match
}

// maxTranslation bounds a translation, which nested captures would double at each level.
const maxTranslation = 1 << 20

func (t *translation) write(n *node) {
	if t.Len() > maxTranslation {
		return
	}
	switch n.kind {
	case oneOf:
		t.writeSet(n.set)
	case assertion:
		text, ok := map[byte]string{'A': `\A`, 'Z': `\z`, '^': `(?m:^)`, '$': `(?m:$)`}[n.test]
		t.WriteString(text)
		t.loose, t.looksBack = t.loose || !ok, t.looksBack || n.test == 'A' || n.test == '^'
	case reference:
		t.WriteString(`(?s:.*)`)
		t.loose = true
	case lookahead, lookbehind:
		t.loose = true
	default:
		t.WriteString("(?:")
		for i, child := range n.children {
			if i > 0 && n.kind == choice {
				t.WriteByte('|')
			}
			t.write(child)
		}
		if t.WriteByte(')'); n.kind == repeat && n.max == unbounded {
			fmt.Fprintf(t, "{%d,}", n.min)
		} else if n.kind == repeat {
			fmt.Fprintf(t, "{%d,%d}", n.min, n.max)
		}
	}
}

func (t *translation) writeSet(set charSet) {
	if t.WriteByte('['); len(set) == 0 {
		t.WriteString(`^\x00-\x{10ffff}`)
	}
	for _, r := range set {
		fmt.Fprintf(t, `\x{%x}-\x{%x}`, r.first, r.last)
	}
	t.WriteByte(']')
}

type charRange struct{ first, last rune }

// charSet is a list of ranges. Once normalized they ascend and do not touch.
type charSet []charRange

func (s charSet) normalized() (merged charSet) {
	for _, r := range slices.SortedFunc(slices.Values(s), func(a, b charRange) int { return cmp.Compare(a.first, b.first) }) {
		merged = merged.extended(r)
	}
	return merged
}

// extended adds a range that starts no earlier than any in s.
func (s charSet) extended(r charRange) charSet {
	if last := len(s) - 1; last >= 0 && r.first <= s[last].last+1 {
		s[last].last = max(s[last].last, r.last)
		return s
	}
	return append(s, r)
}

func (s charSet) complement() (others charSet) {
	next := rune(0)
	for _, r := range append(s.normalized(), charRange{unicode.MaxRune + 1, 0}) {
		if r.first > next {
			others = append(others, charRange{next, r.first - 1})
		}
		next = r.last + 1
	}
	return others
}

func (s charSet) has(c rune) bool {
	i, _ := slices.BinarySearchFunc(s, c, func(r charRange, c rune) int { return cmp.Compare(r.last, c) })
	return i < len(s) && s[i].first <= c
}
