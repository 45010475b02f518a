package exec

import (
	"errors"
	"sync"
	"time"

	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/hashtable"
	"pilaster/query/plan"
)

// buildTimePerRow is about what it costs to read a row and put it in a hash table.
const buildTimePerRow = 20 * time.Nanosecond

// recurrence is one run of a Recursion.
type recurrence struct {
	*plan.Recursion
	run       *run
	out       consumer
	positions []int // of the requested columns
	views     vector.Scratch

	held      *reservation
	seen      *hashtable.Table // nil unless Distinct
	seenBytes int64
	fresh     []int32
}

// recursion puts out each step's rows as soon as it has them, so that a LIMIT can end it.
//
// At first every step runs the recursive term anew, which lets its joins read only the rows
// that the step asks for. Once that has cost as much as hashing all their other inputs would,
// the rest of the steps go round one standing pipeline.
func (r *run) recursion(n *plan.Recursion, req request, out consumer) (err error) {
	c := &recurrence{Recursion: n, run: r, out: out, positions: columnList(n.Columns).positions(req.columns), held: r.reserve()}
	defer c.held.release()
	if n.Distinct {
		if c.seen, err = hashtable.New(columnList(n.Columns).types()); err != nil {
			return err
		}
	}
	last, next := r.reserve(), r.reserve()
	defer last.release()
	defer next.release()
	defer r.setWork(n.Work, nil)
	loop, spent := c.newLoop(), time.Duration(0)
	for term := 0; ; term = 1 {
		start := time.Now()
		rows, err := r.collect(n.Inputs[term], columnList(n.Sources[term]).refs(), nil, next)
		if spent += time.Duration(term) * time.Since(start); err == nil {
			err = c.admit(rows)
		}
		if err != nil || rows.Rows == 0 {
			return err
		}
		last.release()
		if loop != nil && spent >= time.Duration(loop.builtRows)*buildTimePerRow {
			if err := loop.finish(rows); err == nil || loop.started {
				return err
			}
			loop = nil // the tables do not fit, or fail on a row that no step may need
		}
		r.setWork(n.Work, &stored{rows: rows})
		last, next = next, last
	}
}

// admit drops those of a step's rows that were seen before, and puts out the others.
func (c *recurrence) admit(rows *buffer.Buffer) error {
	if c.seen != nil {
		if err := c.dropSeen(rows); err != nil {
			return err
		}
	}
	for from := 0; from < rows.Rows; from += vector.BatchRows {
		if err := c.out(0, c.views.View(pick(rows.Columns, c.positions), from, min(from+vector.BatchRows, rows.Rows))); err != nil {
			return err
		}
	}
	return c.run.check()
}

func (c *recurrence) dropSeen(rows *buffer.Buffer) error {
	c.fresh = c.fresh[:0]
	for from := 0; from < rows.Rows; from += vector.BatchRows {
		batch := c.views.View(rows.Columns, from, min(from+vector.BatchRows, rows.Rows))
		_, fresh, err := c.seen.Assign(batch.Columns, batch.Rows)
		if err != nil {
			return err
		}
		for _, row := range fresh {
			c.fresh = append(c.fresh, int32(from)+row)
		}
	}
	if len(c.fresh) == 0 {
		rows.Rows = 0
	} else if len(c.fresh) < rows.Rows {
		kept := buffer.New(columnList(c.Columns).types())
		kept.Append(rows.Columns, rows.Rows, c.fresh)
		*rows = *kept
	}
	return c.held.track(&c.seenBytes, c.seen.Size())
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

// loop runs a recursive term once for all its steps: its WorkScan goes on putting out what the
// pipeline above it has made, so expressions are compiled and hash tables built only once.
type loop struct {
	*recurrence
	joins     map[*plan.Join]bool // on the way from the WorkScan up, and whether each builds its left side
	builtRows int64               // that the other inputs of those read
	started   bool

	mu         sync.Mutex
	last, next *buffer.Buffer
}

var errNotInMemory = errors.New("an optional index does not fit memory")

// newLoop returns nil unless the recursive term handles each row of a step on its own.
func (c *recurrence) newLoop() *loop {
	l := &loop{recurrence: c, joins: map[*plan.Join]bool{}}
	for node := c.Inputs[1]; ; {
		switch n := node.(type) {
		case *plan.WorkScan:
			if n.Work != c.Work {
				return nil
			}
			return l
		case *plan.Project, *plan.Filter, *plan.Expand:
			node = plan.Inputs(n)[0]
		case *plan.Join:
			built, buildLeft := n.Right, plan.ReadsWork(n.Right, c.Work)
			if node = n.Left; buildLeft {
				node, built = n.Right, n.Left
			}
			if n.Kind == plan.FullJoin || buildLeft && (n.Kind != plan.InnerJoin || plan.ReadsWork(built, c.Work)) {
				return nil
			}
			l.joins[n], l.builtRows = buildLeft, l.builtRows+c.run.rowsRead(built)
		default:
			return nil
		}
	}
}

// rowsRead counts the rows of the tables that n scans.
func (r *run) rowsRead(n plan.Node) (rows int64) {
	if scan, ok := n.(*plan.Scan); ok {
		return r.Snapshot.Table(scan.Table.ID).Usage().Rows
	}
	for _, input := range plan.Inputs(n) {
		rows += r.rowsRead(input)
	}
	return rows
}

// finish runs all the steps that follow the one that gave rows.
func (l *loop) finish(rows *buffer.Buffer) error {
	r, columns := l.run, columnList(l.Columns).types()
	l.last, l.next = buffer.New(columns), buffer.New(columns)
	l.last.Append(rows.Columns, rows.Rows, nil)
	r.loops[l.Work] = l
	defer delete(r.loops, l.Work)
	var reserved int64
	return r.produce(l.Inputs[1], request{columns: l.Sources[1]}, func(_ int, batch *vector.Batch) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.next.Append(batch.Columns, batch.Rows, nil)
		return l.held.track(&reserved, l.last.Size()+l.next.Size())
	})
}

func (r *run) workScan(n *plan.WorkScan, req request, out consumer) error {
	l := r.loops[n.Work]
	if l == nil {
		return r.read(r.work[n.Work], n.Columns, req, out)
	}
	positions := columnList(n.Columns).positions(req.columns)
	var view vector.Scratch
	for l.started = true; l.last.Rows > 0; {
		var err error
		if l.last.Rows <= vector.BatchRows {
			err = out(0, view.View(pick(l.last.Columns, positions), 0, l.last.Rows))
		} else {
			err = r.read(&stored{rows: l.last}, n.Columns, req, out)
		}
		if err == nil {
			err = l.admit(l.next)
		}
		if err != nil {
			return err
		}
		l.last, l.next = l.next, l.last
		l.next.Reset()
	}
	return nil
}

// loopJoin returns n as it must run if it is in a standing pipeline, or else nil.
func (r *run) loopJoin(n *plan.Join) *plan.Join {
	for _, l := range r.loops {
		if buildLeft, ok := l.joins[n]; ok {
			standing := *n
			standing.BuildLeft, standing.ProbeFirst, standing.Nearest = buildLeft, false, nil
			return &standing
		}
	}
	return nil
}
