package pattern

import (
	"bytes"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/function/collation"
)

func init() {
	for operator, flags := range map[string][]byte{"~": nil, "~*": []byte("i")} {
		for prefix, wanted := range map[string]bool{"": true, "!": false} {
			function.DefineEach("text bpchar name", prefix+operator+" (T text) bool", function.Bools(func(r *function.Row) (bool, error) {
				matches, err := rowMatches(r, flags)
				return matches == wanted, err
			}))
		}
	}
	function.Define("regexp_like (text text text?) bool", function.Bools(func(r *function.Row) (bool, error) {
		return rowMatches(r, r.BytesOr(2, nil))
	}))
	function.Define("substring (text text) text", function.Slices(func(r *function.Row) ([]byte, error) { return firstGroup(r, r.Bytes(1)) }))
	function.Define("regexp_count (text text int4? text?) int4", function.Words(countMatches))
	function.Define("regexp_instr (text text int4? int4? int4? text? int4?) int4", function.Words(matchPosition))
	function.Define("regexp_substr (text text int4? int4? text? int4?) text", function.Slices(func(r *function.Row) ([]byte, error) {
		match, err := nthGroup(r, 4)
		return partOf(r.Bytes(0), match, err)
	}))
	function.Define("regexp_replace (text text text text?) text", function.Bytes(appendReplaced))
	function.Define("regexp_replace (text text text int4 int4? text?) text", function.Bytes(appendReplaced))
}

// compiled is the state of a call that takes a regular expression.
type compiled struct {
	flags   string
	global  bool
	memo    function.Memo[*regex]
	similar similar

	// The room of functions that return arrays and sets.
	parts, arrays [][]byte
	heap          []byte
	set           function.ItemSet
}

// startSearch compiles a pattern, unless it is the last one again. Flag g is refused
// unless global is there to receive it.
func startSearch(call *function.Call, text, pattern, flags []byte, global *bool) (search, error) {
	c := function.StateOf[compiled](call)
	if c.flags != string(flags) {
		*c = compiled{flags: string(flags), global: bytes.IndexByte(flags, 'g') >= 0}
	}
	re, err := c.memo.Get(pattern, func(pattern string) (*regex, error) {
		var o options
		for _, letter := range c.flags {
			if !o.set(letter) && letter != 'g' {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, letter)
			}
		}
		if c.global && global == nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `this function does not support the "global" option`)
		}
		if err := collation.CheckDeterministic(call.Args[0].Collation); err != nil {
			return nil, err
		}
		return compileRegex(pattern, o, collation.LettersOf(call.Args[0].Collation))
	})
	if global != nil {
		*global = c.global
	}
	if err != nil {
		return search{call: call, text: text}, err
	}
	return re.search(call, text), nil
}

func rowMatches(r *function.Row, flags []byte) (bool, error) {
	s, err := startSearch(r.Call, r.Bytes(0), r.Bytes(1), flags, nil)
	if err != nil {
		return false, err
	}
	matches := s.matches()
	return matches, s.err
}

func partOf(text []byte, part span, err error) ([]byte, error) {
	switch {
	case err != nil:
		return nil, err
	case part == nowhere:
		return nil, function.ErrNull
	}
	return text[part.start:part.end], nil
}

// firstGroup returns what the first group matches, or the whole match if there is no group.
func firstGroup(r *function.Row, pattern []byte) ([]byte, error) {
	s, err := startSearch(r.Call, r.Bytes(0), pattern, nil, nil)
	if err != nil {
		return nil, err
	}
	match := s.find(0)
	if match != nowhere && s.groups > 0 {
		match = s.captures(match)[1]
	}
	return partOf(s.text, match, s.err)
}

// parameters reads optional integer arguments, and keeps the first error.
type parameters struct {
	*function.Row
	err error
}

func (p *parameters) get(n int, name string, least, most, otherwise int64) int {
	value := p.WordOr(n, otherwise)
	if (value < least || value > most) && p.err == nil {
		p.err = sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": %d`, name, value)
	}
	return int(value)
}

const anyCount = 1 << 31

