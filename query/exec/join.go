package exec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/hashtable"
	"pilaster/query/exec/narrow"
	"pilaster/query/exec/scan"
	"pilaster/query/plan"
)

// keep says which rows of one side a join puts out on their own, not in a pair.
type keep uint8

const (
	keepNone keep = iota
	keepUnmatched
	keepMatched
	keepMarked // all, with the mark
)

// joinSide is the built or the streamed input of a join.
type joinSide struct {
	node plan.Node
	keys []plan.Expr
	keep keep
	// values is what a batch of the side holds: columns, then any keys that are not among them.
	values  []plan.Expr
	columns columnList
	keyAt   []int
	filters []keyFilter
}

// hashJoin is a join as all its workers see it.
type hashJoin struct {
	*plan.Join
	run          *run
	out          consumer
	built, probe joinSide
	pairs        bool // whether matching pairs are put out
	single       bool // whether a second match is an error
	nullsEqual   []bool
	cutoff       *scan.Cutoff
	// outputs are the requested columns, and tested those that conditions and Test read.
	outputs, tested []joinColumn
	testedIDs       []plan.ColumnID

	rows       *buffer.Buffer
	index      *hashtable.Index
	narrow     *narrow.Index // or nil
	membership *membership   // set if the Test runs by hashing

	builtInError bool // some value of the built side could not be computed
}

// joinColumn is a column of one side of a join, or its mark if both places are -1.
type joinColumn struct {
	builtAt, probeAt int
	class            types.Class
}

func (r *run) join(n *plan.Join, req request, out consumer) error {
	if standing := r.loopJoin(n); standing != nil {
		return r.attempt(standing, newHashJoin(r, standing, req, out).inMemory, func() error { return errNotInMemory })
	}
	if n.ProbeFirst && r.probesNothing(n) {
		return nil
	}
	j := newHashJoin(r, n, req, out)
	err := r.attempt(n, j.inMemory, j.joinOnDisk(req))
	// Postgres runs a subquery only when a row asks for it.
	if j.builtInError && r.probesNothing(n) {
		return nil
	}
	return err
}

// probesNothing reports whether a join has no rows because its streamed side has none.
func (r *run) probesNothing(n *plan.Join) bool {
	j, found := newHashJoin(r, n, request{}, nil), errors.New("there is a row")
	return j.built.keep == keepNone && r.produce(j.probe.node, request{first: 1}, func(int, *vector.Batch) error { return found }) == nil
}

// isAboutValues reports whether err is a cardinality violation or a data exception.
func isAboutValues(err error) bool {
	failure, ok := errors.AsType[*sqlerr.Error](err)
	return ok && (failure.Code == sqlerr.CardinalityViolation || strings.HasPrefix(string(failure.Code), "22"))
}

func (j *hashJoin) inMemory(held *reservation) (err error) {
	r, n := j.run, j.Join
	defer func() { j.rows, j.index, j.membership, j.narrow = nil, nil, nil, nil }()
	if j.rows, err = r.collect(j.built.node, j.built.values, j.built.filters, held); err != nil {
		j.builtInError = isAboutValues(err)
		return err
	}
	defer j.rows.Recycle()
	if j.rows.Rows == 0 && j.dropsUnmatchedProbes() {
		return nil
	}
	keys := pick(j.rows.Columns, j.built.keyAt)
	if j.index, err = j.newIndex(len(n.Keys), keys, held); err != nil {
		return err
	}
	if len(keys) > len(n.Keys) {
		if j.membership, err = j.newMembership(keys, held); err != nil {
			return err
		}
	}
	if len(n.Conditions) > 0 {
		spare := r.reserve()
		defer spare.release()
		j.narrow = j.newNarrow(spare)
	}
	probers := newLocal(r, j.newProber)
	from := request{filters: append(j.keyFilters(keys), j.probe.filters...)}
	if j.built.keep == keepNone && !j.single { // else a streamed row matters even if it is dropped above
		from.cutoff = j.cutoff
	}
	err = r.produceValues(j.probe.node, j.probe.values, from, probers.consumer((*prober).consume))
	if err != nil || j.built.keep == keepNone {
		return err
	}
	return j.emitBuilt(probers)
}

