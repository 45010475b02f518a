package function

import (
	"bytes"

	"pilaster/internal/types"
	"pilaster/query/function/collation"
)

// Comparer returns -1, 0 or 1 for two values that are not NULL. It serves one goroutine.
type Comparer func(a, b []byte) (int, error)

// Comparison compares a type's values as they are held. Where most pairs differ early, that is quicker than making their keys.
type Comparison struct {
	Equal func(a, b []byte) bool // may be nil
	Order func(types.Type) (Comparer, error)
}

var comparisons = map[types.OID]Comparison{}

// DefineComparison gives an opaque type its Comparison. It is called only while packages initialize.
func DefineComparison(oid types.OID, c Comparison) { comparisons[oid] = c }

// NewComparer returns a Comparer that agrees with t's OrderKey, or nil if the keys are as quick.
func NewComparer(t types.Type) (Comparer, error) {
	if order := comparisons[t.OID].Order; order != nil {
		return order(t)
	}
	if !t.IsText() {
		return nil, nil
	}
	switch collated, err := collation.NewComparer(t.Collation); {
	case collated == nil:
		return nil, err
	case t.OID == types.BpcharOID:
		return func(a, b []byte) (int, error) {
			return collated.Compare(bytes.TrimRight(a, " "), bytes.TrimRight(b, " "))
		}, nil
	default:
		return collated.Compare, nil
	}
}
