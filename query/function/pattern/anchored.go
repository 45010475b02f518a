package pattern

import (
	"slices"
	"unicode/utf8"
)

// Once an expression has proved to last, anchored automata of its nodes find where the groups
// of a match lie. They give up on texts that would make them slow, and the search takes over.

const (
	maxAnchored   = 32      // automata of one expression
	maxRereadWork = 1 << 16 // bytes read to settle where one part of a match ends
)

// anchoredAt returns the automaton of a node, or nil if it is not to have one.
func (re *regex) anchoredAt(n *node) *automaton {
	if n.anchored == nil && re.automaton != nil && !re.loose && re.anchoredCount < maxAnchored {
		var t translation
		t.write(n)
		n.anchored = newAutomaton(t.String(), true)
		re.anchoredCount++
	}
	return n.anchored
}

// ends appends the places up to limit where matches from start end, and returns how far it
// read. That is -1 if the automaton is exhausted.
func (a *automaton) ends(dst []int, text []byte, start, limit int) (_ []int, read int) {
	state, at := a.startAt(text, start), start
	for at <= limit {
		next, size := int32(unexplored), 1
		if at < len(text) && text[at] < utf8.RuneSelf {
			next = a.table[state+int32(text[at])]
		}
		if at == len(text) {
			next = a.finish(state)
		} else if next == unexplored {
			var c rune
			c, size = utf8.DecodeRune(text[at:])
			next = a.explore(state, c)
		}
		switch {
		case next == exhausted:
			return dst, -1
		case next == matched:
			return append(dst, at), at
		case next == failed:
			return dst, at
		case a.table[next+accepted] == matched:
			dst = append(dst, at)
		}
		state, at = next, at+size
	}
	return dst, at
}

func (a *automaton) startAt(text []byte, at int) int32 {
	switch {
	case at == 0:
		return a.start
	case text[at-1] == '\n':
		return a.afterNewline
	}
	return a.afterOther
}

// divide returns where the first of two nodes that together match a part ends, unless it gives up.
func (s *search) divide(first, second *node, part span) (middle int, ok bool) {
	if s.anchoredAt(first) == nil {
		return 0, false
	}
	var read int
	s.firstEnds, read = first.anchored.ends(s.firstEnds[:0], s.text, part.start, part.end)
	switch {
	case read < 0:
		return 0, false
	case len(s.firstEnds) == 1:
		return s.firstEnds[0], true
	case s.anchoredAt(second) == nil:
		return 0, false
	case first.prefers != shorter:
		slices.Reverse(s.firstEnds)
	}
	work := 0
	for _, middle := range s.firstEnds {
		s.secondEnds, read = second.anchored.ends(s.secondEnds[:0], s.text, middle, part.end)
		if work += read - middle; read < 0 || work > maxRereadWork {
			break
		}
		if last := len(s.secondEnds) - 1; last >= 0 && s.secondEnds[last] == part.end {
			return middle, true
		}
	}
	return 0, false
}
