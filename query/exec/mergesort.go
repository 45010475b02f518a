package exec

import (
	"errors"
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/order"
	"pilaster/query/exec/spill"
	"pilaster/query/plan"
)

// mergeWays is the most runs that are merged at once.
const mergeWays = 32

var errRunFull = errors.New("the run is full")

// mergeSort sorts rows that exceed memory, as sorted runs on disk.
type mergeSort struct {
	run   *run
	keys  []plan.SortKey
	keyAt []int
	types []types.Type
	file  *spill.File
}

// runWriter is one worker's runs, and the rows for its next.
type runWriter struct {
	*buffer.Buffer
	runs     [][]spill.Extent
	reserved int64
}

func (r *run) sortOnDisk(n *plan.Sort, exprs []plan.Expr, keyAt []int, req request, out consumer) (err error) {
	m := &mergeSort{run: r, keys: n.Keys, keyAt: keyAt, types: plan.Types(exprs)}
	if m.file, err = r.createFile(); err != nil {
		return err
	}
	defer m.file.Close()
	held := r.reserve()
	defer held.release()
	held.overflow = errRunFull
	workers := newLocal(r, func() (*runWriter, error) { return &runWriter{Buffer: buffer.New(m.types)}, nil })
	err = r.produceValues(n.Input, exprs, request{filters: req.filters}, workers.consumer(func(w *runWriter, _ int, batch *vector.Batch) error {
		w.Append(batch.Columns, batch.Rows, nil)
		if full := held.track(&w.reserved, w.Size()+int64(order.BytesPerRow*w.Rows)) != nil; !full {
			return nil
		}
		_ = held.track(&w.reserved, 0) // returning memory cannot fail
		return m.writeRun(w)
	}))
	var runs [][]spill.Extent
	for _, w := range workers.used() {
		if err == nil {
			err = m.writeRun(w)
		}
		runs = append(runs, w.runs...)
	}
	held.release()
	for err == nil && len(runs) > mergeWays {
		var merged []spill.Extent
		err = m.merge(runs[:mergeWays], m.appendTo(&merged))
		runs = append(runs[mergeWays:], merged)
	}
	if err != nil {
		return err
	}
	return m.merge(runs, func(_ int, batch *vector.Batch) error {
		return out(0, &vector.Batch{Rows: batch.Rows, Columns: batch.Columns[:len(req.columns)]})
	})
}

func (m *mergeSort) appendTo(run *[]spill.Extent) consumer {
	var codec spill.Codec
	return func(_ int, batch *vector.Batch) error {
		extent, err := m.file.Write(&codec, batch)
		*run = append(*run, extent)
		return err
	}
}

func (m *mergeSort) sorted(rows *buffer.Buffer) ([]int32, error) {
	sorter, err := order.New(m.keys, m.run.check)
	if err != nil {
		return nil, err
	}
	return sorter.Sort(pick(rows.Columns, m.keyAt), rows.Rows)
}

func (m *mergeSort) writeRun(w *runWriter) error {
	sorted, err := m.sorted(w.Buffer)
	if err != nil {
		return err
	}
	var run []spill.Extent
	err = m.run.emitInOrder(w.Columns, sorted, m.appendTo(&run))
	w.Buffer, w.runs = buffer.New(m.types), append(w.runs, run)
	return err
}

// merge holds a batch or two of each run, sorts them together, and gives out the rows up to
// the first that is the last held of an unfinished run: no row to come can precede those.
func (m *mergeSort) merge(runs [][]spill.Extent, out consumer) error {
	var (
		codec   spill.Codec
		rows    = buffer.New(m.types)
		origins []int32
		held    = make([]int, len(runs))
	)
	runs = slices.Clone(runs)
	for {
		for i, run := range runs {
			if len(run) == 0 || held[i] >= vector.BatchRows/2 {
				continue
			}
			batch, err := m.file.Read(&codec, run[0], len(m.types))
			if err != nil {
				return err
			}
			rows.Append(batch.Columns, batch.Rows, nil)
			origins = append(origins, slices.Repeat([]int32{int32(i)}, batch.Rows)...)
			runs[i], held[i] = run[1:], held[i]+batch.Rows
		}
		sorted, err := m.sorted(rows)
		if len(sorted) == 0 {
			return err
		}
		ready := 0
		for stop := false; !stop && ready < len(sorted); ready++ {
			origin := origins[sorted[ready]]
			held[origin]--
			stop = held[origin] == 0 && len(runs[origin]) > 0
		}
		if err := m.run.emitInOrder(rows.Columns, sorted[:ready], out); err != nil {
			return err
		}
		rest, waiting := buffer.New(m.types), sorted[ready:]
		rest.Append(rows.Columns, rows.Rows, waiting)
		for i, row := range waiting {
			waiting[i] = origins[row]
		}
		rows, origins = rest, waiting
	}
}
