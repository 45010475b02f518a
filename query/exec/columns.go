package exec

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/plan"
)

// columnList is the columns of a batch, in order.
type columnList []plan.Column

func (l columnList) index(id plan.ColumnID) int {
	return slices.IndexFunc(l, func(column plan.Column) bool { return column.ID == id })
}

func (l columnList) has(id plan.ColumnID) bool { return l.index(id) >= 0 }

// with returns the list followed by the other columns that it lacks.
func (l columnList) with(columns ...plan.Column) columnList {
	l = slices.Clip(l)
	for _, column := range columns {
		if !l.has(column.ID) {
			l = append(l, column)
		}
	}
	return l
}

// reading returns the list followed by the other columns that the expressions read.
// Nil expressions are allowed.
func (l columnList) reading(exprs ...plan.Expr) columnList {
	l = slices.Clip(l)
	for _, e := range exprs {
		plan.EachRef(e, func(column plan.Column) {
			if !l.has(column.ID) {
				l = append(l, column)
			}
		})
	}
	return l
}

// split returns the distinct columns of the list that are among the given ones, and the rest.
func (l columnList) split(among columnList) (in, out columnList) {
	for _, column := range l {
		switch {
		case in.has(column.ID) || out.has(column.ID):
		case among.has(column.ID):
			in = append(in, column)
		default:
			out = append(out, column)
		}
	}
	return in, out
}

func (l columnList) ids() []plan.ColumnID {
	ids := make([]plan.ColumnID, len(l))
	for i, column := range l {
		ids[i] = column.ID
	}
	return ids
}

func (l columnList) refs() []plan.Expr {
	refs := make([]plan.Expr, len(l))
	for i, column := range l {
		refs[i] = &plan.Ref{Column: column}
	}
	return refs
}

func (l columnList) types() []types.Type { return plan.Types(l.refs()) }

// positions returns where in the list each wanted column is, or -1.
func (l columnList) positions(wanted []plan.Column) []int {
	positions := make([]int, len(wanted))
	for i, column := range wanted {
		positions[i] = l.index(column.ID)
	}
	return positions
}

// pick returns the vectors at the given positions.
func pick(vectors []*vector.Vector, positions []int) []*vector.Vector {
	picked := make([]*vector.Vector, len(positions))
	for i, at := range positions {
		picked[i] = vectors[at]
	}
	return picked
}

// referenced returns the column that e merely reads.
func referenced(e plan.Expr) (plan.Column, bool) {
	if ref, ok := eval.Unlabelled(e).(*plan.Ref); ok {
		return ref.Column, true
	}
	return plan.Column{}, false
}

func (r *run) compile(exprs []plan.Expr, input columnList) (*eval.Program, error) {
	return eval.CompileAll(nil, exprs, input.ids(), r.Session)
}
