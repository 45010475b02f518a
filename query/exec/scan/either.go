package scan

import (
	"slices"

	"pilaster/columnstore"
	"pilaster/query/function"
	"pilaster/query/plan"
	"pilaster/safets"
)

const (
	// maxEitherTests bounds the passes over a row group that one OR takes.
	maxEitherTests = 24
	// rowsPerWidened is how many rows are tested as stored in the time that one is widened and tested.
	rowsPerWidened = 16
)

// either is an OR of ANDs of conditions that all run on stored values, so that their bitmaps can be combined.
type either [][]*condition

// newEither returns nil for any other condition.
func (s *Scanner) newEither(e plan.Expr, session *function.Session) (branches either, err error) {
	or, ok := e.(*plan.Or)
	if !ok {
		return nil, nil
	}
	tests := 0
	for _, arg := range or.Args {
		conjuncts := []plan.Expr{arg}
		if and, ok := arg.(*plan.And); ok {
			conjuncts = and.Args
		}
		if tests += len(conjuncts); tests > maxEitherTests {
			return nil, nil
		}
		branch := make([]*condition, len(conjuncts))
		for i, conjunct := range conjuncts {
			if branch[i], err = s.newStoredTest(conjunct, session); err != nil || branch[i].ordinal < 0 {
				return nil, err
			}
		}
		branches = append(branches, branch)
	}
	return branches, nil
}

func (branches either) excludes(group safets.RowGroup) bool {
	return !slices.ContainsFunc(branches, func(branch []*condition) bool { return !anyExcludes(branch, group) })
}

func anyExcludes(conditions []*condition, group safets.RowGroup) bool {
	return slices.ContainsFunc(conditions, func(c *condition) bool { return c.excludes(group) })
}

// narrow is condition.narrow for the scanner's mask.
func (branches either) narrow(s *Scanner, left int) (done bool, err error) {
	if left*rowsPerWidened < s.group.Len() {
		return false, nil
	}
	var union, room [columnstore.BlockRows / 64]uint64
	done = true
	for _, branch := range branches {
		if anyExcludes(branch, s.group) {
			continue
		}
		mask := append(room[:0], s.mask...)
		for _, c := range branch {
			block, err := s.block(c.ordinal)
			if err != nil {
				return false, err
			}
			done = c.narrow(block, mask, left) && done
		}
		for i, word := range mask {
			union[i] |= word
		}
	}
	copy(s.mask, union[:])
	return done, nil
}
