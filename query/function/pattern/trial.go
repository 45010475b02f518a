package pattern

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

// trial backtracks through an expression that automata cannot settle, and gives up on hard cases.
// With back references it allows more than Postgres does, so then it only tells where no match can start.
type trial struct {
	search
	groups []span
	budget int
	begin  attempt
	end    int // of the preferred match so far
	size   int // of what has been compiled, which nested captures double at each level
}

// attempt reports whether the rest of the expression may match from a place on.
type attempt func(at int) bool

const trialBudget = 2000 // also bounds the depth of the recursion

func newTrial(re *regex) *trial {
	t := &trial{groups: make([]span, re.groups+1)}
	t.begin = t.compile(re.root, func(at int) bool {
		if t.end < 0 || at < t.end == (re.root.prefers == shorter) {
			t.end = at
		}
		return re.root.refers || t.anyWillDo
	})
	return t
}

func (s *search) startTrial() *trial {
	if s.trial == nil {
		s.trial = newTrial(s.regex)
	}
	s.trial.search = *s
	s.trial.within = span{0, len(s.text)}
	return s.trial
}

func (t *trial) mayStart(at int) bool {
	t.budget, t.end = trialBudget, -1
	for i := range t.groups {
		t.groups[i] = nowhere
	}
	return t.begin(at)
}

// findByTrial finds a match of an expression with word edges or lookaround. The automaton, which
// leaves those out, tells where to try.
func (s *search) findByTrial(from int) (match span, sure bool) {
	const mostFailures = 256
	t := s.startTrial()
	for range mostFailures {
		if match, sure = s.anchored.find(s.text, from, true); match == nowhere {
			return nowhere, sure
		}
		t.mayStart(match.start)
		if s.err = cmp.Or(s.err, t.err); t.budget < 0 || t.size > maxAtoms {
			break
		}
		if from = match.start + 1; t.end >= 0 {
			return span{match.start, t.end}, true
		}
	}
	return nowhere, false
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
		var ascii [utf8.RuneSelf]bool
		for c := range ascii {
			ascii[c] = n.set.has(rune(c))
		}
		return func(at int) bool {
			if at < len(t.text) && t.text[at] < utf8.RuneSelf {
				return ascii[t.text[at]] && (t.spent() || then(at+1))
			}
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
	case lookahead, lookbehind:
		sees := t.compileLook(n)
		return func(at int) bool { return sees(at) != n.negated && then(at) || t.spent() || t.size > maxAtoms }
	}
	return then
}

func (t *trial) compileLook(n *node) attempt {
	inner := t.compile(n.children[0], func(int) bool { return true })
	chars, fixed := n.children[0].length()
	switch {
	case n.kind == lookahead:
		return inner
	case !fixed:
		return func(at int) bool { return len(t.step(n.children[0], []int{at}, true)) > 0 }
	}
	return func(at int) bool {
		for range chars {
			_, size := utf8.DecodeLastRune(t.text[:at])
			if at -= size; size == 0 {
				return false
			}
		}
		return inner(at)
	}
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
