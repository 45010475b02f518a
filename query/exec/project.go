package exec

import (
	"slices"

	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/plan"
)

func (r *run) project(n *plan.Project, req request, out consumer) error {
	if sources, ok := merelyRenamed(n, req); ok {
		return r.produce(n.Input, request{columns: sources, first: req.first}, out)
	}
	input, items, filters := columnList(nil).with(req.columns...), []plan.Item(nil), slices.Clip(req.filters)
	for _, item := range slices.Backward(n.Items) {
		filters = append(filters, renamed(filters, sourceAmong(item))...)
		req.cutoff = renamedCutoff(req.cutoff, sourceAmong(item))
		if at := input.index(item.Column.ID); at >= 0 {
			input = slices.Delete(input, at, at+1).reading(item.Expr)
			items = append(items, item)
		}
	}
	slices.Reverse(items)
	return r.produce(n.Input, request{input, filters, req.first, req.cutoff}, r.computing(items, columnList(req.columns).refs(), input, out))
}

// merelyRenamed returns the columns of n's input that are the requested ones, if they are distinct and nothing else is asked.
func merelyRenamed(n *plan.Project, req request) (sources columnList, ok bool) {
	if len(req.filters) > 0 || req.cutoff != nil || len(req.columns) != len(n.Items) {
		return nil, false
	}
	sources = make(columnList, 0, len(n.Items))
	for i, item := range n.Items {
		ref, ok := item.Expr.(*plan.Ref)
		if !ok || item.Column.ID != req.columns[i].ID || sources.has(ref.Column.ID) || columnList(req.columns).has(ref.Column.ID) {
			return nil, false
		}
		sources = append(sources, ref.Column)
	}
	return sources, true
}

// computing returns a consumer of the input columns that gives out the expressions.
func (r *run) computing(items []plan.Item, exprs []plan.Expr, input columnList, out consumer) consumer {
	type state struct {
		program *eval.Program
		batch   vector.Batch
	}
	return newLocal(r, func() (*state, error) {
		program, err := eval.CompileAll(items, exprs, input.ids(), r.Session)
		return &state{program: program}, err
	}).consumer(untilFailure(r, out, func(s *state, batch *vector.Batch) (*vector.Batch, error) {
		columns, err := s.program.EvalAll(batch, nil)
		s.batch = vector.Batch{Rows: batch.Rows, Columns: columns}
		return &s.batch, err
	}))
}

// untilFailure gives out what step makes of each batch, unless that is nil. If step fails,
// the rows before the one at fault still go out, since a LIMIT may want no more than those.
func untilFailure[T any](r *run, out consumer, step func(*T, *vector.Batch) (*vector.Batch, error)) func(*T, int, *vector.Batch) error {
	return func(state *T, worker int, batch *vector.Batch) error {
		result, failure := step(state, batch)
		if failure == nil {
			if result == nil {
				return nil
			}
			return out(worker, result)
		}
		var window vector.Scratch
		for row := 0; row < batch.Rows-1 && r.check() == nil; row++ {
			result, err := step(state, window.View(batch.Columns, row, row+1))
			if err == nil && result != nil {
				err = out(worker, result)
			}
			if err != nil {
				return err
			}
		}
		return failure
	}
}

// produceValues runs n, and gives out the expressions over its rows in place of req's columns.
func (r *run) produceValues(n plan.Node, exprs []plan.Expr, req request, out consumer) error {
	req.columns = columnList(nil).reading(exprs...)
	return r.produce(n, req, r.computing(nil, exprs, req.columns, out))
}

func (r *run) filter(n *plan.Filter, req request, out consumer) error {
	input := columnList(req.columns).reading(n.Conditions...)
	type state struct {
		filter *eval.Filter
		kept   vector.Scratch
	}
	return r.produce(n.Input, request{columns: input, filters: req.filters, cutoff: req.cutoff}, newLocal(r, func() (*state, error) {
		filter, err := eval.CompileFilter(n.Conditions, input.ids(), r.Session)
		return &state{filter: filter}, err
	}).consumer(untilFailure(r, out, func(s *state, batch *vector.Batch) (*vector.Batch, error) {
		rows, err := s.filter.Select(batch)
		if len(rows) == 0 {
			return nil, err
		}
		return subset(&s.kept, batch.Columns[:len(req.columns)], batch.Rows, rows), nil
	})))
}

// subset returns some ascending rows of the columns, copied only if they are not all.
func subset(scratch *vector.Scratch, columns []*vector.Vector, total int, rows []int32) *vector.Batch {
	if len(rows) < total {
		return scratch.Gather(columns, rows)
	}
	batch := scratch.Batch(total, len(columns))
	copy(batch.Columns, columns)
	return batch
}
