package pattern

import (
	"iter"
	"regexp"
	"slices"
	"unicode/utf8"

	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/function/collation"
)

// regex is a compiled regular expression. Package regexp finds its matches where it can.
// It knows neither lookaround nor Postgres's rules for short matches and for captures, so
// those are worked out on the tree, by a search.
type regex struct {
	root    *node
	groups  int
	letters collation.Letters

	fast                *regexp.Regexp // nil until translated, or if too large for it
	translated          bool
	searched            int // bytes, until then
	loose, looksBack    bool
	needle              []byte     // text that every match holds
	automaton           *automaton // made once the expression has proved to last
	anchored            *automaton // likewise
	trial               *trial
	uses, anchoredCount int

	// Room that each search uses again.
	firstEnds, secondEnds []int
	captured              []span
}

func compileRegex(pattern string, o options, letters collation.Letters) (*regex, error) {
	p := &parser{options: o, letters: letters, rest: pattern, closed: map[int]*node{}}
	root := p.parse()
	if p.err != nil {
		return nil, p.err
	}
	re := &regex{root: root, groups: p.groups, letters: letters}
	re.needle, _ = root.longestLiteral(nil, nil)
	return re, nil
}

// translate makes the fast form, which costs more than searching a few short texts does.
func (re *regex) translate() {
	var t translation
	t.write(re.root)
	re.translated, re.loose, re.looksBack = true, t.loose, t.looksBack
	if fast, err := regexp.Compile(t.String()); err == nil && t.Len() <= maxTranslation {
		fast.Longest()
		re.fast = fast
	}
}

// span is where a match lies in the text, in bytes.
type span struct{ start, end int }

var nowhere = span{-1, -1}

// search matches one text. It moves sets of places through the tree, forward or backward,
// so it never backtracks. A set is a list of byte offsets in ascending order.
type search struct {
	*regex
	call      *function.Call
	text      []byte
	within    span // the part that a step may cross
	starts    []int
	verified  []span // the groups of the last match, if there are back references
	anyWillDo bool   // the caller asks only whether there is a match
	referring bool   // within a back reference, where assertions do not count
	work      int
	err       error
}

func (re *regex) search(call *function.Call, text []byte) search {
	const bytesToRepay = 128
	if re.searched += len(text) + 1; !re.translated && re.searched > bytesToRepay {
		re.translate()
	}
	return search{regex: re, call: call, text: text}
}

func (s *search) matches() bool {
	switch outcome := s.screen(s.text); {
	case outcome == failed:
		return false
	case s.fast == nil || s.loose:
		s.anyWillDo = true
		return s.find(0) != nowhere
	case outcome == matched:
		return true
	}
	return s.fast.Match(s.text)
}

// screen is the quickest look at a text. It returns failed, matched if the translation matches, or exhausted.
func (re *regex) screen(text []byte) int32 {
	const usesToRepay = 8
	if kernel.Index(text, re.needle) < 0 {
		return failed
	}
	if re.automaton == nil {
		if re.uses++; re.fast == nil || re.uses < usesToRepay {
			return exhausted
		}
		re.automaton, re.anchored = newAutomaton(re.fast.String(), false), newAutomaton(re.fast.String(), true)
	}
	return re.automaton.run(text)
}

// find returns the first match from a place on. Later calls must not ask for earlier places.
func (s *search) find(from int) span {
	if s.anchored != nil && !s.root.refers && s.starts == nil {
		if len(s.needle) > 0 && kernel.Index(s.text[from:], s.needle) < 0 {
			return nowhere
		}
		var match span
		var sure bool
		if s.loose {
			match, sure = s.findByTrial(from)
		} else {
			match, sure = s.anchored.find(s.text, from, s.root.prefers == shorter)
		}
		if sure {
			return match
		}
	}
	s.within = span{from, len(s.text)}
	switch {
	case (from == 0 || !s.looksBack) && s.starts == nil && s.screen(s.text[from:]) == failed:
		return nowhere
	case s.root.refers:
		return s.findVerified(from)
	}
	start := -1
	if s.fast != nil && s.starts == nil && (from == 0 || !s.looksBack) {
		switch found := s.fast.FindIndex(s.text[from:]); {
		case found == nil:
			return nowhere
		case s.loose:
		case s.root.prefers != shorter:
			return span{from + found[0], from + found[1]}
		default:
			start, s.within.end = from+found[0], from+found[1]
		}
	}
	if start < 0 {
		if start = s.firstStart(from); start < 0 {
			return nowhere
		}
	}
	if ends := s.step(s.root, []int{start}, false); len(ends) > 0 {
		return span{start, pick(ends, s.root)}
	}
	return nowhere
}

