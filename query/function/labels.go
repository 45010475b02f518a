package function

import (
	"bytes"
	"math"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
)

// LabelPlace returns the function by which MySQL sorts an ENUM or a SET: a label's place in the type, or the mask of the members' places.
func LabelPlace(labels []string, set bool) *Function {
	places := make(map[string]int64, len(labels))
	for i, label := range labels {
		if places[label] = int64(i + 1); set {
			places[label] = 1 << i
		}
	}
	place := func(label []byte) (int64, error) {
		n, known := places[string(label)]
		if !known && len(label) > 0 {
			return 0, sqlerr.Unsupported("sorting by the label %q, which the source's catalog garbles", label).WithHint(`Add COLLATE "C" to the expression.`)
		}
		return n, nil
	}
	return &Function{Name: "label_place", Args: []types.OID{types.TextOID}, Result: types.Int8OID, Scalar: Words(func(r *Row) (mask int64, err error) {
		if !set {
			return place(r.Bytes(0))
		}
		for member := range bytes.SplitSeq(r.Bytes(0), []byte(",")) {
			bit, err := place(member)
			if mask |= bit; err != nil {
				return 0, err
			}
		}
		return mask ^ math.MinInt64, nil // it has no sign
	})}
}
