// Package pattern holds LIKE, SIMILAR TO and regular expressions.
package pattern

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"pilaster/internal/kernel"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/function/collation"
)

func init() {
	const strings = "text bpchar name"
	function.DefineEach(strings, "~~ (T text) bool", liking{}.kernel)
	function.DefineEach(strings, "!~~ (T text) bool", liking{flip: 1}.kernel)
	function.DefineEach(strings, "~~* (T text) bool", liking{ignoreCase: true}.kernel)
	function.DefineEach(strings, "!~~* (T text) bool", liking{ignoreCase: true, flip: 1}.kernel)
	function.Define("~~ (bytea bytea) bool", liking{binary: true}.kernel)
	function.Define("!~~ (bytea bytea) bool", liking{binary: true, flip: 1}.kernel)
	function.DefineEach("text bytea", "like_escape (T T) T", function.Bytes(appendWithBackslashes))
}

// piece is some characters that may be anything, then literal text.
type piece struct {
	skip    int
	literal []byte
}

// segment is what lies between percent signs. It matches a fixed number of characters, so
// taking its leftmost match never spoils the rest.
type segment struct {
	pieces []piece
	chars  int
}

// like is a compiled pattern. Its first segment is anchored at the start, its last at the end.
type like struct {
	segments   []segment
	needles    [][]byte // the literals that are not anchored, in order
	head, tail []byte   // the literals, if any, that start and end the pattern
	binary     bool
	// dangling is set if the pattern ends in an escape, which Postgres reports only for
	// text that gets that far. The segments then match such text.
	dangling bool

	// The memory of the above, for patterns that change from row to row.
	pieces   []piece
	literals []byte
}

func (l *like) compile(pattern []byte) {
	room := len(pattern) + 1 // so that neither list moves as it grows
	l.pieces, l.literals = slices.Grow(l.pieces[:0], room), slices.Grow(l.literals[:0], room)
	l.segments, l.needles, l.head, l.tail, l.dangling = append(l.segments[:0], segment{}), l.needles[:0], nil, nil, false
	for i := 0; i < len(pattern); i++ {
		s, c := &l.segments[len(l.segments)-1], pattern[i]
		if c == '\\' && i+1 == len(pattern) {
			l.dangling, c, pattern = true, '_', append(slices.Clip(pattern), '%')
		}
		if c == '%' {
			l.segments = append(l.segments, segment{})
			continue
		}
		if len(s.pieces) == 0 || c == '_' && s.pieces[len(s.pieces)-1].literal != nil {
			l.pieces = append(l.pieces, piece{})
			s.pieces = l.pieces[len(l.pieces)-len(s.pieces)-1:]
		}
		switch p := &s.pieces[len(s.pieces)-1]; c {
		case '_':
			p.skip++
		case '\\':
			i++
			fallthrough
		default:
			l.literals = append(l.literals, pattern[i])
			p.literal = l.literals[len(l.literals)-len(p.literal)-1:]
		}
		if l.binary || utf8.RuneStart(pattern[i]) {
			s.chars++
		}
	}
	for i := 1; i < len(l.segments)-1; i++ {
		for _, p := range l.segments[i].pieces {
			if p.literal != nil {
				l.needles = append(l.needles, p.literal)
			}
		}
	}
	if first := l.segments[0].pieces; len(first) > 0 && first[0].skip == 0 {
		l.head = first[0].literal
	}
	if last := l.segments[len(l.segments)-1].pieces; len(last) > 0 {
		l.tail = last[len(last)-1].literal
	}
}

func (l *like) skipChars(text []byte, n int) ([]byte, bool) {
	if l.binary {
		return text[min(n, len(text)):], n <= len(text)
	}
	skipped, missing := types.CutChars(text, n)
	return text[len(skipped):], missing == 0
}

// cutPrefix matches pieces at the start of text.
func (l *like) cutPrefix(text []byte, pieces []piece) (rest []byte, ok bool) {
	for _, p := range pieces {
		if p.skip > 0 {
			if text, ok = l.skipChars(text, p.skip); !ok {
				return nil, false
			}
		}
		if text, ok = bytes.CutPrefix(text, p.literal); !ok {
			return nil, false
		}
	}
	return text, true
}

// cutThrough finds the leftmost match of pieces and returns what follows it.
func (l *like) cutThrough(text []byte, pieces []piece) (rest []byte, ok bool) {
	if len(pieces) == 0 {
		return text, true
	}
	for text, ok = l.skipChars(text, pieces[0].skip); ok; {
		at := kernel.Index(text, pieces[0].literal)
		if at < 0 {
			break
		}
		if rest, ok = l.cutPrefix(text[at+len(pieces[0].literal):], pieces[1:]); ok {
			return rest, true
		}
		text, ok = l.skipChars(text[at:], 1)
	}
	return nil, false
}

func (l *like) matches(text []byte) bool {
	last := len(l.segments) - 1
	text, ok := l.cutPrefix(text, l.segments[0].pieces)
	if last == 0 {
		return ok && len(text) == 0
	}
	for i := 1; ok && i < last; i++ {
		text, ok = l.cutThrough(text, l.segments[i].pieces)
	}
	start := len(text)
	for chars := l.segments[last].chars; chars > 0 && start > 0; {
		if start--; l.binary || utf8.RuneStart(text[start]) {
			chars--
		}
	}
	_, ends := l.cutPrefix(text[start:], l.segments[last].pieces)
	return ok && ends
}

