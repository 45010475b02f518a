package document

import (
	"bytes"
	"strconv"

	"pilaster/internal/sqlerr"
)

// Step is a part of a path: a key in an object and, if it spells an integer, an index in an array.
type Step struct {
	Key     []byte // as AppendQuoted writes it; nil for NULL
	Index   int
	IsIndex bool
}

// Set makes s the step that text spells, and keeps its buffer.
func (s *Step) Set(text []byte) {
	if *s = (Step{Key: AppendQuoted(s.Key[:0], text)}); text == nil {
		s.Key = nil
	}
	if text = bytes.TrimLeft(text, " \t\n\v\f\r"); len(text) > 0 && text[len(text)-1]-'0' < 10 {
		index, err := strconv.ParseInt(string(text), 10, 32)
		s.Index, s.IsIndex = int(index), err == nil
	}
}

// Follow returns the value at the end of a path, or nil. canonical says that the value is jsonb.
func Follow(value []byte, path []Step, canonical bool) []byte {
	for i := range path {
		switch step, kind := &path[i], KindOf(value); {
		case kind == Array && step.IsIndex:
			value = Element(value, step.Index)
		case kind != Object || step.Key == nil:
			return nil
		case canonical:
			value = Member(value, step.Key)
		default:
			value = LastMember(value, step.Key)
		}
	}
	return value
}

// Action is what an Edit does at the end of its path.
type Action uint8

// The actions.
const (
	Replace Action = iota
	Delete
	Put // replace, or else add
	InsertBefore
	InsertAfter
)

// Edit is a change to jsonb.
type Edit struct {
	Path   []Step
	Action Action
	Value  []byte
}

// Separate appends a comma, unless dst ends at the start of an array or an object.
func Separate(dst []byte, comma string) []byte {
	if dst[len(dst)-1]|' ' == '{' {
		return dst
	}
	return append(dst, comma...)
}

// AppendItem adds an element, or a member if key is not nil, to the open jsonb container that ends dst.
func AppendItem(dst, key, value []byte) []byte {
	if dst = Separate(dst, ", "); key != nil {
		dst = append(append(dst, key...), ": "...)
	}
	return append(dst, value...)
}

// AppendMerged appends the jsonb object with the members of two. Those of the second win.
func AppendMerged(dst, first, second []byte) []byte {
	dst = append(dst, '{')
	a, b := Walk(first), Walk(second)
	for inA, inB := a.Next(), b.Next(); inA || inB; {
		order := 1
		if !inB {
			order = -1
		} else if inA {
			order = CompareKeys(a.Key, b.Key)
		}
		if order < 0 {
			dst = AppendItem(dst, a.Key, a.Value)
		} else {
			dst = AppendItem(dst, b.Key, b.Value)
			inB = b.Next()
		}
		if order <= 0 {
			inA = a.Next()
		}
	}
	return append(dst, '}')
}

// Apply appends the edited value.
func (e *Edit) Apply(dst, value []byte) ([]byte, error) { return e.apply(dst, value, 0) }

func (e *Edit) apply(dst, value []byte, level int) (_ []byte, err error) {
	step, last, kind := e.Path[level], level == len(e.Path)-1, KindOf(value)
	switch {
	case step.Key == nil:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", level+1)
	case kind.IsScalar():
		return append(dst, value...), nil
	case kind == Array && !step.IsIndex:
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "path element at position %d is not an integer: %s", level+1, step.Key)
	case kind == Array:
		if step.Key = nil; step.Index < 0 {
			step.Index += Count(value)
		}
	}
	dst = append(dst, value[0])
	adds := last && e.Action >= Put
	if adds && kind == Array && step.Index < 0 {
		dst, adds = AppendItem(dst, nil, e.Value), false
	}
	for c, i := Walk(value), 0; c.Next(); i++ {
		if adds && kind == Object && CompareKeys(step.Key, c.Key) < 0 {
			dst, adds = AppendItem(dst, step.Key, e.Value), false
		}
		if kind == Array && i != step.Index || !bytes.Equal(c.Key, step.Key) {
			dst = AppendItem(dst, c.Key, c.Value)
			continue
		}
		switch adds = false; {
		case !last:
			if dst, err = e.apply(AppendItem(dst, c.Key, nil), c.Value, level+1); err != nil {
				return nil, err
			}
		case e.Action == Delete:
		case e.Action <= Put:
			dst = AppendItem(dst, c.Key, e.Value)
		case kind == Object:
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value.")
		case e.Action == InsertBefore:
			dst = AppendItem(AppendItem(dst, nil, e.Value), nil, c.Value)
		default:
			dst = AppendItem(AppendItem(dst, nil, c.Value), nil, e.Value)
		}
	}
	if adds {
		dst = AppendItem(dst, step.Key, e.Value)
	}
	return append(dst, value[len(value)-1]), nil
}
