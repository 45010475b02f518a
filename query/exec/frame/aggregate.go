package frame

import (
	"slices"

	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// Aggregation computes an aggregate over each row's frame.
//
// Every value that it needs is a group of one accumulator: each run of rows that frames take
// or leave whole, and the merges of those. Frames only move forward, so each is a suffix of
// the runs before some pivot and a prefix of those after, and costs a few merges however
// long it is.
type Aggregation struct {
	Accumulator function.Accumulator
	// Carry, if set, has one group: the rows that precede those at hand, and that every frame has.
	Carry function.Accumulator
	// Update adds rows from..to-1 to the given groups.
	Update func(groups []int32, from, to int) error
	// Check is told of the bytes held, and may stop the work.
	Check func(size int64) error

	groups   int32
	from, to []int32 // merges not yet made
	err      error
}

const noGroup = -1

// Run sets out to the result for each row.
func (a *Aggregation) Run(f *Frame, rows *function.WindowRows, out *vector.Vector) error {
	if f.IsWhole() {
		return a.results(a.addRuns(rows.Partitions), out)
	}
	parts, err := rows.Frames()
	if err != nil {
		return err
	}
	runs := rows.Peers
	if f.Unit == plan.RowsFrame || f.Exclude != plan.ExcludeNothing {
		runs = vector.Sequence(rows.Len() + 1)
	}
	runOf := append(a.addRuns(runs), a.groups)
	results, sliders := make([]int32, rows.Len()), make([]slider, len(parts))
	pieces, last := make([]int32, 0, 2*len(parts)), []int32{noGroup}
	for row := range results {
		pieces = pieces[:0]
		for i, part := range parts {
			if part.From[row] < part.To[row] {
				grows := i == 0 && f.Start.Kind == plan.UnboundedPreceding
				pieces = sliders[i].cover(a, pieces, runOf[part.From[row]], runOf[part.To[row]], grows)
			}
		}
		if slices.Equal(pieces, last) {
			results[row] = results[row-1]
		} else {
			results[row], last = a.merged(pieces...), append(last[:0], pieces...)
		}
	}
	return a.results(results, out)
}

// addRuns makes a group of each run, and returns the group of each row.
func (a *Aggregation) addRuns(runs []int32) []int32 {
	groups := make([]int32, runs[len(runs)-1], runs[len(runs)-1]+1)
	for i, to := range runs[1:] {
		for row := runs[i]; row < to; row++ {
			groups[row] = int32(i)
		}
	}
	a.groups = int32(len(runs) - 1)
	if a.Accumulator.Resize(int(a.groups)); a.Carry != nil {
		a.err = a.Accumulator.Merge(a.Carry, []int32{0}, []int32{0})
	}
	for from := 0; from < len(groups) && a.err == nil; from += vector.BatchRows {
		to := min(from+vector.BatchRows, len(groups))
		if a.err = a.Update(groups[from:to], from, to); a.err == nil {
			a.err = a.Check(a.Accumulator.Size())
		}
	}
	return groups
}

// merged returns a group that holds the given ones, in order.
func (a *Aggregation) merged(groups ...int32) int32 {
	if len(groups) == 1 {
		return groups[0]
	}
	for _, group := range groups {
		a.from, a.to = append(a.from, group), append(a.to, a.groups)
	}
	if a.groups++; len(a.from) >= vector.BatchRows {
		a.flush()
	}
	return a.groups - 1
}

func (a *Aggregation) flush() {
	if a.err == nil {
		a.Accumulator.Resize(int(a.groups))
		a.err = a.Accumulator.Merge(a.Accumulator, a.from, a.to)
	}
	if a.err == nil {
		a.err = a.Check(a.Accumulator.Size())
	}
	a.from, a.to = a.from[:0], a.to[:0]
}

// results sets out to the results of the listed groups.
func (a *Aggregation) results(groups []int32, out *vector.Vector) error {
	// Copying them to the end first keeps Result from the groups that are only steps.
	first, last, copied := a.groups, int32(noGroup), int32(noGroup)
	for row, group := range groups {
		if group != last {
			last, copied = group, a.groups
			a.from, a.to = append(a.from, group), append(a.to, copied)
			a.groups++
		}
		groups[row] = copied - first
	}
	if a.flush(); a.err != nil {
		return a.err
	}
	distinct := vector.New(out.Class)
	err := a.Accumulator.Result(int(first), int(a.groups), distinct)
	if err == nil {
		out.Gather(distinct, groups)
	}
	return err
}

// slider follows one part of the frames.
type slider struct {
	pivot    int32
	suffixes []int32 // the group of the 1, 2, ... runs before the pivot
	prefix   int32   // the group of the runs from the pivot up to reached
	reached  int32
}

// cover appends the groups that together hold runs from..to-1. grows says that from stays
// the same throughout a partition.
func (s *slider) cover(a *Aggregation, pieces []int32, from, to int32, grows bool) []int32 {
	if from > s.pivot || from < s.pivot-int32(len(s.suffixes)) || to < s.reached {
		if s.pivot, s.suffixes = to, s.suffixes[:0]; grows {
			s.pivot = from
		}
		for run := s.pivot - 1; run >= from; run-- {
			group := run
			if len(s.suffixes) > 0 {
				group = a.merged(run, s.suffixes[len(s.suffixes)-1])
			}
			s.suffixes = append(s.suffixes, group)
		}
		s.reached = s.pivot
	}
	for ; s.reached < to; s.reached++ {
		if s.reached == s.pivot {
			s.prefix = s.reached
		} else {
			s.prefix = a.merged(s.prefix, s.reached)
		}
	}
	if from < s.pivot {
		pieces = append(pieces, s.suffixes[s.pivot-from-1])
	}
	if to > s.pivot {
		pieces = append(pieces, s.prefix)
	}
	return pieces
}
