// Package eval computes scalar expressions over batches.
//
// An expression compiles to a list of steps, each of which fills one vector. A part that
// only some rows reach, such as a branch of CASE, is a list of its own that runs on just
// those rows. Nothing here is safe for concurrent use: each worker compiles its own copy.
package eval

import (
	"fmt"
	"slices"

	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// Program computes some expressions, and what they have in common only once.
type Program struct {
	inputs  []cell
	scope   *scope
	results []*cell
	out     []*vector.Vector
	joined  vector.Scratch
}

// Compile prepares e for batches that hold the given columns, in that order.
func Compile(e plan.Expr, columns []plan.ColumnID, session *function.Session) (*Program, error) {
	return CompileAll(nil, []plan.Expr{e}, columns, session)
}

// CompileAll prepares several expressions, which may also read the items' columns.
// Each item may read those before it.
func CompileAll(items []plan.Item, exprs []plan.Expr, columns []plan.ColumnID, session *function.Session) (*Program, error) {
	return compile(items, exprs, columns, session, false)
}

func compile(items []plan.Item, exprs []plan.Expr, columns []plan.ColumnID, session *function.Session, perEntry bool) (*Program, error) {
	p := &Program{inputs: make([]cell, len(columns)), out: make([]*vector.Vector, len(exprs))}
	p.scope = newScope(session, func(column plan.Column) (*cell, error) {
		at := slices.Index(columns, column.ID)
		if at < 0 {
			return nil, fmt.Errorf("the plan reads column %d (%s) where it does not exist", column.ID, column.Name)
		}
		return &p.inputs[at], nil
	})
	p.scope.perEntry = perEntry
	for _, item := range items {
		value, err := p.scope.compile(item.Expr)
		if err != nil {
			return nil, err
		}
		p.scope.columns[item.Column.ID] = value
	}
	var err error
	p.results, err = p.scope.compileEach(exprs)
	return p, err
}

// Eval returns the first expression's values, which are valid until the next call.
func (p *Program) Eval(batch *vector.Batch) (*vector.Vector, error) {
	out, err := p.EvalAll(batch, nil)
	return out[0], err
}

// EvalAll returns the values of every expression for the selected rows, or for all rows
// if sel is nil. There must be at least one row.
func (p *Program) EvalAll(batch *vector.Batch, sel []int32) ([]*vector.Vector, error) {
	most := max(maxProgramValues/max(*p.scope.total, 1), minSliceRows)
	if sel == nil && batch.Rows > most {
		sel = vector.AllRows(batch.Rows)
	}
	if len(sel) <= most {
		return p.run(batch, sel)
	}
	joined := p.joined.Batch(len(sel), len(p.results)).Columns
	for from := 0; from < len(sel); from += most {
		part, err := p.run(batch, sel[from:min(from+most, len(sel))])
		if err == nil {
			err = (&function.Call{Session: p.scope.session}).Interrupted()
		}
		if err != nil {
			return part, err
		}
		for i, values := range part {
			if from == 0 {
				joined[i].Reset(values.Class)
			}
			joined[i].Append(values)
		}
	}
	return joined, nil
}

// Every step keeps a vector, so a program of very many runs on a few rows at a time.
const (
	maxProgramValues = 1 << 20
	minSliceRows     = 32
	maxSeparate      = 32
)

// Condensed returns the conditions as a list that is short enough to compile each on its own.
func Condensed(conditions []plan.Expr) []plan.Expr {
	if len(conditions) <= maxSeparate {
		return conditions
	}
	return append(conditions[:maxSeparate:maxSeparate], &plan.And{Args: conditions[maxSeparate:]})
}

func (p *Program) run(batch *vector.Batch, sel []int32) ([]*vector.Vector, error) {
	for i := range p.inputs {
		p.inputs[i].Vector = batch.Columns[i]
	}
	err := p.scope.run(batch.Rows, sel)
	for i, result := range p.results {
		p.out[i] = result.Vector
	}
	return p.out, err
}

// Constant computes an expression that reads no column.
func Constant(e plan.Expr, session *function.Session) (types.Value, error) {
	if constant, ok := e.(*plan.Const); ok {
		return constant.Value, nil
	}
	program, err := Compile(e, nil, session)
	if err != nil {
		return types.Null, err
	}
	result, err := program.Eval(&vector.Batch{Rows: 1})
	if err != nil {
		return types.Null, err
	}
	return result.Value(0), nil
}

// Filter tests conditions in order, each on the rows that passed those before.
type Filter struct {
	conditions []*Program
	kept, hits []int32
}

// CompileFilter prepares conditions for batches that hold the given columns.
func CompileFilter(conditions []plan.Expr, columns []plan.ColumnID, session *function.Session) (*Filter, error) {
	conditions = Condensed(conditions)
	f := &Filter{conditions: make([]*Program, len(conditions))}
	for i, condition := range conditions {
		var err error
		if f.conditions[i], err = Compile(condition, columns, session); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Select returns the rows that pass, valid until the next call.
func (f *Filter) Select(batch *vector.Batch) ([]int32, error) {
	var kept []int32 // nil while every row passes
	for _, condition := range f.conditions {
		truth, err := condition.EvalAll(batch, kept)
		if err != nil {
			return nil, err
		}
		f.hits = SelectTrue(f.hits, truth[0])
		switch {
		case len(f.hits) == 0:
			return nil, nil
		case len(f.hits) == truth[0].Len():
		case kept == nil:
			f.kept, f.hits = f.hits, f.kept
			kept = f.kept
		default:
			kept = Pick(kept, f.hits)
		}
	}
	if kept == nil {
		return vector.AllRows(batch.Rows), nil
	}
	return kept, nil
}

// SelectTrue lists, in dst's memory, the rows of a boolean vector that are true.
func SelectTrue(dst []int32, truth *vector.Vector) []int32 {
	dst = kernel.SelectNonZero(vector.Resize(dst, truth.Len()), truth.Words)
	if truth.Nulls != nil {
		dst = slices.DeleteFunc(dst, func(row int32) bool { return truth.Nulls[row] })
	}
	return dst
}

// Pick keeps, in place, the elements of rows at the given ascending positions.
func Pick(rows, positions []int32) []int32 {
	for i, at := range positions {
		rows[i] = rows[at]
	}
	return rows[:len(positions)]
}
