package grouping

import (
	"cmp"
	"slices"

	"pilaster/internal/vector"
	"pilaster/query/exec/hashtable"
)

// Parallel runs tasks 0 to n-1 until one fails.
type Parallel func(n int, task func(index int) error) error

// Below this many groups, one worker merges sooner than several can share the work.
const parallelMergeGroups = 16 * vector.BatchRows

// Up to this many sets, looking a key up in each costs less than making new sets does.
const fewSets = 4

// Merge combines the workers' groups into sets that have no key in common.
// reserve is told of the memory that this takes.
func Merge(partial []*Groups, workers int, parallel Parallel, reserve func(bytes int64) error) ([]*Groups, error) {
	spec := partial[0].spec
	partial = slices.DeleteFunc(partial, func(g *Groups) bool { return g.Len() == 0 })
	if len(partial) <= 1 {
		return partial, nil
	}
	others := 0
	for _, g := range partial[1:] {
		others += g.Len()
	}
	if others < parallelMergeGroups {
		for _, g := range partial[1:] {
			if err := partial[0].absorb(g, vector.AllRows(g.Len())); err != nil {
				return nil, err
			}
		}
		return partial[:1], nil
	}

	// The larger sets then stay whole.
	slices.SortStableFunc(partial, func(a, b *Groups) int { return cmp.Compare(b.Len(), a.Len()) })
	tables := make([]*hashtable.Table, len(partial))
	for i, g := range partial {
		tables[i] = g.table
	}
	shared, err := hashtable.Overlap(tables, len(partial) <= fewSets, parallel)
	if err != nil {
		return nil, err
	}
	if len(partial) <= fewSets {
		return partial, mergeInPlace(partial, shared, parallel, reserve)
	}
	parts := make([][][]int32, len(partial))
	err = parallel(len(partial), func(i int) error {
		partial[i].moved, parts[i] = shared[i], tables[i].Partition(shared[i], workers)
		return nil
	})
	if err != nil {
		return nil, err
	}
	merged := make([]*Groups, workers)
	err = parallel(workers, func(part int) (err error) {
		if merged[part], err = New(spec); err != nil {
			return err
		}
		for i, g := range partial {
			before := merged[part].Size()
			if err := merged[part].absorb(g, parts[i][part]); err != nil {
				return err
			}
			if err := reserve(merged[part].Size() - before); err != nil {
				return err
			}
		}
		return nil
	})
	return append(partial, merged...), err
}

// mergeInPlace adds each shared group to the first set that has its key.
func mergeInPlace(sets []*Groups, shared [][]int32, parallel Parallel, reserve func(bytes int64) error) error {
	for i, source := range sets {
		rest := slices.Clone(shared[i])
		for _, target := range sets[:i] {
			found, err := target.find(source, rest, parallel)
			if err != nil {
				return err
			}
			var from, to []int32
			from, to, rest = splitFound(rest, found)
			before := target.Size()
			err = parallel(len(target.accumulators), func(call int) error {
				return target.accumulators[call].Merge(source.accumulators[call], from, to)
			})
			if err = cmp.Or(err, reserve(target.Size()-before)); err != nil {
				return err
			}
		}
		source.moved = slices.DeleteFunc(shared[i], func(group int32) bool {
			stays := len(rest) > 0 && rest[0] == group
			if stays {
				rest = rest[1:]
			}
			return stays
		})
	}
	return nil
}

// splitFound reuses the memory of both lists.
func splitFound(groups, found []int32) (from, to, rest []int32) {
	from, to, rest = make([]int32, 0, len(groups)), found[:0], groups[:0]
	for i, group := range groups {
		if found[i] < 0 {
			rest = append(rest, group)
		} else {
			from, to = append(from, group), append(to, found[i])
		}
	}
	return from, to, rest
}

// find returns the group that has the key of each listed group of other, or -1.
func (g *Groups) find(other *Groups, groups []int32, parallel Parallel) ([]int32, error) {
	const taskRows = 16 * vector.BatchRows
	keys, found := other.columns()[:len(g.spec.Keys)], make([]int32, len(groups))
	return found, parallel((len(groups)+taskRows-1)/taskRows, func(task int) error {
		var scratch vector.Scratch
		finder, at := g.table.NewFinder(), task*taskRows
		for batch := range slices.Chunk(groups[at:min(at+taskRows, len(groups))], vector.BatchRows) {
			own, err := finder.Find(scratch.Gather(keys, batch).Columns, len(batch))
			if err != nil {
				return err
			}
			at += copy(found[at:], own)
		}
		return nil
	})
}

// absorb adds the listed groups of other.
func (g *Groups) absorb(other *Groups, groups []int32) error {
	columns := other.columns()
	var scratch vector.Scratch
	for from := range slices.Chunk(groups, vector.BatchRows) {
		if err := g.spec.Check(); err != nil {
			return err
		}
		to, err := g.Assign(scratch.Gather(columns, from).Columns, len(from))
		if err != nil {
			return err
		}
		for i, accumulator := range g.accumulators {
			if err := accumulator.Merge(other.accumulators[i], from, to); err != nil {
				return err
			}
		}
	}
	return nil
}
