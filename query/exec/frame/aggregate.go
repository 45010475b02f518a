package frame

import (
	"math"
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
// long it is. Each stretch of rows gets a new accumulator, so that its groups stay in the cache.
type Aggregation struct {
	New func() (function.Accumulator, error)
	// Carry, if set, has one group: the rows that precede those at hand, and that every frame has.
	Carry function.Accumulator
	// Update adds rows from..to-1 to the given groups.
	Update func(accumulator function.Accumulator, groups []int32, from, to int) error
	// Check is told of the bytes held, and may stop the work.
	Check func(size int64) error

	accumulator  function.Accumulator
	distinct     *vector.Vector // the results until now, less repeats
	groups, room int32          // in use, and in the accumulator
	from, to     []int32        // merges not yet made
	err          error
}

const (
	noGroup     = -1
	stretchRows = 8 * vector.BatchRows
	// A run has a group of its own, a suffix, a prefix, a frame, and the copy of that.
	groupsPerRun = 5
)

// Run sets out to the result for each row.
func (a *Aggregation) Run(f *Frame, rows *function.WindowRows, out *vector.Vector) error {
	a.distinct = vector.New(out.Class)
	var results []int32
	if f.IsWhole() {
		results = a.begin(rows.Partitions, 2)
		a.finish(results)
	} else {
		results = make([]int32, rows.Len())
		a.slide(f, rows, results)
	}
	if a.err == nil {
		out.Gather(a.distinct, results)
	}
	return a.err
}

func (a *Aggregation) slide(f *Frame, rows *function.WindowRows, results []int32) {
	var parts []function.FramePart
	parts, a.err = rows.Frames()
	runs := rows.Peers
	if f.Unit == plan.RowsFrame || f.Exclude != plan.ExcludeNothing {
		runs = vector.Sequence(rows.Len() + 1)
	}
	for start := 0; start < len(results) && a.err == nil; {
		end, from, to := stretch(parts, start, len(results))
		first, _ := slices.BinarySearch(runs, from)
		beyond, _ := slices.BinarySearch(runs, to)
		runOf := a.begin(runs[first:beyond+1], groupsPerRun)
		runOf = append(runOf, a.groups)
		sliders, pieces, last := make([]slider, len(parts)), make([]int32, 0, 2*len(parts)), []int32{noGroup}
		for row := start; row < end; row++ {
			pieces = pieces[:0]
			for i, part := range parts {
				if part.From[row] < part.To[row] {
					grows := i == 0 && f.Start.Kind == plan.UnboundedPreceding
					pieces = sliders[i].cover(a, pieces, runOf[part.From[row]-from], runOf[part.To[row]-from], grows)
				}
			}
			if slices.Equal(pieces, last) {
				results[row] = results[row-1]
			} else {
				results[row], last = a.merged(pieces...), append(last[:0], pieces...)
			}
		}
		a.finish(results[start:end])
		start = end
	}
}

// stretch returns where the stretch from start ends, and the rows from..to-1 that its frames take. It is
// long enough that those are not many more than its own.
func stretch(parts []function.FramePart, start, rows int) (end int, from, to int32) {
	from, end = math.MaxInt32, start
	for end < rows && (end == start || int(to)-int(from) > (end-start)*5/4) {
		for next := min(end+stretchRows, rows); end < next; end++ {
			for _, part := range parts {
				if part.From[end] < part.To[end] {
					from, to = min(from, part.From[end]), max(to, part.To[end])
				}
			}
		}
	}
	return end, min(from, to), to
}

// begin makes a new accumulator with a group for each run and room for so many times that. It returns the group of each of their rows.
func (a *Aggregation) begin(runs []int32, perRun int32) []int32 {
	start := runs[0]
	groups := make([]int32, runs[len(runs)-1]-start, runs[len(runs)-1]-start+1)
	for i, to := range runs[1:] {
		for row := runs[i]; row < to; row++ {
			groups[row-start] = int32(i)
		}
	}
	a.groups = int32(len(runs) - 1)
	if a.accumulator, a.err = a.New(); a.err != nil {
		return groups
	}
	a.room = max(a.groups, perRun*min(a.groups, 2*stretchRows))
	if a.accumulator.Resize(int(a.room)); a.Carry != nil && a.groups > 0 {
		a.err = a.accumulator.Merge(a.Carry, []int32{0}, []int32{0})
	}
	for from := 0; from < len(groups) && a.err == nil; from += vector.BatchRows {
		to := min(from+vector.BatchRows, len(groups))
		if a.err = a.Update(a.accumulator, groups[from:to], int(start)+from, int(start)+to); a.err == nil {
			a.err = a.Check(a.accumulator.Size() + a.distinct.Size())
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
		a.room = max(a.room, a.groups)
		a.accumulator.Resize(int(a.room))
		a.err = a.accumulator.Merge(a.accumulator, a.from, a.to)
	}
	if a.err == nil {
		a.err = a.Check(a.accumulator.Size() + a.distinct.Size())
	}
	a.from, a.to = a.from[:0], a.to[:0]
}

// finish adds the results of the listed groups to distinct, and replaces each by its place there.
func (a *Aggregation) finish(groups []int32) {
	// Copying them to the end first keeps Result from the groups that are only steps.
	first, last, copied := a.groups, int32(noGroup), int32(noGroup)
	for row, group := range groups {
		if group != last {
			last, copied = group, a.groups
			a.from, a.to = append(a.from, group), append(a.to, copied)
			a.groups++
		}
		groups[row] = copied - first + int32(a.distinct.Len())
	}
	results := vector.New(a.distinct.Class)
	if a.flush(); a.err == nil {
		a.err = a.accumulator.Result(int(first), int(a.groups), results)
	}
	if a.err == nil {
		a.distinct.Append(results)
	}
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