func newHashJoin(r *run, n *plan.Join, req request, out consumer) *hashJoin {
	j := &hashJoin{Join: n, run: r, out: out, pairs: n.Kind < plan.SemiJoin, single: n.Kind == plan.SingleJoin, cutoff: req.cutoff}
	left, right := joinSide{node: n.Left}, joinSide{node: n.Right}
	switch n.Kind {
	case plan.InnerJoin:
	case plan.FullJoin:
		left.keep, right.keep = keepUnmatched, keepUnmatched
	case plan.LeftJoin, plan.SingleJoin, plan.AntiJoin:
		left.keep = keepUnmatched
	case plan.SemiJoin:
		left.keep = keepMatched
	case plan.MarkJoin:
		left.keep = keepMarked
	}
	for _, key := range n.Keys {
		left.keys, right.keys = append(left.keys, key.Left), append(right.keys, key.Right)
		j.nullsEqual = append(j.nullsEqual, key.NullsEqual)
	}
	leftColumns := columnList(plan.Outputs(n.Left))
	tested := columnList(nil).reading(n.Conditions...)
	if leftKey, rightKey, ok := hashableTest(n, leftColumns); ok {
		left.keys, right.keys = append(left.keys, leftKey), append(right.keys, rightKey)
		j.nullsEqual = append(j.nullsEqual, false)
	} else {
		tested = tested.reading(n.Test)
	}
	_, carried := tested.with(req.columns...).split(plan.Defined(n))
	left.columns, right.columns = carried.split(leftColumns)
	left.filters, right.filters = passFilters(n, req.filters)
	for _, side := range []*joinSide{&left, &right} {
		side.values, side.keyAt = side.columns.refs(), make([]int, len(side.keys))
		for i, key := range side.keys {
			side.values, side.keyAt[i] = place(side.values, key)
		}
	}
	if j.built, j.probe = right, left; n.BuildLeft {
		j.built, j.probe = left, right
	}
	j.outputs, j.tested, j.testedIDs = j.locate(req.columns), j.locate(tested), tested.ids()
	return j
}

func (j *hashJoin) locate(columns []plan.Column) []joinColumn {
	located := make([]joinColumn, len(columns))
	for i, column := range columns {
		located[i] = joinColumn{j.built.columns.index(column.ID), j.probe.columns.index(column.ID), column.Type.Class()}
	}
	return located
}

// passFilters says what filters on a join's output mean for its inputs. A filter on one
// side's key also holds for the other's, where a row is of no use without its match.
// Scans ignore filters on columns that are not theirs.
func passFilters(n *plan.Join, filters []keyFilter) (left, right []keyFilter) {
	across := func(toRight bool) []keyFilter {
		return renamed(filters, func(id plan.ColumnID) (plan.Column, bool) {
			for _, key := range n.Keys {
				from, to := key.Right, key.Left
				if toRight {
					from, to = to, from
				}
				if column, ok := referenced(from); ok && column.ID == id && equalAsHeld(from) && equalAsHeld(to) {
					return referenced(to)
				}
			}
			return plan.Column{}, false
		})
	}
	switch n.Kind {
	case plan.InnerJoin, plan.LeftJoin:
		return slices.Concat(filters, across(false)), slices.Concat(filters, across(true))
	case plan.FullJoin:
		return filters, filters
	default:
		return filters, across(true)
	}
}

func (j *hashJoin) dropsUnmatchedProbes() bool {
	return j.probe.keep == keepNone || j.probe.keep == keepMatched
}

// newIndex indexes the built rows by their first count keys.
func (j *hashJoin) newIndex(count int, keys []*vector.Vector, held *reservation) (*hashtable.Index, error) {
	var reserved int64
	return hashtable.NewIndex(plan.Types(j.built.keys[:count]), keys[:count], j.rows.Rows, func(size int64) error {
		return j.run.track(held, &reserved, size)
	})
}

func (j *hashJoin) newNarrow(held *reservation) *narrow.Index {
	held.overflow = errNotInMemory
	return narrow.New(&narrow.Join{
		Conditions: j.Conditions, Nearest: j.Nearest, Keyed: len(j.Keys) > 0, Built: j.built.columns.ids(), Probe: j.probe.columns.ids(),
		Rows: &j.rows.Batch, Groups: j.index, Session: j.run.Session,
		Hold: func(bytes int64) error { return cmp.Or(j.run.check(), held.grow(bytes)) },
	})
}

// emitBuilt puts out the built rows that the join keeps on their own.
func (j *hashJoin) emitBuilt(probers *local[prober]) error {
	matched := make([]bool, j.rows.Rows)
	for _, p := range probers.used() {
		p.matchedRows(matched)
	}
	return j.run.chunks(j.rows.Rows, func(worker, from, to int) error {
		p, err := probers.get(worker)
		if err != nil {
			return err
		}
		rows := p.selectKept(j.built.keep, matched[from:to], from)
		if len(rows) == 0 {
			return nil
		}
		return j.out(worker, p.assemble(&p.output, j.outputs, nil, nil, rows))
	})
}
