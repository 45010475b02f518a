package exec

import (
	"slices"

	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/grouping"
	"pilaster/query/plan"
)

// aggregator groups one worker's rows.
type aggregator struct {
	// The second set takes rows that come late in a scan by key, as updated ones do, so that the first needs no table.
	sets     []*grouping.Groups
	spec     *grouping.Spec
	calls    []plan.AggregateCall // as the plan has them
	distinct []*grouping.Groups   // by call, or nil
	common   *eval.Program        // the keys, the carried values, and the inputs of unfiltered calls
	filtered []filteredCall
	rows     []int32
	columns  []*vector.Vector
	passed   vector.Scratch
	reserved int64
}

// filteredCall computes a call's inputs only for the rows that pass its FILTER.
type filteredCall struct {
	filter *eval.Filter
	inputs *eval.Program
}

func (r *run) aggregate(n *plan.Aggregate, req request, out consumer) error {
	var onDisk func() error
	switch holdsRows := slices.ContainsFunc(n.Calls, keepsRows); {
	case r.divisible(n.Input) && (len(n.Keys) > 0 || holdsRows):
		onDisk = func() error { return r.aggregateOnDisk(withoutUnread(n, req.columns), req, out) }
	case holdsRows:
		onDisk = func() error { return r.aggregateOneGroup(withoutUnread(n, req.columns), req, out) }
	}
	return r.attempt(n, func(held *reservation) error {
		return r.aggregateInMemory(withoutUnread(n, req.columns), req, held, out)
	}, onDisk)
}

// readingAllButKeys returns the columns that n reads for its carried values and its calls.
func readingAllButKeys(n *plan.Aggregate) columnList {
	input := columnList(nil).reading(itemExprs(n.Carried)...)
	for _, call := range n.Calls {
		input = input.reading(grouping.Inputs(call)...).reading(call.Filter)
	}
	return input
}

func (r *run) aggregateOnDisk(n *plan.Aggregate, req request, out consumer) error {
	from := request{columns: readingAllButKeys(n), filters: belowGroups(req.filters, n.Keys)}
	return r.byPartition(n.Input, from, itemExprs(n.Keys), func(input plan.Node, keys []plan.Expr) error {
		part := &plan.Aggregate{Input: input, Calls: n.Calls, Carried: n.Carried}
		for i, key := range n.Keys {
			part.Keys = append(part.Keys, plan.Item{Column: key.Column, Expr: keys[i]})
		}
		return r.aggregate(part, req, out)
	})
}

func (r *run) aggregateInMemory(n *plan.Aggregate, req request, held *reservation, out consumer) error {
	spec := &grouping.Spec{Calls: n.Calls, Session: r.Session, Check: r.check}
	common := itemExprs(slices.Concat(n.Keys, n.Carried))
	spec.Keys, spec.Carried = plan.Types(common[:len(n.Keys)]), plan.Types(common[len(n.Keys):])
	input := readingAllButKeys(n).reading(common...)
	for _, call := range n.Calls {
		if call.Filter == nil {
			common = append(common, grouping.Inputs(call)...)
		}
	}
	spec, distinct := withoutDistinct(*spec)
	workers := newLocal(r, func() (*aggregator, error) { return r.newAggregator(spec, n.Calls, distinct, common, input) })
	if _, err := workers.get(0); err != nil {
		return err
	}
	from := request{columns: input, filters: belowGroups(req.filters, n.Keys)}
	err := r.produce(n.Input, from, workers.consumer(func(a *aggregator, _ int, batch *vector.Batch) error {
		if err := a.add(batch); err != nil {
			return err
		}
		return held.track(&a.reserved, a.size())
	}))
	for call, values := range distinct {
		if values != nil && err == nil {
			err = r.feedDistinct(workers, call, values, held)
		}
	}
	if err != nil {
		return err
	}
	var partial []*grouping.Groups
	for _, a := range workers.used() {
		partial = append(partial, a.sets...)
	}
	return r.emitGroups(partial, columnList(plan.Defined(n)).positions(req.columns), held, out)
}

func itemExprs(items []plan.Item) []plan.Expr {
	exprs := make([]plan.Expr, len(items))
	for i, item := range items {
		exprs[i] = item.Expr
	}
	return exprs
}

