package exec

import (
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/hashtable"
	"pilaster/query/plan"
)

// recursion puts out each step's rows as soon as it has them, so that a LIMIT can end it.
func (r *run) recursion(n *plan.Recursion, req request, out consumer) error {
	var seen *hashtable.Table
	if n.Distinct {
		var err error
		if seen, err = hashtable.New(columnList(n.Columns).types()); err != nil {
			return err
		}
	}
	var seenBytes int64
	held, last, next := r.reserve(), r.reserve(), r.reserve()
	defer held.release()
	defer last.release()
	defer next.release()
	defer r.setWork(n.Work, nil)
	positions := columnList(n.Columns).positions(req.columns)
	for term := 0; ; term = 1 {
		rows, err := r.collect(n.Inputs[term], columnList(n.Sources[term]).refs(), nil, next)
		if err == nil && seen != nil {
			if rows, err = unseen(rows, seen); err == nil {
				err = held.track(&seenBytes, seen.Size())
			}
		}
		if err != nil || rows.Rows == 0 {
			return err
		}
		if err := r.emitInOrder(pick(rows.Columns, positions), vector.AllRows(rows.Rows), out); err != nil {
			return err
		}
		r.setWork(n.Work, &stored{rows: rows})
		last.release()
		last, next = next, last
	}
}

// setWork gives a recursion its next rows, and forgets what was computed from the last.
func (r *run) setWork(work *plan.Work, rows *stored) {
	r.work[work] = rows
	for source, s := range r.shared {
		if source.Input != nil && plan.ReadsWork(source.Input, work) {
			_ = r.account.Grow(-s.bytes) // returning memory cannot fail
			delete(r.shared, source)
		}
	}
}

// unseen returns the rows that the table lacks, and adds them to it.
func unseen(rows *buffer.Buffer, seen *hashtable.Table) (*buffer.Buffer, error) {
	var window vector.Scratch
	var kept []int32
	for from := 0; from < rows.Rows; from += vector.BatchRows {
		batch := window.View(rows.Columns, from, min(from+vector.BatchRows, rows.Rows))
		_, fresh, err := seen.Assign(batch.Columns, batch.Rows)
		if err != nil {
			return nil, err
		}
		for _, row := range fresh {
			kept = append(kept, int32(from)+row)
		}
	}
	return &buffer.Buffer{Batch: *new(vector.Scratch).Gather(rows.Columns, kept)}, nil
}
