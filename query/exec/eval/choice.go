package eval

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/plan"
)

// choice assembles a result whose rows come from different branches.
type choice struct {
	parts, out vector.Vector
	origin     []int32 // for each row, its place in parts
	open       []int32 // the rows that have no value yet
}

func (c *choice) start(class types.Class, rows int) {
	c.parts.Reset(class)
	c.origin = vector.Resize(c.origin, rows)
	c.open = append(c.open[:0], vector.AllRows(rows)...)
}

// set gives the listed rows their values, replacing any that they had.
func (c *choice) set(rows []int32, values *vector.Vector) {
	base := int32(c.parts.Len())
	for i, row := range rows {
		c.origin[row] = base + int32(i)
	}
	c.parts.Append(values)
}

func (c *choice) finish() *vector.Vector {
	c.out.Gather(&c.parts, c.origin)
	return &c.out
}

// take moves the open rows for which truth holds to taken.
func (c *choice) take(taken []int32, truth *vector.Vector) []int32 {
	open := c.open
	taken = vector.Resize(taken, len(open))
	yes, no := 0, 0
	for i, row := range open {
		hit := int(truth.Words[i] & 1)
		if truth.Nulls != nil && truth.Nulls[i] {
			hit = 0
		}
		taken[yes], open[no] = row, row
		yes, no = yes+hit, no+1-hit
	}
	c.open = open[:no]
	return taken[:yes]
}

func (s *scope) branches(exprs []plan.Expr) ([]branch, error) {
	branches := make([]branch, len(exprs))
	for i, e := range exprs {
		var err error
		if branches[i], err = s.branch(e); err != nil {
			return nil, err
		}
	}
	return branches, nil
}

func (s *scope) caseWhen(e *plan.Case) (*cell, error) {
	if numbered, labels, ok := numberLabels(e); ok {
		return s.labelled(numbered, labels)
	}
	if blends(e) {
		return s.blend(e)
	}
	branches, err := s.branches(plan.Operands(e))
	if err != nil {
		return nil, err
	}
	var c choice
	var taken []int32
	return s.step(func(rows int) (*vector.Vector, error) {
		c.start(e.T.Class(), rows)
		for rest := branches; len(c.open) > 0; rest = rest[1:] {
			if len(rest) == 1 {
				taken, c.open = c.open, taken[:0]
			} else {
				truth, err := rest[0].eval(rows, c.open)
				if err != nil {
					return nil, err
				}
				taken, rest = c.take(taken, truth), rest[1:]
			}
			if len(taken) == 0 {
				continue
			}
			values, err := rest[0].eval(rows, taken)
			if err != nil || len(taken) == rows {
				return values, err
			}
			c.set(taken, values)
		}
		return c.finish(), nil
	}), nil
}

// numberLabels rewrites a CASE that picks among constant strings to one that picks their
// numbers, so that its result can be Codes.
func numberLabels(e *plan.Case) (numbered *plan.Case, labels *vector.Vector, ok bool) {
	if e.T.Class() != types.BytesClass {
		return nil, nil, false
	}
	labels, ok = vector.New(types.BytesClass), true
	number := func(result plan.Expr) plan.Expr {
		constant, isConstant := Unlabelled(result).(*plan.Const)
		if ok = ok && isConstant; !ok {
			return nil
		}
		if constant.Value.Null {
			return &plan.Const{T: types.Int4, Value: types.Null}
		}
		labels.AppendBytes(constant.Value.Bytes)
		return &plan.Const{T: types.Int4, Value: types.Value{Word: int64(labels.Len() - 1)}}
	}
	numbered = &plan.Case{Whens: slices.Clone(e.Whens), Else: number(e.Else), T: types.Int4}
	for i, when := range e.Whens {
		numbered.Whens[i].Then = number(when.Then)
	}
	return numbered, labels, ok && labels.Len() > 0
}

func (s *scope) labelled(numbered *plan.Case, labels *vector.Vector) (*cell, error) {
	codes, err := s.caseWhen(numbered)
	if err != nil {
		return nil, err
	}
	var out vector.Vector
	return s.step(func(rows int) (*vector.Vector, error) {
		out.View(codes.Vector, 0, rows)
		out.Class, out.Layout, out.Dict, out.Bounded = types.BytesClass, vector.Codes, labels, false
		return &out, nil
	}), nil
}

func (s *scope) coalesce(e *plan.Coalesce) (*cell, error) {
	branches, err := s.branches(e.Args)
	if err != nil {
		return nil, err
	}
	var c choice
	return s.step(func(rows int) (*vector.Vector, error) {
		c.start(e.T.Class(), rows)
		for _, arg := range branches {
			values, err := arg.eval(rows, c.open)
			if err != nil || len(c.open) == rows && !slices.Contains(values.Nulls, true) {
				return values, err
			}
			c.set(c.open, values)
			open := c.open[:0]
			for i, null := range values.Nulls {
				if null {
					open = append(open, c.open[i])
				}
			}
			if c.open = open; len(open) == 0 {
				break
			}
		}
		out := c.finish()
		if len(c.open) == 0 {
			out.DropNulls()
		}
		return out, nil
	}), nil
}
