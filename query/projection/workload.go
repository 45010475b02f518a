package projection

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/parse"
	"pilaster/query/plan"
	"pilaster/query/setting"
)

// Bounds on what a Workload keeps.
const (
	maxShapes    = 256
	maxTextBytes = 32 << 10
	// quick is the time below which no projection would be worth its upkeep.
	quick = time.Millisecond
)

// Run is a query as it was asked.
type Run struct {
	Statement  parse.Statement
	ParamTypes []types.Type
	Params     []types.Value
	Settings   *setting.Values
}

// Recorded is the queries that differ only in their constants. Its Run is the last of them.
type Recorded struct {
	Run
	Runs int
	Time time.Duration // of all together

	// worth is its time plus the floor when it last ran.
	worth time.Duration
}

// Workload is a bounded record of the queries that took a while. The zero Workload is empty.
type Workload struct {
	mu     sync.Mutex
	shapes map[uint64]*Recorded
	// floor is the worth of the last one dropped, so that what is new outlasts what is no longer asked.
	floor time.Duration
}

var shapeSeed = maphash.MakeSeed()

// shapeOf returns a hash of a bound query's tables, columns and functions, and whether it reads a table.
func shapeOf(q *plan.Query) (hash uint64, readsTable bool) {
	var h maphash.Hash
	h.SetSeed(shapeSeed)
	tree.RewriteNested(q.Root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Scan:
			maphash.WriteComparable(&h, n.Table.ID)
			readsTable = true
		case *plan.Aggregate:
			for _, call := range n.Calls {
				maphash.WriteComparable(&h, call.Fn)
			}
		}
		tree.EachExpr(n, func(e plan.Expr) {
			plan.Contains(e, func(e plan.Expr) bool {
				switch e := e.(type) {
				case *plan.Ref:
					maphash.WriteComparable(&h, e.Column.ID)
				case *plan.Call:
					if len(e.Args) > 1 {
						maphash.WriteComparable(&h, e.Fn)
					}
				}
				return false
			})
		})
		return n
	})
	return h.Sum64(), readsTable
}

// Note records a run of a bound query.
func (w *Workload) Note(q *plan.Query, run Run, took time.Duration) {
	size := len(run.Statement.Text)
	for _, param := range run.Params {
		size += len(param.Bytes)
	}
	if took < quick || size > maxTextBytes {
		return
	}
	hash, readsTable := shapeOf(q)
	if !readsTable {
		return
	}
	run.Params = tree.Map(run.Params, func(v types.Value) types.Value {
		v.Bytes = slices.Clone(v.Bytes)
		return v
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.shapes[hash]
	if r == nil {
		w.makeRoom()
		r = new(Recorded)
		w.shapes[hash] = r
	}
	r.Run, r.Runs, r.Time = run, r.Runs+1, r.Time+took
	r.worth = w.floor + r.Time
}

func (w *Workload) makeRoom() {
	if w.shapes == nil {
		w.shapes = map[uint64]*Recorded{}
	}
	if len(w.shapes) == maxShapes {
		least := slices.MinFunc(slices.Collect(maps.Keys(w.shapes)), func(a, b uint64) int { return int(w.shapes[a].worth - w.shapes[b].worth) })
		w.floor = w.shapes[least].worth
		delete(w.shapes, least)
	}
}

// Queries returns the record, the costliest first.
func (w *Workload) Queries() (queries []Recorded) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.shapes {
		queries = append(queries, *r)
	}
	slices.SortFunc(queries, func(a, b Recorded) int { return int(b.Time - a.Time) })
	return queries
}
