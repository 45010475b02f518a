// Package grouping keeps the groups of an aggregation: one set for each worker, merged
// at the end.
package grouping

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/hashtable"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// Spec describes an aggregation. Its columns are the keys, the carried values and the
// calls, in that order. The caller applies each call's Filter and Distinct.
type Spec struct {
	Keys, Carried []types.Type
	Calls         []plan.AggregateCall
	Session       *function.Session
	Check         func() error // called now and then, and may stop the work
}

// Inputs returns what a call needs of each row: its arguments, then its sort keys.
func Inputs(call plan.AggregateCall) []plan.Expr {
	inputs := slices.Clip(call.Args)
	for _, key := range call.OrderBy {
		inputs = append(inputs, key.Expr)
	}
	return inputs
}

// Groups is some groups and their accumulators.
type Groups struct {
	spec  *Spec
	table *hashtable.Table
	// values holds each group's keys and carried values. The keys that the table keeps are nil here.
	values       []*buffer.Buffer
	accumulators []function.Accumulator
	moved        []int32 // in order, the groups that a merge took elsewhere
	feeder       Feeder
}

// New returns no groups or, without keys, the only one.
func New(spec *Spec) (*Groups, error) {
	table, err := hashtable.New(spec.Keys)
	if err != nil {
		return nil, err
	}
	g := &Groups{spec: spec, table: table}
	for i, t := range slices.Concat(spec.Keys, spec.Carried) {
		if i < len(spec.Keys) && table.Keeps(i) {
			g.values = append(g.values, nil)
		} else {
			g.values = append(g.values, buffer.New([]types.Type{t}))
		}
	}
	for _, call := range spec.Calls {
		accumulator, err := newAccumulator(spec, call)
		if err != nil {
			return nil, err
		}
		g.accumulators = append(g.accumulators, accumulator)
	}
	if len(g.values) == 0 {
		_, err = g.Assign(nil, 1)
	}
	return g, err
}

func newAccumulator(spec *Spec, call plan.AggregateCall) (function.Accumulator, error) {
	described := eval.NewCall(call.Args, call.Column.Type, spec.Session)
	if call.Fn.Unsorted != nil && len(call.OrderBy) == 1 {
		if accumulator := call.Fn.Unsorted(described, call.OrderBy[0].Descending); accumulator != nil {
			return accumulator, nil
		}
	}
	if len(call.OrderBy) > 0 {
		return newDeferred(spec, call), nil
	}
	return call.Fn.Aggregate(described)
}

// Len returns the number of groups.
func (g *Groups) Len() int { return g.table.Len() }

// Size returns the bytes held.
func (g *Groups) Size() int64 {
	size := g.table.Size()
	for _, values := range g.values {
		if values != nil {
			size += values.Size()
		}
	}
	for _, accumulator := range g.accumulators {
		size += accumulator.Size()
	}
	return size
}

// Recycle gives up the memory of groups that will not be read again.
func (g *Groups) Recycle() {
	g.table.Recycle()
	for _, values := range g.values {
		if values != nil {
			values.Recycle()
		}
	}
	for _, accumulator := range g.accumulators {
		if recycler, ok := accumulator.(interface{ Recycle() }); ok {
			recycler.Recycle()
		}
	}
}

// WouldFall reports whether the keys would end a long run of ascending ones.
func (g *Groups) WouldFall(keys []*vector.Vector) bool { return g.table.WouldFall(keys) }

var onlyGroup [vector.BatchRows]int32

// Assign returns the group of each row of keys and carried values, valid until the next call.
func (g *Groups) Assign(columns []*vector.Vector, rows int) ([]int32, error) {
	if len(g.spec.Keys) == 0 && g.Len() > 0 {
		return onlyGroup[:rows], nil
	}
	groups, fresh, err := g.table.Assign(columns[:len(g.spec.Keys)], rows)
	if len(fresh) == 0 {
		return groups, err
	}
	for i, values := range g.values {
		if values != nil {
			values.Reserve(len(fresh))
			values.Append(columns[i:i+1], rows, fresh)
		}
	}
	for _, accumulator := range g.accumulators {
		accumulator.Resize(g.Len())
	}
	return groups, nil
}

