package function

import (
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// TableKernel is SetKernel for a function with several columns, which are the fields of the
// call's Result. next appends as many values to each.
type TableKernel func(call *Call, args []types.Value) (next func(out []*vector.Vector, limit int) error, err error)

// NextColumn stands, in an Expand, for a further column of the TableKernel before it.
// After the function's own comes one that is true, and like them NULL once the set has ended.
var NextColumn = &Function{Name: "next_column", Result: Any}

// Once returns its argument as a set of one.
var Once = &Function{
	Name: "once", Args: []types.OID{Any}, Result: Any, SeesNulls: true,
	Set: func(_ *Call, args []types.Value) (func(*vector.Vector, int) error, error) {
		return func(out *vector.Vector, _ int) error {
			for _, value := range args {
				out.AppendValue(value)
			}
			args = nil
			return nil
		}, nil
	},
}

// ItemSet puts out items as a set. Kept in a call's State, it allocates nothing a row.
type ItemSet struct {
	t     types.Type
	items [][]byte
	next  func(*vector.Vector, int) error
}

// Start returns what a SetKernel does, for some items of type t.
func (s *ItemSet) Start(t types.Type, items [][]byte) func(*vector.Vector, int) error {
	if s.t, s.items = t, items; s.next == nil {
		s.next = s.put
	}
	return s.next
}

func (s *ItemSet) put(out *vector.Vector, limit int) error {
	limit = min(limit, len(s.items))
	for _, item := range s.items[:limit] {
		if err := out.AppendItem(s.t, item); err != nil {
			return err
		}
	}
	s.items = s.items[limit:]
	return nil
}
