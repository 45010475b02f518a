package vector

import (
	"slices"

	"pilaster/internal/kernel"
	"pilaster/internal/types"
)

// AllocLike resets v to n non-NULL rows whose words, which the caller sets, mean what
// those of src do.
func (v *Vector) AllocLike(src *Vector, n int) []int64 {
	words := v.Alloc(src.Class, n)
	if src.Layout == Spans {
		v.BorrowHeap(src.Heap)
	}
	v.Layout, v.Scale, v.Dict = src.Layout, src.Scale, src.Dict
	v.Bounded, v.Min, v.Max = src.Bounded, src.Min, src.Max
	return words
}

// Gather sets v to the selected rows of src, sharing its Heap or Dict.
func (v *Vector) Gather(src *Vector, sel []int32) {
	kernel.Gather(v.AllocLike(src, len(sel)), src.Words, sel)
	v.Const = src.Const
	if src.Nulls != nil {
		gatherFlags(v.AllocNulls(), src.Nulls, sel)
	}
}

// GatherOrNull is Gather where a negative row number gives NULL.
func (v *Vector) GatherOrNull(src *Vector, sel []int32) {
	words := v.AllocLike(src, len(sel))
	nulls := v.AllocNulls()
	for i, row := range sel {
		if row < 0 {
			words[i], nulls[i] = 0, true
		} else {
			words[i], nulls[i] = src.Words[row], src.IsNull(int(row))
		}
	}
}

func gatherFlags(dst, src []bool, sel []int32) {
	for i, row := range sel {
		dst[i] = src[row]
	}
}

// Flat returns v, unless it is Codes: then it returns scratch, set to the same values.
func (v *Vector) Flat(scratch *Vector) *Vector {
	if v.Layout != Codes {
		return v
	}
	kernel.Lookup(scratch.AllocLike(v.Dict, v.Len()), v.Words, v.Dict.Words)
	scratch.CopyNulls(v)
	return scratch
}

// IntoCodes returns v's strings as Codes into v itself, which must not be used again. It
// returns any other vector as it is.
func (v *Vector) IntoCodes() *Vector {
	if v.Class != types.BytesClass || v.Layout == Codes || v.AllNull() {
		return v
	}
	coded := &Vector{Class: v.Class, Layout: Codes, Dict: v, Nulls: v.Nulls, Words: make([]int64, v.Len())}
	for row := range coded.Words {
		coded.Words[row] = int64(row)
	}
	// Functions run on every entry of a dictionary, so each must be a value.
	valid := slices.Index(v.Nulls, false)
	for row, null := range v.Nulls {
		if null {
			v.Words[row] = v.Words[valid]
		}
	}
	v.Nulls = nil
	return coded
}

// CopyNulls makes NULL the rows of v that are NULL in src, which is as long.
func (v *Vector) CopyNulls(src *Vector) {
	switch {
	case src.Nulls == nil:
	case v.Nulls == nil:
		copy(v.AllocNulls(), src.Nulls)
	default:
		kernel.OrFlags(v.Nulls, src.Nulls)
	}
}

// View makes v a read-only window on rows from..to of src. A vector that has been a view
// must not be reset or written.
func (v *Vector) View(src *Vector, from, to int) {
	*v = *src
	v.Words = src.Words[from:to:to]
	if src.Nulls != nil {
		v.Nulls = src.Nulls[from:to:to]
	}
}

// Clone returns a copy that shares nothing with v and is not Codes.
func (v *Vector) Clone() *Vector {
	clone := New(v.Class)
	clone.Append(v)
	return clone
}

// Repeat sets v to n copies of value.
func (v *Vector) Repeat(class types.Class, value types.Value, n int) {
	v.Reset(class)
	v.AppendValue(value)
	word := v.Words[0]
	v.extend(max(n-1, 0), false)
	v.Words = v.Words[:n]
	kernel.Fill(v.Words, word)
	if value.Null {
		v.Nulls = v.Nulls[:n]
		for i := range v.Nulls {
			v.Nulls[i] = true
		}
	}
	if v.Layout == Plain {
		v.SetBounds(word, word)
	}
}

// DropNulls marks every row of v as not NULL.
func (v *Vector) DropNulls() {
	if v.Nulls != nil {
		v.spareNulls, v.Nulls = v.Nulls, nil
	}
}