// Update adds rows of a call's Inputs to their groups.
func (g *Groups) Update(call int, groups []int32, inputs []*vector.Vector) error {
	c := &g.spec.Calls[call]
	return g.feeder.Update(g.accumulators[call], c.Fn, len(c.Args), groups, inputs)
}

// Feeder gives accumulators their rows in the form that they need.
type Feeder struct {
	flat, present vector.Scratch
	rows          []int32
}

// Update adds rows to their groups. The first so many inputs are the arguments of fn.
func (f *Feeder) Update(to function.Accumulator, fn *function.Function, args int, groups []int32, inputs []*vector.Vector) error {
	inputs = f.flat.Flat(inputs)
	if fn.SeesNulls {
		return to.Update(groups, inputs)
	}
	var hasNulls bool
	if f.rows, hasNulls = vector.SelectNotNull(f.rows, inputs[:args]); !hasNulls {
		return to.Update(groups, inputs)
	}
	if len(f.rows) == 0 {
		return nil
	}
	inputs = f.present.Gather(inputs, f.rows).Columns
	for _, arg := range inputs[:args] {
		arg.DropNulls()
	}
	for i, row := range f.rows {
		f.rows[i] = groups[row]
	}
	return to.Update(f.rows, inputs)
}

// columns returns the keys and the carried values of the groups that there are now.
func (g *Groups) columns() []*vector.Vector {
	columns := make([]*vector.Vector, len(g.values))
	for i, values := range g.values {
		if values == nil {
			columns[i] = g.table.Column(i)
		} else {
			columns[i] = values.Columns[0]
		}
	}
	return columns
}

// Range is a batch of groups.
type Range struct {
	groups   *Groups
	columns  []*vector.Vector
	from, to int
}

// Ranges splits the groups into batches.
func (g *Groups) Ranges() (ranges []Range) {
	columns := g.columns()
	for from := 0; from < g.Len() && len(g.moved) < g.Len(); from += vector.BatchRows {
		ranges = append(ranges, Range{g, columns, from, min(from+vector.BatchRows, g.Len())})
	}
	return ranges
}

// Reader computes results. Several may work at once, one to a goroutine.
type Reader struct {
	views   []vector.Vector
	results vector.Scratch
	kept    vector.Scratch
	rows    []int32
}

// Read returns the columns at the given positions, valid until the next call.
// The batch may be empty.
func (r *Reader) Read(at Range, positions []int) (*vector.Batch, error) {
	g := at.groups
	batch := r.results.Batch(at.to-at.from, len(positions))
	r.views = vector.Resize(r.views, len(positions))
	for i, position := range positions {
		if position < len(g.values) {
			r.views[i].View(at.columns[position], at.from, at.to)
			batch.Columns[i] = &r.views[i]
			continue
		}
		call := position - len(g.values)
		batch.Columns[i].Reset(g.spec.Calls[call].Column.Type.Class())
		if err := g.accumulators[call].Result(at.from, at.to, batch.Columns[i]); err != nil {
			return nil, err
		}
	}
	first, _ := slices.BinarySearch(g.moved, int32(at.from))
	moved := g.moved[first:]
	if len(moved) == 0 || int(moved[0]) >= at.to {
		return batch, nil
	}
	r.rows = r.rows[:0]
	for group := at.from; group < at.to; group++ {
		if len(moved) > 0 && int(moved[0]) == group {
			moved = moved[1:]
		} else {
			r.rows = append(r.rows, int32(group-at.from))
		}
	}
	return r.kept.Gather(batch.Columns, r.rows), nil
}
