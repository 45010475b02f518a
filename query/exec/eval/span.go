package eval

import (
	"slices"

	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/plan"
)

// maxSpan is the most integers for which a function is tabulated: decades of days.
const maxSpan = 1 << 15

// cheaperThanLookup names the functions that cost less than reading a table does.
var cheaperThanLookup = []string{"=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "not", "int2", "int4", "int8", "float8", "numeric"}

// worthSpanning reports whether e, a function of the column, is best computed by its values.
func worthSpanning(e plan.Expr, column plan.Column) bool {
	return (column.Type.OID == types.DateOID || column.Type.IsInteger()) && plan.Contains(e, func(e plan.Expr) bool {
		call, ok := e.(*plan.Call)
		return ok && (!slices.Contains(cheaperThanLookup, call.Fn.Name) || call.T.Class() == types.BytesClass)
	})
}

// span sees a column of integers that lie close together as codes into their range.
type span struct {
	dict      *vector.Vector
	coded     vector.Vector
	rows, due int // seen, and needed to pay for the tables made so far and one more
}

// code returns v as Codes or, if that would not pay, as it is.
func (s *span) code(v *vector.Vector) *vector.Vector {
	s.rows += v.Len()
	if !v.Bounded {
		return v
	}
	if s.dict == nil || v.Min < s.dict.Min || v.Max > s.dict.Max {
		lo, hi := v.Min, v.Max
		if s.dict != nil && uint64(max(hi, s.dict.Max)-min(lo, s.dict.Min)) < maxSpan {
			lo, hi = min(lo, s.dict.Min), max(hi, s.dict.Max)
		}
		size := int(hi-lo) + 1
		if uint64(hi-lo) >= maxSpan || s.rows < s.due+4*size {
			return v
		}
		s.due, s.dict = s.due+4*size, vector.New(types.IntClass)
		for word := range int64(size) {
			s.dict.AppendWord(lo + word)
		}
		s.dict.SetBounds(lo, hi)
	}
	codes := s.coded.Alloc(types.IntClass, v.Len())
	kernel.MulAdd(codes, v.Words, 1, -s.dict.Min)
	for i, null := range v.Nulls {
		if null {
			codes[i] = 0
		}
	}
	s.coded.Layout, s.coded.Dict = vector.Codes, s.dict
	s.coded.CopyNulls(v)
	return &s.coded
}
