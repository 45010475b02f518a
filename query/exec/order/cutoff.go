package order

import (
	"bytes"
	"cmp"

	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Select lists, in dst's memory, the rows of column that do not sort after the only row of
// cutoff in the first key. It lets a top-N drop most rows unsorted.
func (s *Sorter) Select(dst []int32, column, cutoff *vector.Vector) ([]int32, error) {
	k := &s.keys[0]
	if k.compare != nil {
		return k.selectByComparing(dst[:0], column.Flat(&k.flat), cutoff)
	}
	last := key{SortKey: k.SortKey, normalize: k.normalize}
	if err := last.load(cutoff); err != nil {
		return nil, err
	}
	if err := k.load(column); err != nil {
		return nil, err
	}
	values, bound := k.values, last.values
	if values.Class == types.DecimalClass || bound.Class == types.DecimalClass {
		if values.Class != bound.Class || values.Scale != bound.Scale {
			values, bound = column, cutoff
		}
	}
	dst = dst[:0]
	sign := 1
	if k.Descending {
		sign = -1
	}
	words := values.Layout == vector.Plain && bound.Layout == vector.Plain && values.Scale == bound.Scale
	for i, word := range values.Words {
		var keep bool
		switch {
		case values.IsNull(i):
			keep = k.NullsFirst || bound.IsNull(0)
		case bound.Nulls != nil && bound.Nulls[0]:
			keep = !k.NullsFirst
		case words:
			keep = sign*cmp.Compare(word, bound.Words[0]) <= 0
		case values.Class == types.DecimalClass:
			keep = sign*values.Decimal(i).Cmp(bound.Decimal(0)) <= 0
		default:
			keep = sign*bytes.Compare(values.Bytes(i), bound.Bytes(0)) <= 0
		}
		if keep {
			dst = append(dst, int32(i))
		}
	}
	return dst, nil
}

// selectByComparing is Select for values whose sort keys are costly to make.
func (k *key) selectByComparing(dst []int32, values, cutoff *vector.Vector) (_ []int32, err error) {
	for i := 0; i < values.Len() && err == nil; i++ {
		keep := values.IsNull(i) == cutoff.IsNull(0) || values.IsNull(i) == k.NullsFirst
		if !values.IsNull(i) && !cutoff.IsNull(0) {
			var order int
			order, err = k.compare(values.Bytes(i), cutoff.Bytes(0))
			keep = order == 0 || order > 0 == k.Descending
		}
		if keep {
			dst = append(dst, int32(i))
		}
	}
	return dst, err
}
