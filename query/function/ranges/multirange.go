package ranges

import (
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func defineMultirange(member types.Type) {
	t, element := member.Multirange(), member.Subtype().OID
	codec := types.Codec{Parse: parseMultirange, Send: sendMultirange, Receive: receiveMultirange}
	if element == types.TimestamptzOID {
		codec.Print = func(dst []byte, _ types.Type, value []byte, f *types.Format) []byte {
			m, err := spans(nil).read(element, value)
			if err != nil {
				return append(dst, value...)
			}
			return m.append(dst, f)
		}
	}
	types.RegisterCodec(t.OID, codec)
	defineKeys(t, function.BytesKey(func(dst []byte, in *vector.Vector, row int) []byte {
		var room [4]span
		m, _ := spans(room[:0]).read(element, in.Bytes(row)) // it was checked on input
		for i := range m {
			dst = m[i].appendKey(dst)
		}
		return dst
	}))
	name := t.TypeName()
	function.DefineCasts(member.TypeName(), name, function.Explicit, function.Bytes(appendAlone))
	function.Define(name+" () "+name, function.Bytes(func(dst []byte, _ *function.Row) ([]byte, error) { return append(dst, "{}"...), nil }))
	function.Define(name+" (_"+member.TypeName()+") "+name, function.Bytes(appendListed))
}

func init() {
	contains := testingParts(spans.contains)
	contained := testingParts(func(a, b spans) bool { return b.contains(a) })
	defineMixed("@>", contains)
	defineMixed("<@", contained)
	defineMixed("&&", testingParts(spans.overlaps))
	function.Define("@> (anymultirange anyelement) bool", contains)
	function.Define("<@ (anyelement anymultirange) bool", contained)
	for name, combine := range map[string]func(m, a, b spans) spans{"+": spans.union, "*": spans.intersection, "-": spans.difference} {
		function.Define(name+" (anymultirange anymultirange) anymultirange", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
			o, err := operandsOf(r)
			if err != nil {
				return nil, err
			}
			o[0].result = combine(o[0].result[:0], o[0].parts, o[1].parts)
			return o[0].result.append(dst, types.DefaultFormat), nil
		}))
	}
	function.Define("multirange (anyrange) anymultirange", function.Bytes(appendAlone))
	function.Define("range_merge (anymultirange) anyrange", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		o, err := operandsOf(r)
		if err != nil {
			return nil, err
		}
		return o[0].append(dst, types.DefaultFormat), nil
	}))
	function.DefineSet("unnest (anymultirange) anyrange", unnest)
}

// defineMixed defines an operator between a multirange and another, or a range.
func defineMixed(name string, kernel function.Kernel) {
	function.DefineEach(both, name+" (anymultirange T) bool", kernel)
	function.Define(name+" (anyrange anymultirange) bool", kernel)
}

func testingParts(test func(a, b spans) bool) function.Kernel {
	return function.Bools(func(r *function.Row) (bool, error) {
		o, err := operandsOf(r)
		return err == nil && test(o[0].all(), o[1].all()), err
	})
}

// all returns any operand as a multirange.
func (o *operand) all() spans {
	if !o.several {
		o.parts = append(o.parts[:0], o.span)[:function.Truth(o.filled)]
	}
	return o.parts
}

func appendAlone(dst []byte, r *function.Row) ([]byte, error) {
	if string(r.Bytes(0)) == "empty" {
		return append(dst, "{}"...), nil
	}
	return append(append(append(dst, '{'), r.Bytes(0)...), '}'), nil
}

func appendListed(dst []byte, r *function.Row) ([]byte, error) {
	s := function.StateOf[struct {
		types.Array
		values []byte
		room   spans
	}](r.Call)
	if err := s.Read(r.Args[0], r.Bytes(0)); err != nil {
		return nil, err
	}
	if s.values = s.values[:0]; len(s.Dims) > 1 {
		return nil, sqlerr.New(sqlerr.CardinalityViolation, "multiranges cannot be constructed from multidimensional arrays")
	}
	for _, item := range s.Items {
		if s.values = append(s.values, item...); item == nil {
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "multirange values cannot contain null members")
		}
	}
	return appendMerged(dst, r.Args[0].Element().Subtype().OID, s.values, &s.room)
}

func unnest(call *function.Call, args []types.Value) (func(*vector.Vector, int) error, error) {
	if call.Args[0].Range().OID == 0 {
		return nil, errForeign(call.Args[0])
	}
	s := function.StateOf[struct {
		function.ItemSet
		items [][]byte
	}](call)
	s.items = s.items[:0]
	for item, rest := cutValue(args[0].Bytes); item != nil; item, rest = cutValue(rest) {
		s.items = append(s.items, item)
	}
	return s.Start(call.Result, s.items), nil
}

// Merger computes the aggregates of a type of range or multirange.
type Merger struct {
	element      types.OID
	a, b, result spans
}

// NewMerger fails for a type that the source defined.
func NewMerger(t types.Type) (*Merger, error) {
	if subtypeOf(t) == 0 {
		return nil, errForeign(t)
	}
	return &Merger{element: subtypeOf(t)}, nil
}

// AppendUnion appends the multirange of the values that lie end to end.
func (m *Merger) AppendUnion(dst, values []byte) ([]byte, error) {
	return appendMerged(dst, m.element, values, &m.result)
}

// AppendIntersection appends what two ranges, or two multiranges, have in common. dst may be the start of a.
func (m *Merger) AppendIntersection(dst, a, b []byte) (_ []byte, err error) {
	if m.a, err = m.a[:0].read(m.element, a); err == nil {
		m.b, err = m.b[:0].read(m.element, b)
	}
	if m.result = m.result[:0].intersection(m.a, m.b); a[0] == '{' {
		return m.result.append(dst, types.DefaultFormat), err
	}
	common := m.result.hull()
	return common.append(dst, types.DefaultFormat), err
}
