package exec

import (
	"hash/maphash"
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/spill"
	"pilaster/query/plan"
)

// stored is rows that a SharedScan reads: in memory, or else in extents of a file.
type stored struct {
	rows    *buffer.Buffer
	bytes   int64 // that they take of the account
	file    *spill.File
	extents []spill.Extent
	ordered bool
	// indivisible marks a partition whose rows all have one key.
	indivisible bool
}

func (s *stored) count() (rows int) {
	for _, extent := range s.extents {
		rows += extent.Rows
	}
	return rows
}

func (r *run) sharedScan(n *plan.SharedScan, req request, out consumer) error {
	if n.Source.Repeated {
		return r.union(&plan.Union{Columns: n.Columns, Inputs: []plan.Node{n.Source.Input}, Sources: [][]plan.Column{n.Source.Columns}}, req, out)
	}
	s := r.shared[n.Source]
	if s == nil {
		var err error
		if s, err = r.store(n.Source.Input, n.Source.Columns); err != nil {
			return err
		}
		r.shared[n.Source] = s
	}
	return r.read(s, n.Columns, req, out)
}

func (r *run) read(s *stored, all columnList, req request, out consumer) error {
	positions := all.positions(req.columns)
	if s.rows == nil {
		codecs := make([]spill.Codec, r.workers)
		return r.parallelIf(!s.ordered, len(s.extents), func(worker, index int) error {
			batch, err := s.file.Read(&codecs[worker], s.extents[index], len(all))
			if err != nil {
				return err
			}
			return out(worker, &vector.Batch{Rows: batch.Rows, Columns: pick(batch.Columns, positions)})
		})
	}
	columns, windows := pick(s.rows.Columns, positions), make([]vector.Scratch, r.workers)
	if s.ordered {
		return r.emitInOrder(columns, vector.AllRows(s.rows.Rows), out)
	}
	return r.chunks(s.rows.Rows, func(worker, from, to int) error {
		return out(worker, windows[worker].View(columns, from, to))
	})
}

// store runs n, and keeps its rows until the query ends.
func (r *run) store(n plan.Node, columns columnList) (*stored, error) {
	s := &stored{ordered: ordered(n)}
	return s, r.attempt(&plan.Filter{}, func(held *reservation) (err error) {
		if s.rows, err = r.collect(n, columns.refs(), nil, held); err == nil {
			s.bytes = held.held.Swap(0) // the account returns them when it closes
		}
		return err
	}, func() (err error) {
		if s.file, err = r.createFile(); err != nil {
			return err
		}
		codecs, extents := make([]spill.Codec, r.workers), make([][]spill.Extent, r.workers)
		err = r.produce(n, request{columns: columns}, func(worker int, batch *vector.Batch) error {
			extent, err := s.file.Write(&codecs[worker], batch)
			extents[worker] = append(extents[worker], extent)
			return err
		})
		s.extents = slices.Concat(extents...)
		return err
	})
}

// createFile returns a file that is closed when the query ends, if not before.
func (r *run) createFile() (*spill.File, error) {
	file, err := spill.Create(r.TempDir)
	if err == nil {
		r.files = append(r.files, file)
	}
	return file, err
}

// scanOf returns a node that reads s.
func (r *run) scanOf(s *stored, columns []plan.Column) plan.Node {
	source := &plan.Shared{Columns: columns}
	r.shared[source] = s
	return &plan.SharedScan{Source: source, Columns: columns}
}

// storedBy returns the rows that n reads, if it is a scan of some on disk.
func (r *run) storedBy(n plan.Node) *stored {
	if scan, ok := n.(*plan.SharedScan); ok && r.shared[scan.Source] != nil && r.shared[scan.Source].rows == nil {
		return r.shared[scan.Source]
	}
	return nil
}

func (r *run) divisible(n plan.Node) bool { return r.storedBy(n) == nil || !r.storedBy(n).indivisible }

func (r *run) newColumn(t types.Type) plan.Column {
	r.lastColumn--
	return plan.Column{ID: r.lastColumn, Type: t}
}

// partitions is the rows of a node on disk, divided by a hash of some keys.
type partitions struct {
	file  *spill.File
	scans [spill.Fanout]plan.Node
	keys  []plan.Expr // which read the keys as they were computed
}

// partition runs n into partitions. The caller closes their file.
func (r *run) partition(n plan.Node, req request, keys []plan.Expr, seed maphash.Seed) (p partitions, err error) {
	columns := columnList(slices.Clip(req.columns))
	for _, key := range keys {
		columns = append(columns, r.newColumn(key.Type()))
	}
	p.keys = columns[len(req.columns):].refs()
	if p.file, err = r.createFile(); err != nil {
		return p, err
	}
	workers := newLocal(r, func() (*spill.Partitioner, error) {
		return spill.NewPartitioner(p.file, seed, columns.types(), len(keys))
	})
	values := append(columnList(req.columns).refs(), keys...)
	err = r.produceValues(n, values, request{filters: req.filters}, workers.consumer(func(w *spill.Partitioner, _ int, batch *vector.Batch) error {
		return w.Add(batch)
	}))
	var parts [spill.Fanout]stored
	var ones, zeros [spill.Fanout]uint64
	for _, w := range workers.used() {
		if err == nil {
			err = w.Finish()
		}
		for i := range parts {
			parts[i].extents = append(parts[i].extents, w.Extents[i]...)
			ones[i], zeros[i] = ones[i]|w.Ones[i], zeros[i]|w.Zeros[i]
		}
	}
	for i := range parts {
		parts[i].file, parts[i].ordered, parts[i].indivisible = p.file, ordered(n), ones[i]&zeros[i] == 0
		p.scans[i] = r.scanOf(&parts[i], columns)
	}
	return p, err
}

// byPartition runs an operator that works on rows with equal keys, once for each partition.
func (r *run) byPartition(n plan.Node, req request, keys []plan.Expr, run func(input plan.Node, keys []plan.Expr) error) error {
	p, err := r.partition(n, req, keys, maphash.MakeSeed())
	for i := 0; i < len(p.scans) && err == nil; i++ {
		if len(keys) > 0 || i == 0 { // without keys, the first has every row
			err = run(p.scans[i], p.keys)
		}
	}
	if err == nil {
		p.file.Close()
	}
	return err
}