// start returns the byte offset of the character that argument n counts to, which lies
// beyond the text if that is too short.
func (p *parameters) start(n int) int {
	skipped, missing := types.CutChars(p.Bytes(0), p.get(n, "start", 1, anyCount, 1)-1)
	return len(skipped) + missing
}

func (p *parameters) search(flags []byte, global *bool) (search, error) {
	if p.err != nil {
		return search{}, p.err
	}
	return startSearch(p.Call, p.Bytes(0), p.Bytes(1), flags, global)
}

func countMatches(r *function.Row) (count int64, _ error) {
	p := parameters{Row: r}
	from := p.start(2)
	s, err := p.search(r.BytesOr(3, nil), nil)
	if err != nil {
		return 0, err
	}
	for range s.all(from) {
		count++
	}
	return count, s.err
}

// nthGroup serves the arguments text, pattern, start, n and, from flagsArg on, flags and subexpr.
func nthGroup(r *function.Row, flagsArg int) (span, error) {
	p := parameters{Row: r}
	from, n, group := p.start(2), p.get(3, "n", 1, anyCount, 1), p.get(flagsArg+1, "subexpr", 0, anyCount, 0)
	s, err := p.search(r.BytesOr(flagsArg, nil), nil)
	if err != nil || group > max(s.groups, 1) {
		return nowhere, err
	}
	for match := range s.all(from) {
		if n--; n > 0 {
			continue
		}
		if group > 0 && s.groups > 0 {
			match = s.captures(match)[group]
		}
		return match, s.err
	}
	return nowhere, s.err
}

func matchPosition(r *function.Row) (int64, error) {
	p := parameters{Row: r}
	end := p.get(4, "endoption", 0, 1, 0)
	if p.err != nil {
		return 0, p.err
	}
	match, err := nthGroup(r, 5)
	if err != nil || match == nowhere {
		return 0, err
	}
	return int64(utf8.RuneCount(r.Bytes(0)[:[...]int{match.start, match.end}[end]]) + 1), nil
}

func appendReplaced(dst []byte, r *function.Row) ([]byte, error) {
	p, from, n, flags, global := parameters{Row: r}, 0, 1, []byte(nil), false
	if last := len(r.Args) - 1; last > 2 && r.Args[last].IsText() {
		flags = r.Bytes(last)
	}
	if r.Has(3) && r.Args[3].OID == types.Int4OID {
		from, n = p.start(3), p.get(4, "n", 0, anyCount, 1)
	}
	s, err := p.search(flags, &global)
	if err != nil {
		return nil, err
	}
	if global && !r.Has(4) {
		n = 0
	}
	copied, count := 0, 0
	for match := range s.all(from) {
		if count++; count < n {
			continue
		}
		dst, copied = s.appendExpanded(append(dst, s.text[copied:match.start]...), r.Bytes(2), match), match.end
		if err := function.CheckRoom(dst, 0); err != nil {
			return nil, err
		}
		if n > 0 {
			break
		}
	}
	return append(dst, s.text[copied:]...), s.err
}

// appendExpanded appends a replacement, with \1 to \9 and \& filled in.
func (s *search) appendExpanded(dst, replacement []byte, match span) []byte {
	if bytes.IndexByte(replacement, '\\') < 0 {
		return append(dst, replacement...)
	}
	var groups []span
	for {
		plain, rest, escaped := bytes.Cut(replacement, []byte{'\\'})
		if dst = append(dst, plain...); !escaped || function.CheckRoom(dst, 0) != nil {
			return dst
		}
		switch replacement = rest[min(1, len(rest)):]; {
		case bytes.HasPrefix(rest, []byte{'&'}):
			dst = append(dst, s.text[match.start:match.end]...)
		case len(rest) > 0 && rest[0]-'1' < 9:
			if groups == nil {
				groups = s.captures(match)
			}
			if n := int(rest[0] - '0'); n < len(groups) && groups[n] != nowhere {
				dst = append(dst, s.text[groups[n].start:groups[n].end]...)
			}
		default:
			dst, replacement = append(dst, '\\'), bytes.TrimPrefix(rest, []byte{'\\'})
		}
	}
}
