package exec

import (
	"math/bits"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/hashtable"
	"pilaster/query/exec/narrow"
)

// prober streams one worker's rows past the built side of a join.
type prober struct {
	*hashJoin
	finder     *hashtable.Prober
	member     *hashtable.Prober
	conditions *eval.Filter   // nil if the keys alone decide
	test       *eval.Program  // nil unless the Test runs on each pair
	narrower   *narrow.Finder // or nil
	rest       *eval.Filter   // what its candidates must satisfy
	narrowed   bool           // the batch at hand goes by those

	keys                 []*vector.Vector
	probeRows, builtRows []int32 // the pairs at hand
	// oneToOne is set while those pairs are each streamed row once, in order.
	oneToOne bool
	matched  []bool // by streamed row
	// builtMatched has a bit for each built row or, where the keys alone decide, each group.
	builtMatched []uint64

	selected, hits  []int32
	mark            vector.Vector
	output, testing vector.Scratch
}

func (j *hashJoin) newProber() (*prober, error) {
	p := &prober{
		hashJoin: j, finder: j.index.NewProber(j.nullsEqual), keys: make([]*vector.Vector, len(j.probe.keys)),
	}
	if j.built.keep != keepNone {
		p.builtMatched = make([]uint64, j.rows.Rows/64+1)
	}
	var err error
	if len(j.Conditions) > 0 {
		if p.conditions, err = eval.CompileFilter(j.Conditions, j.testedIDs, j.run.Session); err != nil {
			return nil, err
		}
	}
	if p.narrower = j.narrow.NewFinder(); p.narrower != nil {
		if p.rest, err = eval.CompileFilter(j.narrow.Rest, j.testedIDs, j.run.Session); err != nil {
			return nil, err
		}
	}
	if j.membership != nil {
		p.member = j.membership.index.NewProber(j.nullsEqual)
	} else if j.Test != nil {
		p.test, err = eval.Compile(j.Test, j.testedIDs, j.run.Session)
	}
	return p, err
}

func (p *prober) keysDecide() bool { return p.conditions == nil && p.test == nil }

func (p *prober) consume(worker int, batch *vector.Batch) error {
	for i, at := range p.probe.keyAt {
		p.keys[i] = batch.Columns[at]
	}
	groups, err := p.finder.Find(p.keys[:len(p.Keys)], batch.Rows)
	if err != nil {
		return err
	}
	p.mark.Alloc(types.IntClass, batch.Rows)
	if p.probe.keep != keepNone {
		p.matched = vector.Resize(p.matched, batch.Rows)
		clear(p.matched)
	}
	if p.member != nil {
		err = p.testMembership(groups)
	} else if p.keysDecide() {
		err = p.noteGroups(groups)
	}
	if err == nil && (p.pairs || !p.keysDecide()) {
		err = p.eachPair(worker, batch, groups)
	}
	if err != nil || p.probe.keep == keepNone {
		return err
	}
	rows := p.selectKept(p.probe.keep, p.matched, 0)
	if len(rows) == 0 {
		return nil
	}
	p.oneToOne = len(rows) == batch.Rows
	return p.out(worker, p.assemble(&p.output, p.outputs, batch, rows, nil))
}

// noteGroups records the matches of a join whose keys alone decide.
func (p *prober) noteGroups(groups []int32) error {
	for i := range p.matched {
		p.matched[i] = groups[i] >= 0
	}
	if p.builtMatched != nil {
		for _, group := range groups {
			if group >= 0 {
				p.builtMatched[group/64] |= 1 << (group % 64)
			}
		}
	}
	if p.single && p.index.Starts != nil {
		for _, group := range groups {
			if group >= 0 && len(p.index.Members(group)) > 1 {
				return errManyRows
			}
		}
	}
	return nil
}

var errManyRows = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")

// eachPair handles the pairs with equal keys, a batch of them at a time.
func (p *prober) eachPair(worker int, batch *vector.Batch, groups []int32) error {
	if p.narrowed = p.narrower.Start(batch, groups); p.index.Starts == nil && !p.narrowed {
		p.pairUnique(groups)
		return p.handlePairs(worker, batch)
	}
	p.oneToOne = false
	// Once a row has a match, a join that only asks whether it has one skips the rest.
	firstSuffices := !p.pairs && p.probe.keep != keepNone
	probeRows, builtRows := vector.Resize(p.probeRows, vector.BatchRows), vector.Resize(p.builtRows, vector.BatchRows)
	starts, members, n := p.index.Starts, p.index.Rows, 0
	for row, group := range groups {
		if group < 0 {
			continue
		}
		var candidates []int32
		if p.narrowed {
			candidates = p.narrower.Candidates(row, group)
		} else {
			candidates = members[starts[group]:starts[group+1]]
		}
		for _, member := range candidates {
			probeRows[n], builtRows[n] = int32(row), member
			if n++; n < vector.BatchRows {
				continue
			}
			p.probeRows, p.builtRows, n = probeRows, builtRows, 0
			if err := p.run.check(); err != nil {
				return err
			}
			if err := p.handlePairs(worker, batch); err != nil {
				return err
			}
			if firstSuffices && p.matched[row] {
				break
			}
		}
	}
	p.probeRows, p.builtRows = probeRows[:n], builtRows[:n]
	return p.handlePairs(worker, batch)
}

