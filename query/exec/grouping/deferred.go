package grouping

import (
	"slices"

	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/order"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// deferred is the accumulator of a call with ORDER BY. It keeps each group's
// rows, and runs the function only once it has them all.
type deferred struct {
	spec *Spec
	call plan.AggregateCall

	rows *buffer.Buffer
	// A group's rows form a chain from its last one back. Both hold 1 + a row, or 0.
	last, previous []int32
}

// Order returns the order in which a call's function must get its rows, in a new list.
func Order(call plan.AggregateCall) []plan.SortKey {
	keys := slices.Clone(call.OrderBy)
	// Postgres finds distinct values by sorting, and the order shows where it matters.
	if len(keys) == 0 && call.Distinct && call.Fn.OrderSensitive {
		for _, arg := range call.Args {
			keys = append(keys, plan.SortKey{Expr: arg})
		}
	}
	return keys
}

func newDeferred(spec *Spec, call plan.AggregateCall) *deferred {
	return &deferred{spec: spec, call: call, rows: buffer.New(plan.Types(Inputs(call)))}
}

func (d *deferred) Resize(n int) { d.last = vector.Extend(d.last, n) }

// Size counts the sort to come.
func (d *deferred) Size() int64 {
	return 2*d.rows.Size() + int64(4*(cap(d.last)+cap(d.previous))+order.BytesPerRow*d.rows.Rows)
}

func (d *deferred) Update(groups []int32, inputs []*vector.Vector) error {
	first := d.rows.Rows
	d.rows.Append(inputs, len(groups), vector.AllRows(len(groups)))
	d.previous = vector.Extend(d.previous, d.rows.Rows)
	for i, group := range groups {
		d.previous[first+i], d.last[group] = d.last[group], int32(first+i+1)
	}
	return nil
}

// members appends a group's rows in order of arrival.
func (d *deferred) members(rows []int32, group int) []int32 {
	start := len(rows)
	for row := d.last[group]; row != 0; row = d.previous[row-1] {
		rows = append(rows, row-1)
	}
	slices.Reverse(rows[start:])
	return rows
}

// feed passes rows of the columns, and their groups, to update in batches.
func (d *deferred) feed(columns []*vector.Vector, rows, groups []int32, update func([]int32, []*vector.Vector) error) error {
	var scratch vector.Scratch
	for from := 0; from < len(rows); from += vector.BatchRows {
		to := min(from+vector.BatchRows, len(rows))
		if err := d.spec.Check(); err != nil {
			return err
		}
		if err := update(groups[from:to], scratch.Gather(columns, rows[from:to]).Columns); err != nil {
			return err
		}
	}
	return nil
}

func (d *deferred) Merge(other function.Accumulator, from, to []int32) error {
	source := other.(*deferred)
	var rows, groups []int32
	for i, group := range from {
		for rows = source.members(rows, int(group)); len(groups) < len(rows); {
			groups = append(groups, to[i])
		}
	}
	return d.feed(source.rows.Columns, rows, groups, d.Update)
}

func (d *deferred) Result(from, to int, out *vector.Vector) error {
	var rows, groups []int32
	for group := from; group < to; group++ {
		for rows = d.members(rows, group); len(groups) < len(rows); {
			groups = append(groups, int32(group-from))
		}
	}
	sorter, err := order.New(d.call.OrderBy, d.spec.Check)
	if err != nil {
		return err
	}
	keys := new(vector.Scratch).Gather(d.rows.Columns[len(d.call.Args):], rows)
	sorted, err := sorter.Sort(keys.Columns, keys.Rows)
	if err != nil {
		return err
	}
	rows, groups = permuted(rows, sorted), permuted(groups, sorted)
	inner, err := d.call.Fn.Aggregate(eval.NewCall(d.call.Args, d.call.Column.Type, d.spec.Session))
	if err != nil {
		return err
	}
	inner.Resize(to - from)
	if err := d.feed(d.rows.Columns[:len(d.call.Args)], rows, groups, inner.Update); err != nil {
		return err
	}
	return inner.Result(0, to-from, out)
}

func permuted(values, positions []int32) []int32 {
	result := make([]int32, len(positions))
	for i, at := range positions {
		result[i] = values[at]
	}
	return result
}