func (s *search) firstStart(from int) int {
	if s.starts == nil {
		var everywhere []int
		for at := range string(s.text[from:]) {
			everywhere = append(everywhere, from+at)
		}
		s.starts = append(s.step(s.root, append(everywhere, len(s.text)), true), -1)
	}
	for s.starts[0] >= 0 && s.starts[0] < from {
		s.starts = s.starts[1:]
	}
	return s.starts[0]
}

// all yields the matches from a place on, none overlapping.
func (s *search) all(from int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from <= len(s.text) && !s.interrupted() {
			match := s.find(from)
			if match == nowhere || !yield(match) {
				return
			}
			if from = match.end; match.start == from {
				_, size := utf8.DecodeRune(s.text[from:])
				from += max(size, 1)
			}
		}
	}
}

func (s *search) interrupted() bool {
	if s.work++; s.work%1024 == 0 && s.err == nil {
		s.err = s.call.Interrupted()
	}
	return s.err != nil
}

func pick(ends []int, n *node) int {
	if n.prefers == shorter {
		return ends[0]
	}
	return ends[len(ends)-1]
}

func union(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func keep(places []int, wanted func(int) bool) []int {
	return slices.DeleteFunc(slices.Clone(places), func(at int) bool { return !wanted(at) })
}

func among(places []int) func(int) bool {
	return func(at int) bool {
		_, found := slices.BinarySearch(places, at)
		return found
	}
}

// step returns the places where matches of n that start at the given ones end or, going
// backward, where those that end there start.
func (s *search) step(n *node, places []int, backward bool) (reached []int) {
	if len(places) == 0 || s.interrupted() {
		return nil
	}
	switch n.kind {
	case oneOf:
		for _, at := range places {
			if next, ok := s.cross(n.set, at, backward); ok {
				reached = append(reached, next)
			}
		}
		return reached
	case choice:
		for _, child := range n.children {
			reached = union(reached, s.step(child, places, backward))
		}
		return reached
	case repeat:
		return s.repeat(n.children[0], n.min, n.max, places, backward)
	case reference:
		defer func(outer bool) { s.referring = outer }(s.referring)
		s.referring = true
	case assertion:
		return keep(places, func(at int) bool { return s.referring || s.holds(n.test, at) })
	case lookahead, lookbehind:
		if s.referring {
			return places
		}
		defer func(outer span) { s.within = outer }(s.within)
		s.within = span{0, len(s.text)}
		return keep(places, func(at int) bool { return len(s.step(n.children[0], []int{at}, n.kind == lookbehind)) > 0 != n.negated })
	}
	for i := range n.children {
		if backward {
			i = len(n.children) - 1 - i
		}
		places = s.step(n.children[i], places, backward)
	}
	return places
}

func (s *search) cross(set charSet, at int, backward bool) (int, bool) {
	if backward {
		c, size := utf8.DecodeLastRune(s.text[s.within.start:at])
		return at - size, size > 0 && set.has(c)
	}
	c, size := utf8.DecodeRune(s.text[at:s.within.end])
	return at + size, size > 0 && set.has(c)
}

func (s *search) repeat(n *node, least, most int, places []int, backward bool) []int {
	for range least {
		places = s.step(n, places, backward)
	}
	if n.kind == oneOf && most == unbounded {
		return s.run(n.set, places, backward)
	}
	seen, reached := map[int]bool{}, []int(nil)
	for round := least; len(places) > 0; round++ {
		for _, at := range places {
			seen[at] = true
		}
		if reached = append(reached, places...); round == most {
			break
		}
		places = keep(s.step(n, places, backward), func(at int) bool { return !seen[at] })
	}
	slices.Sort(reached)
	return reached
}

// run is repeat for any number of characters of a set, in one pass.
func (s *search) run(set charSet, places []int, backward bool) (reached []int) {
	for i := range places {
		if backward {
			i = len(places) - 1 - i
		}
		if last := len(reached) - 1; last >= 0 && (backward && places[i] >= reached[last] || !backward && places[i] <= reached[last]) {
			continue
		}
		for at, ok := places[i], true; ok; at, ok = s.cross(set, at, backward) {
			reached = append(reached, at)
		}
	}
	if backward {
		slices.Reverse(reached)
	}
	return reached
}

func (s *search) holds(test byte, at int) bool {
	before, beforeSize := utf8.DecodeLastRune(s.text[:at])
	after, afterSize := utf8.DecodeRune(s.text[at:])
	switch test {
	case 'A', '^':
		return beforeSize == 0 || test == '^' && before == '\n'
	case 'Z', '$':
		return afterSize == 0 || test == '$' && after == '\n'
	}
	ends, begins := s.letters.IsWord(before), s.letters.IsWord(after)
	if ends == begins {
		return test == 'Y'
	}
	return test == 'y' || test == 'm' && begins || test == 'M' && ends
}

// captures returns where each group lies within a match. Group 0 is the match.
// The result lasts until the next call.
func (s *search) captures(match span) []span {
	if s.root.refers {
		return s.verified
	}
	s.captured = append(s.captured[:0], match)
	for range s.groups {
		s.captured = append(s.captured, nowhere)
	}
	s.dissect(s.root, match, s.captured)
	return s.captured
}

// dissect shares out a part that n matches among its children. Earlier ones choose first.
func (s *search) dissect(n *node, part span, groups []span) {
	if !n.captures || s.err != nil {
		return
	}
	s.within = part
	switch first := n.children[0]; n.kind {
	case capture:
		groups[n.number] = part
		s.dissect(first, part, groups)
	case choice:
		if i := slices.IndexFunc(n.children, func(child *node) bool { return s.spans(child, part) }); i >= 0 {
			s.dissect(n.children[i], part, groups)
		}
	case repeat:
		if last, ok := s.lastRound(n, part); ok {
			s.dissect(first, last, groups)
		}
	default:
		middle, ok := s.fixedMiddle(n, part)
		if !ok {
			middle, ok = s.divide(first, n.children[1], part)
		}
		if ok {
			s.dissect(first, span{part.start, middle}, groups)
			s.dissect(n.children[1], span{middle, part.end}, groups)
			return
		}
		middles := s.step(first, []int{part.start}, false)
		if len(middles) > 1 {
			middles = keep(middles, among(s.step(n.children[1], []int{part.end}, true)))
		}
		if len(middles) > 0 {
			s.dissect(first, span{part.start, pick(middles, first)}, groups)
			s.dissect(n.children[1], span{pick(middles, first), part.end}, groups)
		}
	}
}

// fixedMiddle divides a part between two children without a search, if one of them has a fixed length.
func (s *search) fixedMiddle(n *node, part span) (int, bool) {
	text := s.text[part.start:part.end]
	chars, fixed := n.children[0].length()
	if !fixed {
		if chars, fixed = n.children[1].length(); !fixed {
			return 0, false
		}
		chars = utf8.RuneCount(text) - chars
	}
	before, _ := types.CutChars(text, chars)
	return part.start + len(before), true
}

func (s *search) spans(n *node, part span) bool {
	if a := s.anchoredAt(n); a != nil {
		var read int
		if s.firstEnds, read = a.ends(s.firstEnds[:0], s.text, part.start, part.end); read >= 0 {
			return slices.Contains(s.firstEnds, part.end)
		}
	}
	return slices.Contains(s.step(n, []int{part.start}, false), part.end)
}

// lastRound returns the part that the last round of an optional repeat matches, if it has any.
func (s *search) lastRound(n *node, part span) (span, bool) {
	child := n.children[0]
	if part.start == part.end {
		return part, child.prefers != shorter && s.spans(child, part)
	}
	if n.max == 1 {
		return part, true
	}
	var finishing []int
	for round := 1; ; round++ {
		if round == 1 || n.max != unbounded {
			finishing = s.repeat(child, 0, max(n.max-round, unbounded), []int{part.end}, true)
		}
		ends := keep(s.step(child, []int{part.start}, false), func(at int) bool { return at > part.start && among(finishing)(at) })
		if len(ends) == 0 || pick(ends, child) == part.end {
			return part, len(ends) > 0
		}
		part.start = pick(ends, child)
	}
}
