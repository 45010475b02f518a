package aggregate

import (
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	create := func(*function.Call) (function.Accumulator, error) { return new(counter), nil }
	register("count", types.Int8OID, create)
	register("count", types.Int8OID, create, function.Any)
}

type counter struct{ counts []int64 }

func (c *counter) Resize(n int) { c.counts = vector.Extend(c.counts, n) }

func (c *counter) Size() int64 { return sizeOf(c.counts) }

func (c *counter) Update(groups []int32, _ []*vector.Vector) error {
	kernel.CountByGroup(c.counts, groups)
	return nil
}

func (c *counter) Merge(other function.Accumulator, from, to []int32) error {
	source := other.(*counter).counts
	for i, group := range from {
		c.counts[to[i]] += source[group]
	}
	return nil
}

func (c *counter) Result(from, to int, out *vector.Vector) error {
	copy(out.Alloc(types.IntClass, to-from), c.counts[from:to])
	return nil
}
