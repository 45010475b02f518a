package exec

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/frame"
	"pilaster/query/exec/order"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// stretchRows is how many rows of a partition on disk are computed at a time, if no call needs more.
const stretchRows = 2 * vector.BatchRows

// windowStream computes one partition that exceeds memory, a stretch of sorted rows at a
// time. Stretches overlap by what the calls reach, and running aggregates carry the rest.
type windowStream struct {
	*windowing
	reach frame.Reach
	out   consumer

	pending  *buffer.Buffer
	emitted  int // of the pending rows
	due      int // how many make a stretch
	outside  function.Outside
	totals   []*vector.Vector // by call: the result that every row has, if there is one
	held     *reservation
	reserved int64
}

// newStream returns nil if some call needs the whole partition at hand.
func (w *windowing) newStream(out consumer) *windowStream {
	s := &windowStream{windowing: w, out: out, due: stretchRows, totals: make([]*vector.Vector, len(w.calls))}
	for _, c := range w.calls {
		reach, ok := c.frame.Reach(c.WindowCall)
		if !ok {
			return nil
		}
		s.reach = frame.Reach{Back: max(s.reach.Back, reach.Back), Ahead: max(s.reach.Ahead, reach.Ahead), Peers: s.reach.Peers || reach.Peers}
	}
	return s
}

// stream runs the window over its input, which is on disk. values are the columns of its rows.
func (s *windowStream) stream(values []plan.Expr) (err error) {
	r := s.run
	s.held, s.pending, s.outside.After = r.reserve(), buffer.New(plan.Types(values)), int64(r.storedBy(s.Input).count())
	defer s.held.release()
	for i := range s.calls {
		if err := s.prepare(i); err != nil {
			return err
		}
	}
	take := func(_ int, batch *vector.Batch) error {
		s.pending.Append(batch.Columns, batch.Rows, nil)
		if s.outside.After -= int64(batch.Rows); s.pending.Rows < s.due && s.outside.After > 0 {
			return nil
		}
		return s.advance(plan.Types(values))
	}
	all := request{columns: make([]plan.Column, len(values))}
	return r.sortOnDisk(&plan.Sort{Input: s.Input, Keys: s.OrderBy}, values, s.keys, all, take)
}

// prepare computes an aggregate over the whole partition, or starts the carry of a running one.
func (s *windowStream) prepare(i int) (err error) {
	c := &s.calls[i]
	switch {
	case c.Fn.Aggregate == nil:
	case c.frame.IsWhole():
		total := &plan.Aggregate{Input: s.Input, Calls: []plan.AggregateCall{{Column: c.Column, Fn: c.Fn, Args: c.Args, Filter: c.Filter}}}
		return s.run.aggregate(total, request{columns: plan.Defined(total)}, func(_ int, batch *vector.Batch) error {
			s.totals[i] = batch.Columns[0].Clone()
			return nil
		})
	case c.Frame.Start.Kind == plan.UnboundedPreceding:
		if c.carry, err = c.Fn.Aggregate(eval.NewCall(c.Args, c.Column.Type, s.run.Session)); err == nil {
			c.carry.Resize(1)
		}
	}
	return err
}

// advance gives out the pending rows that have all they need, and drops those that no others need.
func (s *windowStream) advance(columnTypes []types.Type) error {
	n := s.pending.Rows
	if err := s.run.track(s.held, &s.reserved, s.pending.Size()+int64(n*(order.BytesPerRow+callBytesPerRow*len(s.calls)))); err != nil {
		return err
	}
	s.rows = s.pending
	rows, _, err := s.arrange(s.rows.Columns, vector.Sequence(n), []int32{0, int32(n)}, false)
	if err != nil {
		return err
	}
	rows.Outside = s.outside
	boundary := func(row int) (at, runs int) {
		if runs, _ = slices.BinarySearch(rows.Peers, int32(max(row, 0))+1); !s.reach.Peers {
			return max(row, 0), 0
		}
		return int(rows.Peers[runs-1]), runs - 1
	}
	ready := n
	if s.outside.After > 0 {
		ready, _ = boundary(n - max(s.reach.Ahead, 1))
	}
	if ready > s.emitted {
		if err := s.emit(rows, ready); err != nil {
			return err
		}
	}
	dropped, runs := boundary(s.emitted - s.reach.Back)
	for i := range s.calls {
		if err := s.calls[i].addToCarry(s.pending.Columns, dropped); err != nil {
			return err
		}
	}
	rest := buffer.New(columnTypes)
	rest.Append(s.pending.Columns, n, vector.Sequence(n)[dropped:])
	s.outside.Before, s.outside.RunsBefore = s.outside.Before+int64(dropped), s.outside.RunsBefore+int64(runs)
	s.pending, s.emitted, s.due = rest, s.emitted-dropped, 2*rest.Rows+stretchRows
	return nil
}

func (s *windowStream) emit(rows *function.WindowRows, ready int) error {
	held := s.run.reserve()
	defer held.release()
	columns := slices.Clip(s.pending.Columns)
	for i := range s.calls {
		c, result := &s.calls[i], vector.New(s.calls[i].Column.Type.Class())
		if s.totals[i] != nil {
			result.Gather(s.totals[i], make([]int32, rows.Len()))
		} else if err := s.call(c, *rows, columns, result, held); err != nil {
			return err
		}
		if s.totals[i] == nil && c.frame.KeepsFirst(c.WindowCall) {
			s.totals[i] = result.Clone()
		}
		columns = append(columns, result)
	}
	err := s.run.emitInOrder(pick(columns, s.outputs), vector.Sequence(ready)[s.emitted:], s.out)
	s.emitted = ready
	return err
}

// addToCarry adds the first so many rows to the call's carry, if it has one.
func (c *windowCall) addToCarry(columns []*vector.Vector, rows int) error {
	if c.carry == nil {
		return nil
	}
	update, only := c.updater(columns), make([]int32, vector.BatchRows)
	for from := 0; from < rows; from += vector.BatchRows {
		to := min(from+vector.BatchRows, rows)
		if err := update(c.carry, only[:to-from], from, to); err != nil {
			return err
		}
	}
	return nil
}
