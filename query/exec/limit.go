package exec

import (
	"errors"
	"sync/atomic"

	"pilaster/internal/sqlerr"
	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/hashtable"
	"pilaster/query/plan"
)

func (r *run) limit(n *plan.Limit, req request, out consumer) error {
	offset, err := r.rowCount(n.Offset, 0, sqlerr.InvalidRowCountInOffset, "OFFSET")
	if err != nil {
		return err
	}
	count, err := r.rowCount(n.Count, noLimit, sqlerr.InvalidRowCountInLimit, "LIMIT")
	if err != nil || count == 0 {
		return err
	}
	end := offset + min(count, noLimit-offset)
	ties, err := hashtable.New(plan.Types(n.Ties))
	if err != nil {
		return err
	}

	// Each Limit has its own signal, since an outer one's passes through this call.
	enough := errors.New("enough rows")
	var (
		seen    atomic.Int64
		full    atomic.Bool
		refusal atomic.Pointer[error] // from out
	)
	windows := make([]vector.Scratch, r.workers)
	width := len(req.columns)
	take := func(worker int, batch *vector.Batch) error {
		rows := int64(batch.Rows)
		start := seen.Add(rows) - rows
		from, to := max(offset-start, 0), min(end-start, rows)
		done := end-start <= rows
		if done && n.Ties != nil {
			last := int(max(to-1, 0))
			tied, err := countTies(ties, batch.Columns[width:], last, batch.Rows)
			if err != nil {
				return err
			}
			to = int64(last + tied)
			done = to < rows
		}
		if from < to {
			if err := out(worker, windows[worker].View(batch.Columns[:width], int(from), int(to))); err != nil {
				refusal.CompareAndSwap(nil, &err)
				return err
			}
		}
		if done {
			full.Store(true)
			return enough
		}
		return nil
	}

	if n.Ties != nil {
		err = r.produceValues(n.Input, append(columnList(req.columns).refs(), n.Ties...), request{}, take)
	} else {
		err = r.produce(n.Input, request{columns: req.columns, first: end}, take)
	}
	// err is that of the first worker to stop. Another may have lost rows that count, or
	// this one may have failed on a row that is not needed.
	if refused := refusal.Load(); refused != nil {
		return *refused
	}
	if full.Load() {
		return nil
	}
	return err
}

// countTies returns how many rows from the given one on equal the first that the table saw.
func countTies(table *hashtable.Table, keys []*vector.Vector, from, to int) (int, error) {
	rest := new(vector.Scratch).View(keys, from, to)
	groups, _, err := table.Assign(rest.Columns, rest.Rows)
	tied := 0
	for tied < len(groups) && groups[tied] == 0 {
		tied++
	}
	return tied, err
}

func (r *run) rowCount(e plan.Expr, absent int64, negative sqlerr.Code, clause string) (int64, error) {
	if e == nil {
		return absent, nil
	}
	value, err := eval.Constant(e, r.Session)
	switch {
	case err != nil || value.Null:
		return absent, err
	case value.Word < 0:
		return 0, sqlerr.New(negative, "%s must not be negative", clause)
	default:
		return value.Word, nil
	}
}
