// Package aggregate registers the built-in aggregate functions.
package aggregate

import (
	"unsafe"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

type constructor = func(*function.Call) (function.Accumulator, error)

func register(name string, result types.OID, create constructor, args ...types.OID) {
	function.Register(&function.Function{Name: name, Args: args, Result: result, Aggregate: create})
}

// presence knows which groups have had a value. The others' results are NULL.
type presence struct {
	seen []bool
	// The groups before this one all have. Once that is every group, rows need not be looked at.
	prefix int
}

func (p *presence) resize(n int) { p.seen = vector.Extend(p.seen, n) }

func (p *presence) note(groups []int32) {
	if p.prefix == len(p.seen) {
		return
	}
	seen := p.seen
	for _, group := range groups {
		seen[group] = true
	}
	for p.prefix < len(seen) && seen[p.prefix] {
		p.prefix++
	}
}

// markNulls makes NULL the rows of out, which are groups from on, that have had no value.
func (p *presence) markNulls(from int, out *vector.Vector) {
	for group := max(from, p.prefix); group < from+out.Len(); group++ {
		if !p.seen[group] {
			out.AllocNulls()[group-from] = true
		}
	}
}

// state is one group's part of a fold. Its zero value stands for no rows.
type state[S any] interface {
	*S
	// add and merge return the bytes that the state has gained beyond its own size.
	add(call *function.Call, args []*vector.Vector, row int) (grown int, err error)
	merge(other *S) (grown int, err error)
}

// fold is an accumulator that takes one row at a time, for the aggregates whose work on a
// row outweighs a call.
type fold[S any, P state[S]] struct {
	call   *function.Call
	states []S
	finish func(*S, *vector.Vector) error
	usual  usualRows[S] // or nil
	grown  int64
}

// usualRows adds rows from the given one on, in a loop of its own, and returns the first that needs more care.
type usualRows[S any] func(states []S, groups []int32, args []*vector.Vector, row int) int

func folding[S any, P state[S]](finish func(*S, *vector.Vector) error) constructor {
	return foldingFast[S, P](nil, finish)
}

func foldingFast[S any, P state[S]](usual usualRows[S], finish func(*S, *vector.Vector) error) constructor {
	return func(call *function.Call) (function.Accumulator, error) {
		return &fold[S, P]{call: call, finish: finish, usual: usual}, nil
	}
}

func (f *fold[S, P]) Resize(n int) { f.states = vector.Extend(f.states, n) }

func (f *fold[S, P]) Size() int64 { return sizeOf(f.states) + f.grown }

func sizeOf[T any](s []T) int64 {
	var element T
	return int64(cap(s)) * int64(unsafe.Sizeof(element))
}

func (f *fold[S, P]) Update(groups []int32, args []*vector.Vector) error {
	for row := 0; row < len(groups); row++ {
		if f.usual != nil {
			if row = f.usual(f.states, groups, args, row); row == len(groups) {
				break
			}
		}
		grown, err := P(&f.states[groups[row]]).add(f.call, args, row)
		if err != nil {
			return err
		}
		f.grown += int64(grown)
	}
	return nil
}

func (f *fold[S, P]) Merge(other function.Accumulator, from, to []int32) error {
	source := other.(*fold[S, P])
	for i, group := range from {
		grown, err := P(&f.states[to[i]]).merge(&source.states[group])
		if err != nil {
			return err
		}
		f.grown += int64(grown)
	}
	return nil
}

func (f *fold[S, P]) Result(from, to int, out *vector.Vector) error {
	for group := from; group < to; group++ {
		if err := f.finish(&f.states[group], out); err != nil {
			return err
		}
	}
	return nil
}
