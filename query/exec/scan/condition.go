package scan

import (
	"slices"

	"pilaster/columnstore"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/function"
	"pilaster/query/plan"
	"pilaster/safets"
)

// condition is one of a scan's own. It runs on stored values where a block's form allows,
// and otherwise as any expression does.
type condition struct {
	program *eval.Program
	inputs  []int // ordinals
	scratch vector.Scratch

	ordinal   int // of the column that the fields below test, or -1
	bounds    *bounds
	nullTest  *plan.IsNull
	tabulator *eval.Tabulator
	either    either // or nil

	dictionary *vector.Vector // the last one tabulated
	keep       []bool         // by its entries; nil if they cannot decide
}

func (s *Scanner) newCondition(e plan.Expr, session *function.Session) (c *condition, err error) {
	if c, err = s.newStoredTest(e, session); err == nil && c.ordinal < 0 {
		c.either, err = s.newEither(e, session)
	}
	if err != nil {
		return nil, err
	}
	var columns []plan.ColumnID
	plan.EachRef(e, func(column plan.Column) {
		if !slices.Contains(columns, column.ID) {
			columns, c.inputs = append(columns, column.ID), append(c.inputs, s.ordinal(column.ID))
		}
	})
	c.program, err = eval.Compile(e, columns, session)
	return c, err
}

// newStoredTest returns a condition that can only exclude and narrow, and not even that if its ordinal is -1.
func (s *Scanner) newStoredTest(e plan.Expr, session *function.Session) (c *condition, err error) {
	c = &condition{ordinal: -1, bounds: boundsOf(e)}
	column, sole := eval.SoleColumn(e)
	if test, ok := e.(*plan.IsNull); ok {
		if _, ok := eval.Unlabelled(test.Arg).(*plan.Ref); ok {
			c.nullTest = test
		}
	}
	if sole && c.nullTest == nil && column.Type.Class() == types.BytesClass {
		c.tabulator, err = eval.NewTabulator(e, column, session)
	}
	if c.bounds != nil || c.nullTest != nil || c.tabulator != nil {
		c.ordinal = s.ordinal(column.ID)
	}
	return c, err
}

func (c *condition) excludes(group safets.RowGroup) bool {
	switch {
	case c.either != nil:
		return c.either.excludes(group)
	case c.bounds != nil:
		return c.bounds.excludes(group.Stats(c.ordinal))
	case c.nullTest == nil:
		return false
	}
	stats := group.Stats(c.ordinal)
	return c.nullTest.Negated && stats.Nulls == stats.Rows || !c.nullTest.Negated && stats.Nulls == 0
}

// narrow clears from mask, which has left rows, some that fail. It reports whether that was all.
func (c *condition) narrow(block *columnstore.Block, mask []uint64, left int) (done bool) {
	if c.nullTest != nil {
		block.KeepNulls(mask, !c.nullTest.Negated)
		return true
	}
	if c.bounds != nil && c.bounds.strings != nil {
		keepStrings(block, mask, left, c.bounds.strings)
	}
	if c.tabulator != nil {
		return c.narrowByCodes(block, mask, left)
	}
	return c.bounds.narrow(block, mask)
}

func keepStrings(block *columnstore.Block, mask []uint64, left int, set *columnstore.StringSet) {
	// Hashes are made for the whole block, which a few rows would not repay.
	if left > block.Len()/8 {
		block.KeepStrings(mask, set)
	}
}

func (c *condition) narrowByCodes(block *columnstore.Block, mask []uint64, left int) bool {
	dictionary := block.Dictionary()
	if dictionary != c.dictionary && dictionary != nil && dictionary.Len() <= max(left, 64) {
		c.dictionary, c.keep = dictionary, nil
		if truth := c.tabulator.Tabulate(dictionary); truth != nil {
			keep := make([]bool, truth.Len())
			for _, entry := range eval.SelectTrue(nil, truth) {
				keep[entry] = true
			}
			if passesNull := keep[dictionary.Len()]; !passesNull {
				c.keep = keep[:dictionary.Len()]
			}
		}
	}
	if dictionary != c.dictionary || c.keep == nil {
		return false
	}
	block.KeepCodes(mask, c.keep)
	return true
}

func (c *condition) passing(s *Scanner) func([]int32) ([]int32, error) {
	return func(rows []int32) ([]int32, error) {
		batch, err := s.load(&c.scratch, c.inputs, rows)
		if err != nil {
			return nil, err
		}
		truth, err := c.program.Eval(batch)
		if err != nil {
			return nil, err
		}
		s.hits = eval.SelectTrue(s.hits, truth)
		return eval.Pick(rows, s.hits), nil
	}
}

// keyTest is a KeyFilter at work. It is optional, so it rests while it drops few rows.
type keyTest struct {
	*KeySet
	ordinal int
	resting int // row groups
}

const restingGroups = 15

func (k *keyTest) due() bool {
	k.resting--
	return k.resting < 0
}

func (k *keyTest) record(before, after int) {
	if before >= 64 && after > before-before/8 {
		k.resting = restingGroups
	}
}

func (k *keyTest) excludes(group safets.RowGroup) bool {
	stats := group.Stats(k.ordinal)
	return stats.Nulls == stats.Rows || k.strings == nil && stats.HasRange && k.misses(stats.Min.Word, stats.Max.Word)
}

func (k *keyTest) narrow(block *columnstore.Block, mask []uint64, left int) {
	switch {
	case k.strings != nil:
		keepStrings(block, mask, left, k.strings)
	case k.exact != nil:
		block.KeepSet(mask, k.exact)
	default:
		block.KeepRange(mask, k.lo, k.hi)
	}
}

func (k *keyTest) passing(s *Scanner) func([]int32) ([]int32, error) {
	return func(rows []int32) ([]int32, error) {
		if err := s.read(k.ordinal, rows, &s.key); err != nil {
			return nil, err
		}
		return k.KeySet.passing(rows, s.key.Words), nil
	}
}
