package eval

import (
	"slices"

	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/hashtable"
	"pilaster/query/plan"
)

func boolWord(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// connective compiles AND, which an argument of 0 decides, or OR, which a 1 does.
// An argument that can fail sees only the rows that are still open.
func (s *scope) connective(args []plan.Expr, decisive int64) (*cell, error) {
	eager, lazy := make([]*cell, len(args)), make([]branch, len(args))
	for i, arg := range args {
		var err error
		if i > 0 && plan.CanFail(arg) {
			lazy[i], err = s.branch(arg)
		} else {
			eager[i], err = s.compile(arg)
		}
		if err != nil {
			return nil, err
		}
	}
	var out vector.Vector
	var sel []int32
	return s.step(func(rows int) (*vector.Vector, error) {
		open := out.Alloc(types.IntClass, rows)
		kernel.Fill(open, 1)
		for i := range args {
			if eager[i] != nil {
				decide(&out, eager[i].Vector, vector.AllRows(rows), decisive)
			} else if sel = kernel.SelectNonZero(vector.Resize(sel, rows), open); len(sel) > 0 {
				truth, err := lazy[i].eval(rows, sel)
				if err != nil {
					return nil, err
				}
				decide(&out, truth, sel, decisive)
			}
		}
		for i, unknown := range out.Nulls {
			out.Nulls[i] = unknown && open[i] != 0
		}
		if decisive == 1 {
			kernel.MulAdd(open, open, -1, 1)
		}
		return &out, nil
	}), nil
}

// decide closes the rows of open for which truth is decisive, and notes its NULLs.
func decide(open, truth *vector.Vector, rows []int32, decisive int64) {
	words := open.Words
	if truth.Nulls == nil && len(rows) == len(words) {
		for i, word := range truth.Words[:len(words)] {
			words[i] &= word ^ decisive
		}
		return
	}
	for i, row := range rows {
		if truth.IsNull(i) {
			open.AllocNulls()[row] = true
		} else {
			words[row] &= truth.Words[i] ^ decisive
		}
	}
}

func (s *scope) isNull(e *plan.IsNull) (*cell, error) {
	arg, err := s.compile(e.Arg)
	if err != nil {
		return nil, err
	}
	var out vector.Vector
	return s.step(func(rows int) (*vector.Vector, error) {
		words := out.Alloc(types.IntClass, rows)
		kernel.Fill(words, boolWord(e.Negated))
		for i, null := range arg.Nulls {
			words[i] ^= boolWord(null)
		}
		return &out, nil
	}), nil
}

func (s *scope) notDistinct(e *plan.NotDistinct) (*cell, error) {
	args, err := s.arguments(e.Equal.Args)
	if err != nil {
		return nil, err
	}
	equal := s.call(e.Equal, args)
	var out vector.Vector
	return s.step(func(rows int) (*vector.Vector, error) {
		words := out.Alloc(types.IntClass, rows)
		copy(words, equal.Words)
		for i, null := range equal.Nulls {
			if null {
				words[i] = boolWord(args[0].IsNull(i) && args[1].IsNull(i))
			}
		}
		return &out, nil
	}), nil
}

func (s *scope) in(e *plan.In) (*cell, error) {
	arg, err := s.compile(e.Arg)
	if err != nil {
		return nil, err
	}
	set, err := hashtable.New([]types.Type{e.Arg.Type()})
	if err != nil {
		return nil, err
	}
	var (
		finder  *hashtable.Finder
		hasNull bool
		out     vector.Vector
	)
	// The list is computed on first use, so that a guarded one raises nothing.
	load := func() error {
		items := vector.New(e.Arg.Type().Class())
		for _, item := range e.List {
			value, err := Constant(item, s.session)
			if err != nil {
				return err
			}
			items.AppendValue(value)
		}
		hasNull = slices.Contains(items.Nulls, true)
		if _, _, err := set.Assign([]*vector.Vector{items}, items.Len()); err != nil {
			return err
		}
		set.Seal()
		finder = set.NewFinder()
		return nil
	}
	return s.step(func(rows int) (*vector.Vector, error) {
		if finder == nil {
			if err := load(); err != nil {
				return nil, err
			}
		}
		found, err := finder.Find([]*vector.Vector{arg.Vector}, rows)
		words := out.Alloc(types.IntClass, rows)
		for i, group := range found {
			words[i] = int64(group>>31) + 1
		}
		if hasNull {
			nulls := out.AllocNulls()
			for i, word := range words {
				nulls[i] = word == 0
			}
		}
		if len(e.List) > 0 {
			out.CopyNulls(arg.Vector)
		}
		return &out, err
	}), nil
}
