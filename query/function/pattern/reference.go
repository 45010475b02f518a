package pattern

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
)

// A back reference first stands for its group's expression. Each match that this allows is then
// verified, by trying the ways to share it out, as Postgres does.

// reference reads a back reference, if one follows the backslash.
func (p *parser) reference() *node {
	ahead := *p
	group, digits := ahead.number(10, len(p.rest))
	if digits == 0 || p.rest[0] == '0' || digits > 1 && group > p.groups {
		return nil
	}
	if p.rest = ahead.rest; p.closed[group] == nil || p.looking {
		p.fail("invalid backreference number")
		return newSequence(nil)
	}
	return &node{kind: reference, number: group, children: p.closed[group].children, captures: true, refers: true, anyCase: p.ignoreCase}
}

// findVerified is find for an expression with back references.
func (s *search) findVerified(from int) span {
	t := s.startTrial()
	for start := from; start <= len(s.text) && !s.interrupted(); start++ {
		if start < len(s.text) && !utf8.RuneStart(s.text[start]) || !t.mayStart(start) {
			continue
		}
		s.within = span{from, len(s.text)}
		for _, end := range preferred(s.step(s.root, []int{start}, false), s.root) {
			if s.verified = slices.Repeat([]span{nowhere}, s.groups+1); s.verify(s.root, span{start, end}) {
				s.verified[0] = span{start, end}
				return s.verified[0]
			}
		}
	}
	return nowhere
}

func preferred(ends []int, n *node) []int {
	if n.prefers != shorter {
		ends = slices.Clone(ends)
		slices.Reverse(ends)
	}
	return ends
}

// verify reports whether n matches a part that it may, and records its groups if it does.
func (s *search) verify(n *node, part span) (ok bool) {
	if !n.refers {
		s.dissect(n, part, s.verified)
		return s.err == nil
	}
	before := slices.Clone(s.verified)
	try := func(child *node, part span) bool {
		s.within = part
		return s.spans(child, part) && s.verify(child, part)
	}
	switch first := n.children[0]; n.kind {
	case reference:
		group := s.verified[n.number]
		return group != nowhere && s.same(s.text[group.start:group.end], s.text[part.start:part.end], n.anyCase)
	case capture:
		if ok = s.verify(first, part); ok {
			s.verified[n.number] = part
		}
	case choice:
		ok = slices.ContainsFunc(n.children, func(child *node) bool { return try(child, part) })
	case repeat:
		ok = (first.kind != reference || s.verified[first.number] != nowhere) && s.verifyRounds(n, part, 0)
	default:
		s.within = part
		ok = slices.ContainsFunc(preferred(s.step(first, []int{part.start}, false), first), func(middle int) bool {
			copy(s.verified, before)
			return s.verify(first, span{part.start, middle}) && try(n.children[1], span{middle, part.end})
		})
	}
	if !ok {
		copy(s.verified, before)
	}
	return ok
}

func (s *search) verifyRounds(n *node, part span, done int) bool {
	const maxRounds = 100_000
	switch {
	case part.start == part.end && done >= n.min:
		return true
	case done == maxRounds:
		s.err = sqlerr.New(sqlerr.InvalidRegularExpression, "regular expression failed: %s", tooComplex)
	}
	s.within = part
	child := n.children[0]
	return done != n.max && slices.ContainsFunc(preferred(s.step(child, []int{part.start}, false), child), func(end int) bool {
		return (end > part.start || done < n.min) && s.verify(child, span{part.start, end}) && s.verifyRounds(n, span{end, part.end}, done+1)
	})
}

func (s *search) same(a, b []byte, anyCase bool) bool {
	if !anyCase || utf8.RuneCount(a) != utf8.RuneCount(b) {
		return bytes.Equal(a, b)
	}
	return bytes.Equal(bytes.Map(s.letters.ToLower, a), bytes.Map(s.letters.ToLower, b))
}
