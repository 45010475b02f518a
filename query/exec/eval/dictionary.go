package eval

import (
	"slices"

	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// SoleColumn returns the column that e is a function of, if there is exactly one.
func SoleColumn(e plan.Expr) (sole plan.Column, ok bool) {
	other := plan.Contains(e, func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.Call:
			return e.Fn.Volatility == function.Volatile
		case *plan.Ref:
			if !ok {
				sole, ok = e.Column, true
			}
			return e.Column.ID != sole.ID
		default:
			return false
		}
	})
	return sole, ok && !other
}

// Tabulator computes a function of one column once for each entry of a dictionary.
type Tabulator struct {
	program *Program
	input   [1]*vector.Vector
	// barred is set if hidden rows may have entries too, and the time that it takes on one could give that away.
	barred bool
}

// NewTabulator prepares e, which reads only the column.
func NewTabulator(e plan.Expr, column plan.Column, session *function.Session) (*Tabulator, error) {
	program, err := compile(nil, []plan.Expr{e}, []plan.ColumnID{column.ID}, session, true)
	return &Tabulator{program: program, barred: session != nil && session.Guarded && tree.Risky(e)}, err
}

func (t *Tabulator) eval(input *vector.Vector) (*vector.Vector, error) {
	t.input[0] = input
	return t.program.Eval(&vector.Batch{Rows: input.Len(), Columns: t.input[:]})
}

// Tabulate returns a new vector with the result for each entry and, last, for NULL.
// It returns nil if one of them fails, since no row need hold that entry.
func (t *Tabulator) Tabulate(dict *vector.Vector) *vector.Vector {
	if t.barred {
		return nil
	}
	var entries vector.Vector
	entries.GatherOrNull(dict, append(vector.Sequence(dict.Len()), -1))
	results, err := t.eval(&entries)
	if err != nil {
		return nil
	}
	if results = results.Clone(); results.Layout == vector.Plain && results.Class != types.FloatClass && !results.AllNull() {
		value := results.Words[max(slices.Index(results.Nulls, false), 0)]
		for i, null := range results.Nulls {
			if null {
				results.Words[i] = value
			}
		}
		results.SetBounds(kernel.MinMax(results.Words))
	}
	return results
}

// byDictionary compiles a function of one column. Where that arrives as Codes, or
// spans few integers, the result is looked up, and a string result is Codes in turn.
func (s *scope) byDictionary(e plan.Expr, column plan.Column) (*cell, error) {
	input, err := s.column(column)
	if err != nil {
		return nil, err
	}
	tabulator, err := NewTabulator(e, column, s.session)
	if err != nil {
		return nil, err
	}
	*s.total += *tabulator.program.scope.total
	var (
		use      vector.DictUse
		integers span
		tried    bool
		strict   bool // only NULL gives NULL
		table    *vector.Vector
		entries  []int32
		out      vector.Vector
	)
	return s.step(func(rows int) (*vector.Vector, error) {
		codes := input.Vector
		if codes.Class == types.IntClass {
			codes = integers.code(codes)
		}
		worthwhile, changed := use.Note(codes)
		if changed {
			tried, table = false, nil
		}
		if worthwhile && !tried {
			tried, table = true, tabulator.Tabulate(codes.Dict)
			if table != nil {
				table = table.IntoCodes()
				strict = slices.Index(table.Nulls, true) == table.Len()-1
			}
		}
		if !worthwhile || table == nil {
			return tabulator.eval(input.Vector)
		}
		entries = vector.Resize(entries, rows)
		for i, code := range codes.Words {
			entries[i] = int32(code)
		}
		last := table.Len() - 1
		for i, null := range input.Nulls {
			if null {
				entries[i] = int32(last)
			}
		}
		if input.Nulls == nil && strict {
			dense := *table
			dense.Nulls = nil
			out.Gather(&dense, entries)
		} else {
			out.Gather(table, entries)
		}
		return &out, nil
	}), nil
}
