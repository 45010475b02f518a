package function

import (
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function/collation"
)

// caselessKey returns the keys that text would have, of citext in lower case.
func caselessKey(t types.Type, keyOf func(types.Type) (KeyFunc, error)) (KeyFunc, error) {
	textKey, err := keyOf(types.Type{OID: types.TextOID, Mod: -1, Collation: t.Collation})
	if err != nil {
		return nil, err
	}
	return func(in, out *vector.Vector) error {
		lower, err := collation.NewCaser(t.Collation, collation.Lower)
		if err != nil {
			return err
		}
		lowered := out
		if textKey != nil {
			lowered = new(vector.Vector)
		}
		lowered.Reset(types.BytesClass)
		for row := range in.Words {
			if in.IsNull(row) {
				lowered.AppendNull()
			} else {
				lowered.AppendHeapTail(lower(lowered.Heap, in.Bytes(row)))
			}
		}
		if textKey == nil {
			return nil
		}
		return textKey(lowered, out)
	}, nil
}
