package exec

import (
	"math"

	"pilaster/internal/memory"
	"pilaster/internal/sqlerr"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/plan"
)

// collected is the rows that one worker has kept.
type collected struct {
	*buffer.Buffer
	sieve    sieve // or nil
	reserved int64
}

func (c *collected) add(batch *vector.Batch, sel []int32, held *reservation) error {
	c.Append(batch.Columns, batch.Rows, sel)
	return held.track(&c.reserved, c.Size())
}

// sieve picks, for one worker, the rows that are worth keeping.
type sieve interface {
	pass(*vector.Batch) ([]int32, error)
	size() int64
}

// collect runs n, and returns the expressions over all its rows, frozen.
func (r *run) collect(n plan.Node, exprs []plan.Expr, filters []keyFilter, held *reservation) (*buffer.Buffer, error) {
	return r.collectSifted(n, exprs, request{filters: filters}, nil, held)
}

// collectSifted is collect for the rows that pass each worker's sieve, if there are sieves.
func (r *run) collectSifted(n plan.Node, exprs []plan.Expr, from request, newSieve func() (sieve, error), held *reservation) (*buffer.Buffer, error) {
	workers := newLocal(r, func() (c *collected, err error) {
		if c = (&collected{Buffer: buffer.New(plan.Types(exprs))}); newSieve != nil {
			c.sieve, err = newSieve()
		}
		return c, err
	})
	err := r.produceValues(n, exprs, from, workers.consumer(func(c *collected, _ int, batch *vector.Batch) error {
		if c.sieve == nil {
			c.Reserve(batch.Rows)
			return c.add(batch, nil, held)
		}
		sel, err := c.sieve.pass(batch)
		if err != nil {
			return err
		}
		c.Append(batch.Columns, batch.Rows, sel)
		return held.track(&c.reserved, c.Size()+c.sieve.size())
	}))
	if err != nil {
		return nil, err
	}
	parts := workers.used()
	if len(parts) == 0 {
		return buffer.New(plan.Types(exprs)), nil
	}
	return r.concatenate(parts)
}

// concatenate appends the other parts to the first, and returns it frozen.
func (r *run) concatenate(parts []*collected) (*buffer.Buffer, error) {
	whole, rows := parts[0], 0
	for _, part := range parts {
		rows += part.Rows
	}
	if rows > math.MaxInt32 {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "an operator cannot hold more than %d rows", math.MaxInt32)
	}
	finish := func(_, c int) error {
		column := buffer.Buffer{Batch: vector.Batch{Rows: whole.Rows, Columns: whole.Columns[c : c+1]}}
		column.Reserve(rows - whole.Rows)
		for _, part := range parts[1:] {
			column.Append(part.Columns[c:c+1], part.Rows, nil)
			memory.Recycle(part.Columns[c].Words)
			part.Columns[c] = nil
		}
		column.Freeze()
		return nil
	}
	if err := r.parallelIf(rows > 4*vector.BatchRows, len(whole.Columns), finish); err != nil {
		return nil, err
	}
	whole.Rows = rows
	return whole.Buffer, nil
}

// parallelIf is parallel for work that may be too small to wake a worker for.
func (r *run) parallelIf(large bool, n int, task func(worker, index int) error) error {
	if large {
		return r.parallel(n, task)
	}
	for index := range n {
		if err := r.check(); err != nil {
			return err
		}
		if err := task(0, index); err != nil {
			return err
		}
	}
	return nil
}
