package aggregate

import (
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// commonest is mode for distinct values in order, each after its count.
type commonest struct {
	counts []int64
	values []types.Value
	grown  int64
}

func newCommonest(*function.Call) (function.Accumulator, error) { return new(commonest), nil }

func (c *commonest) Resize(n int) {
	c.counts, c.values = vector.Extend(c.counts, n), vector.Extend(c.values, n)
}

func (c *commonest) Size() int64 { return sizeOf(c.counts) + sizeOf(c.values) + c.grown }

func (c *commonest) Update(groups []int32, args []*vector.Vector) error {
	for row, group := range groups {
		if count := args[0].Words[row]; count > c.counts[group] {
			value := ownValue(args[1], row)
			c.grown += int64(len(value.Bytes) - len(c.values[group].Bytes))
			c.counts[group], c.values[group] = count, value
		}
	}
	return nil
}

func (c *commonest) Merge(function.Accumulator, []int32, []int32) error { return errMergedSorted }

var errMergedSorted = sqlerr.New(sqlerr.InternalError, "ordered sets were merged after they were sorted")

func (c *commonest) Result(from, to int, out *vector.Vector) error {
	for group := from; group < to; group++ {
		if c.counts[group] == 0 {
			out.AppendNull()
		} else {
			out.AppendValue(c.values[group])
		}
	}
	return nil
}
