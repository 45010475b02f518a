package eval

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/plan"
)

// maxBlended is the most branches for which computing them all beats sorting out the rows.
const maxBlended = 3

// blends reports whether e is cheap and safe to compute in every branch.
func blends(e *plan.Case) bool {
	class := e.T.Class()
	return (class == types.IntClass || class == types.FloatClass) && len(e.Whens) <= maxBlended &&
		!slices.ContainsFunc(plan.Operands(e)[1:], func(operand plan.Expr) bool { return plan.CanFail(operand) || plan.IsVolatile(operand) })
}

// blend compiles such a CASE to loops without branches.
func (s *scope) blend(e *plan.Case) (*cell, error) {
	operands, err := s.compileEach(plan.Operands(e))
	if err != nil {
		return nil, err
	}
	var out vector.Vector
	return s.step(func(rows int) (*vector.Vector, error) {
		last := len(operands) - 1
		copy(out.Alloc(e.T.Class(), rows), operands[last].Words)
		out.CopyNulls(operands[last].Vector)
		for i := last - 2; i >= 0; i -= 2 {
			overwrite(&out, operands[i].Vector, operands[i+1].Vector)
		}
		return &out, nil
	}), nil
}

// overwrite gives out the values for the rows where truth is true.
func overwrite(out, truth, values *vector.Vector) {
	words, from, taken := out.Words, values.Words[:out.Len()], truth.Words[:out.Len()]
	if truth.Nulls == nil && values.Nulls == nil && out.Nulls == nil {
		for i, word := range words {
			words[i] = word ^ (word^from[i])&-taken[i]
		}
		return
	}
	nulls := out.AllocNulls()
	for i, word := range words {
		mask := -(taken[i] &^ boolWord(truth.IsNull(i)) & 1)
		words[i] = word ^ (word^from[i])&mask
		null := boolWord(nulls[i])
		nulls[i] = null^(null^boolWord(values.IsNull(i)))&mask != 0
	}
}
