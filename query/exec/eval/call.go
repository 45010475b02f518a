package eval

import (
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
	if c.fn.SeesNulls {
		return c.invoke(rows, args, &c.out)
	}
	if c.fn.Total {
		if err := c.invoke(rows, args, &c.out); err != nil {
			return err
		}
		for _, arg := range args {
			c.out.CopyNulls(arg)
		}
		return nil
	}
	var hasNulls bool
	if c.rows, hasNulls = vector.SelectNotNull(c.rows, args); !hasNulls {
		return c.invoke(rows, args, &c.out)
	}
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
