package exec

import (
	"pilaster/columnstore"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/scan"
	"pilaster/query/plan"
)

func (r *run) scan(n *plan.Scan, req request, out consumer) error {
	scanners := newLocal(r, func() (*scan.Scanner, error) { return scan.New(n, req.columns, req.filters, req.cutoff, r.Session) })
	first, err := scanners.get(0)
	if err != nil {
		return err
	}
	table := r.Snapshot.Table(n.Table.ID)
	groups, err := first.Groups(table)
	if err != nil {
		return err
	}
	measured := new(plan.Measured)
	if r.Profile != nil {
		measured = r.Profile.Of(n)
		measured.BlocksSkipped.Add(int64(max(len(table.Groups())-len(groups), 0)))
	}
	if r.BlockRows > 0 {
		groups = scan.Pieces(groups, r.BlockRows)
	}
	if req.cutoff != nil {
		groups = req.cutoff.Order(n, groups)
	}
	// Waking another worker costs more than reading one row group does.
	rows := 0
	for i := 0; i < len(groups) && rows <= columnstore.BlockRows; i++ {
		if !first.Skips(groups[i]) {
			rows += groups[i].Len()
		}
	}
	var ahead scan.ReadAhead
	read := func(worker, index int) error {
		scanner, err := scanners.get(worker)
		if err != nil {
			return err
		}
		if scanner.Skips(groups[index]) {
			measured.BlocksSkipped.Add(1)
			return nil
		}
		measured.Blocks.Add(1)
		defer ahead.Note(scanner, index)
		return scanner.Read(groups[index], func(batch *vector.Batch) error { return out(worker, batch) })
	}
	if req.first > 0 && len(groups) > 0 { // one group often fills a LIMIT, and with the same rows each time
		if err := read(0, 0); err != nil {
			return err
		}
		groups = groups[1:]
	}
	ahead.Begin(groups)
	return r.parallelIf(rows > columnstore.BlockRows, len(groups), read)
}

func (r *run) values(n *plan.Values, req request, out consumer) error {
	positions := columnList(n.Columns).positions(req.columns)
	rows := buffer.New(columnList(req.columns).types())
	for _, row := range n.Rows {
		for i, at := range positions {
			value, err := eval.Constant(row[at], r.Session)
			if err != nil {
				return err
			}
			rows.Columns[i].AppendValue(value)
		}
	}
	return r.emitInOrder(rows.Columns, vector.AllRows(len(n.Rows)), out)
}

func (r *run) systemScan(n *plan.SystemScan, req request, out consumer) error {
	loaded, err := n.Load(r.Session)
	if err != nil {
		return err
	}
	var columns []*vector.Vector
	for _, at := range columnList(n.Columns).positions(req.columns) {
		columns = append(columns, loaded[at])
	}
	return r.emitInOrder(columns, vector.AllRows(loaded[0].Len()), out)
}

func (r *run) union(n *plan.Union, req request, out consumer) error {
	positions := columnList(n.Columns).positions(req.columns)
	for i, input := range n.Inputs {
		sources := n.Sources[i]
		var from request
		for _, at := range positions {
			from.columns = append(from.columns, sources[at])
		}
		rename := func(id plan.ColumnID) (plan.Column, bool) {
			if at := columnList(n.Columns).index(id); at >= 0 {
				return sources[at], true
			}
			return plan.Column{}, false
		}
		from.filters, from.cutoff = renamed(req.filters, rename), renamedCutoff(req.cutoff, rename)
		if err := r.produce(input, from, out); err != nil {
			return err
		}
	}
	return nil
}

// ordered reports whether n's rows come in an order that the query asked for.
func ordered(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Sort:
		return true
	case *plan.Project, *plan.Filter, *plan.Expand, *plan.Limit:
		return ordered(plan.Inputs(n)[0])
	default:
		return false
	}
}

// emitInOrder gives out the listed rows of the columns, from worker 0.
func (r *run) emitInOrder(columns []*vector.Vector, rows []int32, out consumer) error {
	var scratch vector.Scratch
	for from := 0; from < len(rows); from += vector.BatchRows {
		if err := r.check(); err != nil {
			return err
		}
		if err := out(0, scratch.Gather(columns, rows[from:min(from+vector.BatchRows, len(rows))])); err != nil {
			return err
		}
	}
	return nil
}
