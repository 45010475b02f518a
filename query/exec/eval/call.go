package eval

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// NewCall describes a call of an aggregate or window function to that function.
func NewCall(args []plan.Expr, result types.Type, session *function.Session) *function.Call {
	return &function.Call{Session: session, Result: result, Args: plan.Types(args)}
}

// NewScalarCall describes e to its function.
func NewScalarCall(e *plan.Call, session *function.Session) *function.Call {
	call := NewCall(e.Args, e.T, session)
	for i, arg := range call.Args {
		if arg.IsCollatable() {
			call.Args[i].Collation = e.Collation
		}
	}
	return call
}

// caller applies a scalar function, and keeps NULLs away from one that is strict.
type caller struct {
	fn            *function.Function
	call          *function.Call
	args          []*vector.Vector
	flat, present vector.Scratch
	rows, spread  []int32
	out, packed   vector.Vector
	absent        vector.Vector // is NULL where an argument is
}

func (s *scope) call(e *plan.Call, args []*cell) *cell {
	key := callSignature(e, args)
	if found := s.known[key]; found != nil && e.Fn.Volatility != function.Volatile {
		return found
	}
	c := &caller{fn: e.Fn, call: NewScalarCall(e, s.session), args: make([]*vector.Vector, len(args))}
	s.known[key] = s.step(func(rows int) (*vector.Vector, error) {
		for i, arg := range args {
			c.args[i] = arg.Vector
		}
		return &c.out, c.apply(rows)
	})
	return s.known[key]
}

func (c *caller) apply(rows int) error {
	args := c.flat.Flat(c.args)
	if c.fn.SeesNulls || len(args) == 0 {
		return c.invoke(rows, args, &c.out)
	}
	c.absent.Reset(types.IntClass)
	c.absent.Words = args[0].Words // for their length
	for _, arg := range args {
		c.absent.CopyNulls(arg)
	}
	if !c.fn.Total && c.absent.Nulls != nil {
		c.rows = vector.SelectFlags(c.rows, c.absent.Nulls, true)
		if len(c.rows) > rows/4 || c.fn.Volatility == function.Volatile {
			return c.applyToPresent(rows, args)
		}
		args = c.patched(args)
	}
	err := c.invoke(rows, args, &c.out)
	if err == nil {
		c.out.CopyNulls(&c.absent)
	}
	return err
}

// patched returns the arguments with those of some whole row in place of the few that have
// a NULL, which costs less than leaving those out.
func (c *caller) patched(args []*vector.Vector) []*vector.Vector {
	whole := slices.Index(c.absent.Nulls, false)
	patched := c.present.Batch(0, len(args)).Columns
	for i, arg := range args {
		if arg.Const {
			patched[i] = arg
			continue
		}
		words := patched[i].AllocLike(arg, arg.Len())
		copy(words, arg.Words)
		for _, row := range c.rows {
			words[row] = words[whole]
		}
	}
	return patched
}

func (c *caller) applyToPresent(rows int, args []*vector.Vector) error {
	c.rows = vector.SelectFlags(c.rows, c.absent.Nulls, false)
	if len(c.rows) == 0 {
		c.out.Repeat(c.call.Result.Class(), types.Null, rows)
		return nil
	}
	if err := c.invoke(len(c.rows), c.present.Gather(args, c.rows).Columns, &c.packed); err != nil {
		return err
	}
	c.spread = vector.Resize(c.spread, rows)
	for i := range c.spread {
		c.spread[i] = -1
	}
	for i, row := range c.rows {
		c.spread[row] = int32(i)
	}
	c.out.GatherOrNull(&c.packed, c.spread)
	return nil
}

func (c *caller) invoke(rows int, args []*vector.Vector, out *vector.Vector) error {
	c.call.Rows = rows
	out.Reset(c.call.Result.Class())
	err := c.fn.Scalar(c.call, args, out)
	out.Const = false
	return err
}