func (p *prober) pairUnique(groups []int32) {
	probeRows, builtRows := vector.Resize(p.probeRows, len(groups)), vector.Resize(p.builtRows, len(groups))
	n := 0
	for row, group := range groups {
		probeRows[n], builtRows[n] = int32(row), group
		n += int(group>>31) + 1
	}
	members := p.index.Rows
	for i, group := range builtRows[:n] {
		builtRows[i] = members[group]
	}
	p.probeRows, p.builtRows, p.oneToOne = probeRows[:n], builtRows[:n], n == len(groups)
}

func (p *prober) handlePairs(worker int, batch *vector.Batch) error {
	if !p.keysDecide() {
		if err := p.testPairs(batch); err != nil {
			return err
		}
		if err := p.notePairs(); err != nil {
			return err
		}
	}
	if !p.pairs || len(p.probeRows) == 0 {
		return nil
	}
	return p.out(worker, p.assemble(&p.output, p.outputs, batch, p.probeRows, p.builtRows))
}

// testPairs drops the pairs that fail the conditions or the Test.
func (p *prober) testPairs(batch *vector.Batch) error {
	if p.conditions != nil && len(p.probeRows) > 0 {
		conditions := p.conditions
		if p.narrowed {
			conditions = p.rest
		}
		passed, err := conditions.Select(p.assemble(&p.testing, p.tested, batch, p.probeRows, p.builtRows))
		if err != nil {
			return err
		}
		p.keepPairs(passed)
	}
	if p.test == nil || len(p.probeRows) == 0 {
		return nil
	}
	truth, err := p.test.Eval(p.assemble(&p.testing, p.tested, batch, p.probeRows, p.builtRows))
	if err != nil {
		return err
	}
	for i, unknown := range truth.Nulls {
		if unknown {
			p.mark.AllocNulls()[p.probeRows[i]] = true
		}
	}
	p.hits = eval.SelectTrue(p.hits, truth)
	p.keepPairs(p.hits)
	return nil
}

func (p *prober) keepPairs(positions []int32) {
	if len(positions) < len(p.probeRows) {
		p.probeRows, p.builtRows, p.oneToOne = eval.Pick(p.probeRows, positions), eval.Pick(p.builtRows, positions), false
	}
}

func (p *prober) notePairs() error {
	if p.builtMatched != nil {
		for _, row := range p.builtRows {
			p.builtMatched[row/64] |= 1 << (row % 64)
		}
	}
	if p.probe.keep != keepNone {
		for _, row := range p.probeRows {
			if p.single && p.matched[row] {
				return errManyRows
			}
			p.matched[row] = true
		}
	}
	return nil
}

// matchedRows flags the built rows for which this worker found a match.
func (p *prober) matchedRows(matched []bool) {
	for i, word := range p.builtMatched {
		for ; word != 0; word &= word - 1 {
			at := int32(64*i + bits.TrailingZeros64(word))
			if !p.keysDecide() {
				matched[at] = true
				continue
			}
			for _, row := range p.index.Members(at) {
				matched[row] = true
			}
		}
	}
}

// selectKept lists the rows, numbered from first, that a side keeps on their own, and
// sets their marks.
func (p *prober) selectKept(kept keep, matched []bool, first int) []int32 {
	rows, n := vector.Resize(p.selected, len(matched)), 0
	for i, has := range matched {
		rows[n] = int32(first + i)
		if has == (kept == keepMatched) || kept == keepMarked {
			n++
		}
	}
	if kept == keepMarked {
		if p.BuildLeft {
			p.mark.Alloc(types.IntClass, len(matched))
		}
		for i, has := range matched {
			p.mark.Words[i] = types.BoolValue(has).Word
		}
		for i, unknown := range p.mark.Nulls {
			p.mark.Nulls[i] = unknown && !matched[i]
		}
	}
	p.selected = rows
	return rows[:n]
}

// assemble makes a batch of the listed rows of the two sides. A side with no list is NULL.
func (p *prober) assemble(scratch *vector.Scratch, columns []joinColumn, batch *vector.Batch, probeRows, builtRows []int32) *vector.Batch {
	result := scratch.Batch(max(len(probeRows), len(builtRows)), len(columns))
	for i, column := range columns {
		switch {
		case column.builtAt >= 0 && builtRows != nil:
			result.Columns[i].Gather(p.rows.Columns[column.builtAt], builtRows)
		case column.probeAt >= 0 && probeRows != nil && p.oneToOne:
			result.Columns[i] = batch.Columns[column.probeAt]
		case column.probeAt >= 0 && probeRows != nil:
			result.Columns[i].Gather(batch.Columns[column.probeAt], probeRows)
		case column.builtAt < 0 && column.probeAt < 0:
			result.Columns[i] = &p.mark
		default:
			result.Columns[i].Repeat(column.class, types.Null, result.Rows)
		}
	}
	return result
}
