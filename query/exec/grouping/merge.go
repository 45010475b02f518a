package grouping

import (
	"slices"

	"pilaster/internal/vector"
	"pilaster/query/exec/hashtable"
)

// Parallel runs tasks 0 to n-1 until one fails.
type Parallel func(n int, task func(index int) error) error

// Below this many groups, one worker merges sooner than several can share the work.
const parallelMergeGroups = 16 * vector.BatchRows

// Merge combines the workers' groups into sets that have no key in common.
// reserve is told of the memory that this takes.
func Merge(partial []*Groups, workers int, parallel Parallel, reserve func(bytes int64) error) ([]*Groups, error) {
	spec := partial[0].spec
	partial = slices.DeleteFunc(partial, func(g *Groups) bool { return g.Len() == 0 })
	if len(partial) <= 1 {
		return partial, nil
	}
	tables, others := make([]*hashtable.Table, len(partial)), -partial[0].Len()
	for i, g := range partial {
		tables[i], others = g.table, others+g.Len()
	}
	if others < parallelMergeGroups {
		for _, g := range partial[1:] {
			if err := partial[0].absorb(g, vector.AllRows(g.Len())); err != nil {
				return nil, err
			}
		}
		return partial[:1], nil
	}

	shared, err := hashtable.Overlap(tables, parallel)
	if err != nil {
		return nil, err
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
