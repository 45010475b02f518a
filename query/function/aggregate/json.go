package aggregate

import (
	"pilaster/internal/document"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/function/json"
)

func init() {
	for prefix, t := range map[string]types.Type{"json": json.JSON, "jsonb": json.JSONB} {
		for name, c := range map[string]json.Constructor{
			"_agg": {}, "_agg_strict": {AbsentOnNull: true},
			"_object_agg": {Object: true}, "_object_agg_strict": {Object: true, AbsentOnNull: true},
			"_object_agg_unique": {Object: true, UniqueKeys: true}, "_object_agg_unique_strict": {Object: true, AbsentOnNull: true, UniqueKeys: true},
		} {
			args := []types.OID{function.AnyElement}
			if c.Object {
				args = []types.OID{function.Any, function.Any}
			}
			function.Register(&function.Function{
				Name: prefix + name, Args: args, Result: t.OID, SeesNulls: true, OrderSensitive: true,
				Aggregate: func(call *function.Call) (function.Accumulator, error) {
					own := *call
					own.State = &jsonWriter{Constructor: c, call: *call}
					return folding(func(s *jsonItems, out *vector.Vector) error { return s.result(c, t, out) })(&own)
				},
			})
		}
	}
}

// jsonWriter is what an accumulator's groups share.
type jsonWriter struct {
	json.Constructor
	call function.Call // whose state is the encoder
	item []byte
}

// jsonItems is the inside of an array or an object.
type jsonItems struct {
	items   concatenation
	keys    []byte // if they must be unique
	anyRows bool
}

func (s *jsonItems) add(call *function.Call, args []*vector.Vector, row int) (grown int, err error) {
	w, last, before := call.State.(*jsonWriter), len(args)-1, cap(s.keys)
	e, t, comma := json.EncoderOf(&w.call), call.Args[last], ", "
	if !w.Object && !args[0].IsNull(row) && (t.IsArray() || t.IsRow()) {
		comma = ", \n "
	}
	if s.anyRows, w.item = true, append(w.item[:0], comma...); w.Object {
		if w.item, err = e.AppendKey(w.item, call.Args[0], args[0], row); err != nil {
			return 0, err
		}
		if w.UniqueKeys {
			s.keys = json.NoteKey(s.keys, w.item[len(comma):])
		}
		w.item = append(w.item, " : "...)
	}
	if !w.Omits(call.Result, t, args[last], row) {
		if w.item, err = e.Append(w.item, t, args[last], row); err == nil {
			grown, err = s.items.append(len(comma), w.item, nil)
		}
	}
	return grown + cap(s.keys) - before, err
}

func (s *jsonItems) merge(other *jsonItems) (int, error) {
	s.keys, s.anyRows = append(s.keys, other.keys...), s.anyRows || other.anyRows
	grown, err := s.items.merge(&other.items)
	return grown + len(other.keys), err
}

func (s *jsonItems) result(c json.Constructor, t types.Type, out *vector.Vector) error {
	if !s.anyRows {
		out.AppendNull()
		return nil
	}
	var parser document.Parser
	opening, closing := "[", "]"
	if c.Object {
		opening, closing = "{ ", " }"
	}
	heap, err := append(append(append(out.Heap, opening...), s.items.text[s.items.skip:]...), closing...), json.CheckUnique(&parser, s.keys)
	if err == nil && t.OID == json.JSONB.OID {
		heap, err = parser.Canonicalize(heap, len(out.Heap))
	}
	if err == nil {
		err = function.CheckRoom(out.Heap, int64(len(heap)-len(out.Heap)))
	}
	if err == nil {
		out.AppendHeapTail(heap)
	}
	return err
}
