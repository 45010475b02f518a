package pattern

import (
	"slices"
	"unicode/utf8"
)

// trial backtracks through an expression with back references. It allows more than Postgres
// does, and gives up on hard cases, so it only tells the places where no match can start.
type trial struct {
	search
	groups []span
	budget int
	begin  attempt
	size   int // of what has been compiled, which nested captures double at each level
}

// attempt reports whether the rest of the expression may match from a place on.
type attempt func(at int) bool

func newTrial(re *regex) *trial {
	t := &trial{groups: make([]span, re.groups+1)}
	t.begin = t.compile(re.root, func(int) bool { return true })
	return t
}

func (t *trial) mayStart(s search, at int) bool {
	const budget = 2000 // also bounds the depth of the recursion
	t.search, t.budget = s, budget
	t.within = span{0, len(s.text)}
	for i := range t.groups {
		t.groups[i] = nowhere
	}
	return t.begin(at)
}

func (t *trial) spent() bool {
	t.budget--
	return t.budget < 0
}

func (t *trial) compile(n *node, then attempt) attempt {
	if t.size++; t.size > maxAtoms {
		return func(int) bool { return true }
	}
	switch n.kind {
	case oneOf:
		return func(at int) bool {
			next, ok := t.cross(n.set, at, false)
			return ok && (t.spent() || then(next))
		}
	case sequence:
		for _, child := range slices.Backward(n.children) {
			then = t.compile(child, then)
		}
	case choice:
		var branches []attempt
		for _, child := range n.children {
			branches = append(branches, t.compile(child, then))
		}
		return func(at int) bool {
			return t.spent() || slices.ContainsFunc(branches, func(branch attempt) bool { return branch(at) })
		}
	case repeat:
		return t.compileRepeat(n, then)
	case capture:
		return t.compileCapture(n, then)
	case reference:
		return func(at int) bool {
			group := t.groups[n.number]
			if group == nowhere {
				return false
			}
			end := at
			for range string(t.text[group.start:group.end]) {
				_, size := utf8.DecodeRune(t.text[end:])
				end += size
			}
			return t.same(t.text[group.start:group.end], t.text[at:end], n.anyCase) && then(end)
		}
	case assertion:
		return func(at int) bool { return t.holds(n.test, at) && then(at) }
	}
	return then
}

func (t *trial) compileCapture(n *node, then attempt) attempt {
	var start int
	inner := t.compile(n.children[0], func(at int) bool {
		before := t.groups[n.number]
		t.groups[n.number] = span{start, at}
		matches := then(at)
		t.groups[n.number] = before
		return matches
	})
	return func(at int) bool {
		before := start
		start = at
		matches := inner(at)
		start = before
		return matches
	}
}

func (t *trial) compileRepeat(n *node, then attempt) attempt {
	var rounds, roundStart int
	var round attempt
	// from goes on after some rounds. One that took no text may stand for any number.
	from := func(at, done int, stalled bool) bool {
		outerRounds, outerStart := rounds, roundStart
		rounds, roundStart = done, at
		matches := t.spent() || !stalled && done != n.max && round(at) || (stalled || done >= n.min) && then(at)
		rounds, roundStart = outerRounds, outerStart
		return matches
	}
	round = t.compile(n.children[0], func(at int) bool { return from(at, rounds+1, at == roundStart && rounds >= n.min) })
	return func(at int) bool { return from(at, 0, false) }
}
