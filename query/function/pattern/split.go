package pattern

import (
	"cmp"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	function.Define("regexp_match (text text text?) _text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		s, err := startSearch(r.Call, r.Bytes(0), r.Bytes(1), r.BytesOr(2, nil), nil)
		if err != nil {
			return nil, err
		}
		match := s.find(0)
		if match == nowhere {
			return nil, cmp.Or(s.err, function.ErrNull)
		}
		return s.appendGroups(dst, match), s.err
	}))
	function.DefineSet("regexp_matches (text text text?) _text", allMatches)
	function.Define("regexp_split_to_array (text text text?) _text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		parts, err := split(r.Call, r.Bytes(0), r.Bytes(1), r.BytesOr(2, nil))
		return types.AppendList(dst, r.Result, parts), err
	}))
	function.DefineSet("regexp_split_to_table (text text text?) text", func(call *function.Call, args []types.Value) (func(*vector.Vector, int) error, error) {
		parts, err := split(call, args[0].Bytes, args[1].Bytes, flagsOf(args))
		return function.StateOf[compiled](call).set.Start(call.Result, parts), err
	})
}

func flagsOf(args []types.Value) []byte {
	if len(args) > 2 {
		return args[2].Bytes
	}
	return nil
}

// item returns a part of the text as an array's element.
func (s *search) item(part span) []byte {
	switch {
	case part == nowhere:
		return nil
	case part.start == part.end:
		return []byte{}
	}
	return s.text[part.start:part.end]
}

// appendGroups appends the array of what each group matched, or of the whole match if there is no group.
func (s *search) appendGroups(dst []byte, match span) []byte {
	groups := []span{match}
	if s.groups > 0 {
		groups = s.captures(match)[1:]
	}
	c := function.StateOf[compiled](s.call)
	c.parts = c.parts[:0]
	for _, group := range groups {
		c.parts = append(c.parts, s.item(group))
	}
	return types.AppendList(dst, types.TextArray, c.parts)
}

func allMatches(call *function.Call, args []types.Value) (func(*vector.Vector, int) error, error) {
	var global bool
	s, err := startSearch(call, args[0].Bytes, args[1].Bytes, flagsOf(args), &global)
	if err != nil {
		return nil, err
	}
	c := function.StateOf[compiled](call)
	c.arrays, c.heap = c.arrays[:0], c.heap[:0]
	for match := range s.all(0) {
		start := len(c.heap)
		c.heap = s.appendGroups(c.heap, match)
		if err := function.CheckRoom(c.heap, 0); err != nil {
			return nil, err
		}
		if c.arrays = append(c.arrays, c.heap[start:]); !global {
			break
		}
	}
	return c.set.Start(call.Result, c.arrays), s.err
}

func split(call *function.Call, text, pattern, flags []byte) ([][]byte, error) {
	s, err := startSearch(call, text, pattern, flags, nil)
	if err != nil {
		return nil, err
	}
	c, start := function.StateOf[compiled](call), 0
	c.parts = c.parts[:0]
	for match := range s.all(0) {
		// An empty match at either end, or just after another, splits nothing.
		if match.start < len(text) && match.end > start {
			c.parts, start = append(c.parts, s.item(span{start, match.start})), match.end
		}
	}
	c.parts = append(c.parts, s.item(span{start, len(text)}))
	return c.parts, s.err
}