// matchAll sets each truth to whether its row matches, xored with flip.
func (l *like) matchAll(truths []int64, v *vector.Vector, flip int64) {
	kernel.Fill(truths, flip)
	if len(l.needles) > 0 && l.head == nil {
		if _, end, packed := v.Packed(); packed {
			for row := l.nextCandidate(v, 0, end); row < len(truths); row = l.nextCandidate(v, row+1, end) {
				truths[row] ^= function.Truth(l.matches(v.Bytes(row)))
			}
			return
		}
	}
	heap, head, tail := v.Heap, l.head, l.tail
	for i, span := range v.Words {
		start, length := vector.SpanBounds(span)
		if length < max(len(head), len(tail)) || len(head) > 0 && heap[start] != head[0] || len(tail) > 0 && heap[start+length-1] != tail[len(tail)-1] {
			continue
		}
		truths[i] ^= function.Truth(l.matches(heap[start : start+length]))
	}
}

// nextCandidate returns the first row, from the given one on, that may hold the needles in
// order, or else the number of rows. It searches the heap, not the rows: wherever the next
// needle turns up, no row before that can match.
func (l *like) nextCandidate(v *vector.Vector, row, end int) int {
	spans := v.Words
	for next, at := 0, 0; next < len(l.needles) && row < len(spans); {
		if next == 0 {
			at, _ = vector.SpanBounds(spans[row])
		}
		found := kernel.Index(v.Heap[at:end], l.needles[next])
		if found < 0 {
			return len(spans)
		}
		before := row
		for beyond := vector.Span(at+found+1, 0); row+1 < len(spans) && spans[row+1] < beyond; {
			row++
		}
		if row != before && next > 0 {
			next = 0
		} else {
			at, next = at+found+len(l.needles[next]), next+1
		}
	}
	return row
}

// liking is one of the LIKE operators.
type liking struct {
	ignoreCase, binary bool
	flip               int64
}

type likeState struct {
	like
	pattern []byte
	lower   collation.Caser
	lowered vector.Vector
}

func (op liking) kernel(call *function.Call, args []*vector.Vector, out *vector.Vector) error {
	state, text := function.StateOf[likeState](call), args[0]
	search, err := collation.NewSearcher(call.Args[0].Collation)
	if op.ignoreCase {
		search, err = nil, collation.CheckDeterministic(call.Args[0].Collation)
	}
	if err != nil {
		return err
	}
	if op.ignoreCase {
		if text, err = state.lowerAll(call, text); err != nil {
			return err
		}
	}
	truths, l := function.AllocBools(out, call.Rows), &state.like
	for i := range truths {
		if i == 0 || args[1].Words[i] != args[1].Words[i-1] {
			pattern := args[1].Bytes(i)
			if l.binary = op.binary; op.ignoreCase {
				state.pattern = state.lower(state.pattern[:0], pattern)
				pattern = state.pattern
			}
			l.compile(pattern)
		}
		if args[1].Const && !l.dangling && search == nil {
			l.matchAll(truths, text, op.flip)
			break
		}
		var matches bool
		if search == nil {
			matches = l.matches(text.Bytes(i))
		} else if matches, err = l.matchesLoosely(call, search, text.Bytes(i)); err != nil {
			return err
		}
		if truths[i] = function.Truth(matches) ^ op.flip; matches && l.dangling {
			return sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
		}
	}
	return nil
}

func (s *likeState) lowerAll(call *function.Call, text *vector.Vector) (_ *vector.Vector, err error) {
	if s.lower == nil {
		if s.lower, err = collation.NewCaser(call.Args[0].Collation, collation.Lower); err != nil {
			return nil, err
		}
	}
	s.lowered.Reset(types.BytesClass)
	if start, end, packed := text.Packed(); packed && collation.IsASCII(text.Heap[start:end]) {
		// Each character stays in its place, unless the collation has a long one for I.
		if heap := s.lower(s.lowered.Heap, text.Heap[start:end]); len(heap) == end-start {
			kernel.MulAdd(s.lowered.Alloc(types.BytesClass, text.Len()), text.Words, 1, -vector.Span(start, 0))
			s.lowered.Heap = heap
			return &s.lowered, nil
		}
	}
	for i := range text.Words {
		s.lowered.AppendHeapTail(s.lower(s.lowered.Heap, text.Bytes(i)))
	}
	return &s.lowered, nil
}

var errEscapeLength = sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").
	WithHint("Escape string must be empty or one character.")

// appendWithBackslashes rewrites a pattern that has its own escape character.
func appendWithBackslashes(dst []byte, r *function.Row) ([]byte, error) {
	pattern, escape := r.Bytes(0), r.Bytes(1)
	if len(escape) > 1 && (r.Result.OID == types.ByteaOID || utf8.RuneCount(escape) > 1) {
		return nil, errEscapeLength
	}
	for escaped := false; len(pattern) > 0; {
		if !escaped && len(escape) > 0 && bytes.HasPrefix(pattern, escape) {
			dst, pattern, escaped = append(dst, '\\'), pattern[len(escape):], true
			continue
		}
		if pattern[0] == '\\' && !escaped {
			dst = append(dst, '\\')
		}
		dst, pattern, escaped = append(dst, pattern[0]), pattern[1:], false
	}
	return dst, nil
}