func withoutUnread(n *plan.Aggregate, read columnList) *plan.Aggregate {
	return &plan.Aggregate{
		Input: n.Input, Keys: n.Keys,
		Carried: slices.DeleteFunc(slices.Clone(n.Carried), func(item plan.Item) bool { return !read.has(item.Column.ID) }),
		Calls:   slices.DeleteFunc(slices.Clone(n.Calls), func(call plan.AggregateCall) bool { return !read.has(call.Column.ID) }),
	}
}

func (r *run) newAggregator(spec *grouping.Spec, calls []plan.AggregateCall, distinct []*distinctCall, common []plan.Expr, input columnList) (*aggregator, error) {
	set, err := grouping.New(spec)
	if err != nil {
		return nil, err
	}
	a := &aggregator{sets: []*grouping.Groups{set}, spec: spec, calls: calls, filtered: make([]filteredCall, len(spec.Calls))}
	a.distinct = make([]*grouping.Groups, len(spec.Calls))
	for i, call := range calls {
		if distinct[i] != nil {
			if a.distinct[i], err = grouping.New(distinct[i].values); err != nil {
				return nil, err
			}
		}
		if call.Filter == nil {
			continue
		}
		if a.filtered[i].filter, err = eval.CompileFilter([]plan.Expr{call.Filter}, input.ids(), r.Session); err != nil {
			return nil, err
		}
		if a.filtered[i].inputs, err = r.compile(grouping.Inputs(call), input); err != nil {
			return nil, err
		}
	}
	a.common, err = r.compile(common, input)
	return a, err
}

func (a *aggregator) size() (bytes int64) {
	for _, sets := range [...][]*grouping.Groups{a.sets, a.distinct} {
		for _, set := range sets {
			if set != nil {
				bytes += set.Size()
			}
		}
	}
	return bytes
}

func (a *aggregator) add(batch *vector.Batch) error {
	values, err := a.common.EvalAll(batch, nil)
	if err != nil {
		return err
	}
	width := len(a.spec.Keys) + len(a.spec.Carried)
	grouped, values := values[:width], values[width:]
	set, err := a.setFor(grouped)
	if err != nil {
		return err
	}
	groups, err := set.Assign(grouped, batch.Rows)
	for i, call := range a.calls {
		if err != nil {
			break
		}
		if call.Filter != nil {
			err = a.addFiltered(set, i, groups, grouped, batch)
			continue
		}
		width = len(call.Args) + len(call.OrderBy)
		if a.distinct[i] != nil {
			err = a.addDistinct(i, grouped, values[:width])
		} else {
			err = set.Update(i, groups, values[:width])
		}
		values = values[width:]
	}
	return err
}

func (a *aggregator) setFor(keys []*vector.Vector) (_ *grouping.Groups, err error) {
	if !a.sets[0].WouldFall(keys) || slices.ContainsFunc(a.spec.Calls, func(call plan.AggregateCall) bool { return call.Fn.OrderSensitive }) {
		return a.sets[0], nil
	}
	if len(a.sets) == 1 {
		a.sets = append(a.sets, nil)
		a.sets[1], err = grouping.New(a.spec)
	}
	return a.sets[1], err
}

func (a *aggregator) addFiltered(set *grouping.Groups, call int, groups []int32, grouped []*vector.Vector, batch *vector.Batch) error {
	passed, err := a.filtered[call].filter.Select(batch)
	if len(passed) == 0 {
		return err
	}
	inputs, err := a.filtered[call].inputs.EvalAll(batch, passed)
	if err != nil {
		return err
	}
	if a.distinct[call] != nil {
		return a.addDistinct(call, a.passed.Gather(grouped, passed).Columns, inputs)
	}
	a.rows = eval.Pick(append(a.rows[:0], groups...), passed)
	return set.Update(call, a.rows, inputs)
}

// emitGroups merges the workers' groups, and gives out the columns at the given positions.
func (r *run) emitGroups(partial []*grouping.Groups, positions []int, held *reservation, out consumer) error {
	final, err := grouping.Merge(partial, r.workers, r.tasks, held.grow)
	if err != nil {
		return err
	}
	var ranges []grouping.Range
	for _, groups := range final {
		defer groups.Recycle()
		ranges = append(ranges, groups.Ranges()...)
	}
	readers := make([]grouping.Reader, r.workers)
	return r.parallel(len(ranges), func(worker, index int) error {
		batch, err := readers[worker].Read(ranges[index], positions)
		if err != nil || batch.Rows == 0 {
			return err
		}
		return out(worker, batch)
	})
}
