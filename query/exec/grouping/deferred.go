package grouping

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/hashtable"
	"pilaster/query/exec/order"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// deferred is the accumulator of a call with DISTINCT or ORDER BY. It keeps each group's
// rows, and runs the function only once it has them all.
type deferred struct {
	spec *Spec
	call plan.AggregateCall
	keys []plan.SortKey // the last inputs or, failing those, the arguments

	rows *buffer.Buffer
	// A group's rows form a chain from its last one back. Both hold 1 + a row, or 0.
	last, previous []int32
	seen           *hashtable.Table // for DISTINCT, each group with each value
	group          vector.Vector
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

func newDeferred(spec *Spec, call plan.AggregateCall) (*deferred, error) {
	d := &deferred{spec: spec, call: call, keys: Order(call), rows: buffer.New(plan.Types(Inputs(call)))}
	if !call.Distinct {
		return d, nil
	}
	var err error
	d.seen, err = hashtable.New(append(plan.Types(call.Args), types.Int4))
	return d, err
}

func (d *deferred) Resize(n int) { d.last = vector.Extend(d.last, n) }

func (d *deferred) Size() int64 {
	size := d.rows.Size() + int64(4*(cap(d.last)+cap(d.previous)))
	if len(d.keys) > 0 { // for the sort to come
		size += d.rows.Size() + int64(order.BytesPerRow*d.rows.Rows)
	}
	if d.seen != nil {
		size += d.seen.Size()
	}
	return size
}

func (d *deferred) Update(groups []int32, inputs []*vector.Vector) error {
	rows := vector.AllRows(len(groups))
	if d.seen != nil {
		words := d.group.Alloc(types.IntClass, len(groups))
		for i, group := range groups {
			words[i] = int64(group)
		}
		var err error
		if _, rows, err = d.seen.Assign(append(slices.Clip(inputs[:len(d.call.Args)]), &d.group), len(groups)); len(rows) == 0 {
			return err
		}
	}
	first := d.rows.Rows
	d.rows.Append(inputs, len(groups), rows)
	d.previous = vector.Extend(d.previous, d.rows.Rows)
	for i, row := range rows {
		last := &d.last[groups[row]]
		d.previous[first+i], *last = *last, int32(first+i+1)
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
	if len(d.keys) > 0 {
		sorter, err := order.New(d.keys, d.spec.Check)
		if err != nil {
			return err
		}
		keys := new(vector.Scratch).Gather(d.rows.Columns[len(d.rows.Columns)-len(d.keys):], rows)
		sorted, err := sorter.Sort(keys.Columns, keys.Rows)
		if err != nil {
			return err
		}
		rows, groups = permuted(rows, sorted), permuted(groups, sorted)
	}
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
