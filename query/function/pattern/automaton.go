package pattern

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strconv"
	"unicode/utf8"
)

// automaton tells whether a text holds a match, in one table look-up a byte. It makes its
// states as texts reach them. A state is named by where its row starts in the table.
type automaton struct {
	program *syntax.Prog
	table   []int32 // a row for each state: a column for each ASCII character, one for the end, and accepted
	wide    map[[2]int32]int32
	states  []threads
	known   map[string]int32
	start   int32
	// An anchored automaton follows one match from its start, for as long as it may go on.
	anchored                 bool
	afterNewline, afterOther int32 // its other starts
}

// threads are the instructions that wait for a character, and the kind of the one before.
type threads struct {
	waiting  []uint32
	previous rune
	accepted bool // a match ended before that one
}

const (
	endOfText = utf8.RuneSelf
	accepted  = endOfText + 1
	rowLength = accepted + 1
	maxStates = 2048
	maxWide   = 1 << 16

	// What the table holds besides states.
	unexplored = -1
	matched    = -2
	failed     = -3
	exhausted  = -4 // there are too many states
)

func newAutomaton(expression string, anchored bool) *automaton {
	parsed, _ := syntax.Parse(expression, syntax.Perl) // package regexp has accepted it
	program, _ := syntax.Compile(parsed.Simplify())
	a := &automaton{program: program, anchored: anchored, wide: map[[2]int32]int32{}, known: map[string]int32{}}
	after := func(c rune) int32 { return a.state(threads{waiting: []uint32{uint32(program.Start)}, previous: c}) }
	a.start, a.afterNewline, a.afterOther = after(-1), after('\n'), after(' ')
	return a
}

// run returns matched, failed or exhausted.
func (a *automaton) run(text []byte) int32 {
	state, table := a.start, a.table
	for at := 0; at < len(text); {
		next := int32(unexplored)
		if c := text[at]; c < utf8.RuneSelf {
			next = table[state+int32(c)]
		}
		if next >= 0 {
			state, at = next, at+1
			continue
		}
		c, size := utf8.DecodeRune(text[at:])
		if next == unexplored {
			next, table = a.explore(state, c), a.table
		}
		if next < 0 {
			return next
		}
		state, at = next, at+size
	}
	return a.finish(state)
}

func (a *automaton) finish(state int32) int32 {
	if a.table[state+endOfText] == unexplored {
		a.table[state+endOfText] = a.follow(state, -1)
	}
	return a.table[state+endOfText]
}

// find tries each start in turn, and returns the first match, at its longest or its shortest.
// It gives up rather than take time that grows faster than the text.
func (a *automaton) find(text []byte, from int, shortest bool) (match span, sure bool) {
	budget := 16 * (len(text) - from + 1)
	for start := from; start <= len(text); start++ {
		state, at, end := a.startAt(text, start), start, -1
		if start < len(text) {
			if c := text[start]; !utf8.RuneStart(c) || c < utf8.RuneSelf && a.table[state+int32(c)] == failed {
				continue
			}
		}
		for state >= 0 && (end < 0 || !shortest) {
			size := 1
			switch {
			case at == len(text):
				state = a.finish(state)
			case text[at] < utf8.RuneSelf && a.table[state+int32(text[at])] != unexplored:
				state = a.table[state+int32(text[at])]
			default:
				var c rune
				c, size = utf8.DecodeRune(text[at:])
				state = a.explore(state, c)
			}
			if state == matched || state >= 0 && a.table[state+accepted] == matched {
				end = at
			}
			at += size
		}
		if budget -= at - start; state == exhausted || budget < 0 {
			return nowhere, false
		}
		if end >= 0 {
			return span{start, end}, true
		}
	}
	return nowhere, true
}

func (a *automaton) explore(state int32, c rune) int32 {
	if c < utf8.RuneSelf {
		next := a.follow(state, c)
		a.table[state+c] = next
		return next
	}
	next, ok := a.wide[[2]int32{state, c}]
	if !ok {
		if len(a.wide) == maxWide {
			clear(a.wide)
		}
		next = a.follow(state, c)
		a.wide[[2]int32{state, c}] = next
	}
	return next
}

// follow returns where a character, or -1 for the end, leads.
func (a *automaton) follow(state int32, c rune) int32 {
	from := a.states[state/rowLength]
	context, pending := syntax.EmptyOpContext(from.previous, c), slices.Clone(from.waiting)
	seen, to := make([]bool, len(a.program.Inst)), threads{previous: ' '}
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch step := &a.program.Inst[pc]; step.Op {
		case syntax.InstMatch:
			to.accepted = true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, step.Out, step.Arg)
		case syntax.InstNop, syntax.InstCapture, syntax.InstEmptyWidth:
			if step.Op != syntax.InstEmptyWidth || syntax.EmptyOp(step.Arg)&^context == 0 {
				pending = append(pending, step.Out)
			}
		default:
			if step.MatchRune(c) {
				to.waiting = append(to.waiting, step.Out)
			}
		}
	}
	if to.accepted && (!a.anchored || c < 0 || len(to.waiting) == 0) {
		return matched
	}
	if !a.anchored && a.program.StartCond()&syntax.EmptyBeginText == 0 {
		to.waiting = append(to.waiting, uint32(a.program.Start))
	}
	if c < 0 || len(to.waiting) == 0 {
		return failed
	}
	if c == '\n' {
		to.previous = c
	}
	return a.state(to)
}

func (a *automaton) state(t threads) int32 {
	slices.Sort(t.waiting)
	t.waiting = slices.Compact(t.waiting)
	name, _ := binary.Append(strconv.AppendBool([]byte{byte(t.previous)}, t.accepted), binary.LittleEndian, t.waiting)
	if state, ok := a.known[string(name)]; ok {
		return state
	}
	if len(a.states) == maxStates {
		return exhausted
	}
	a.known[string(name)], a.states = int32(len(a.table)), append(a.states, t)
	if a.table = append(a.table, slices.Repeat([]int32{unexplored}, rowLength)...); t.accepted {
		a.table[len(a.table)-1] = matched
	}
	return a.known[string(name)]
}
