package exec

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"pilaster/internal/memory"
	"pilaster/internal/sqlerr"
	"pilaster/internal/vector"
	"pilaster/query/exec/scan"
	"pilaster/query/exec/spill"
	"pilaster/query/plan"
)

// run is one execution of a query.
type run struct {
	*Env
	ctx     context.Context
	workers int
	account *memory.Account
	shared  map[*plan.Shared]*stored
	timer   *timer // nil without a profile

	work       map[*plan.Work]*stored
	loops      map[*plan.Work]*loop
	overflowed map[plan.Node]bool // the nodes that have not fitted memory
	files      []*spill.File
	lastColumn plan.ColumnID // the executor's own columns count down from 0
}

func newRun(ctx context.Context, env *Env) *run {
	r := &run{Env: env, ctx: ctx, workers: max(env.Workers, 1), account: env.Budget.Open(), loops: map[*plan.Work]*loop{}}
	r.shared, r.work, r.overflowed = map[*plan.Shared]*stored{}, map[*plan.Work]*stored{}, map[plan.Node]bool{}
	if env.Profile != nil {
		r.timer = newTimer(r.workers)
	}
	return r
}

func (r *run) close() {
	for _, file := range r.files {
		file.Close()
	}
	r.account.Close()
}

// request is what a node's consumer asks of it.
type request struct {
	// columns are those of each batch, in order.
	columns []plan.Column
	// filters name rows that the consumer will drop. The node may leave them out.
	filters []keyFilter
	// first, if not 0, is how many rows the consumer will read.
	first int64
	// cutoff, if set, names further rows that the consumer will drop, as it learns of them.
	cutoff *scan.Cutoff
}

// consumer takes batches of at least one row, each valid only during the call. Calls for
// different workers may overlap. Ordered rows all come from worker 0.
type consumer func(worker int, batch *vector.Batch) error

// produce runs n to its end.
func (r *run) produce(n plan.Node, req request, out consumer) error {
	if err := r.check(); err != nil {
		return err
	}
	if r.timer != nil {
		var leave func()
		out, leave = r.timer.enter(r.Profile.Of(n), out)
		defer leave()
	}
	switch n := n.(type) {
	case *plan.Scan:
		return r.scan(n, req, out)
	case *plan.SystemScan:
		return r.systemScan(n, req, out)
	case *plan.Values:
		return r.values(n, req, out)
	case *plan.SharedScan:
		return r.sharedScan(n, req, out)
	case *plan.Recursion:
		return r.recursion(n, req, out)
	case *plan.WorkScan:
		return r.workScan(n, req, out)
	case *plan.Union:
		return r.union(n, req, out)
	case *plan.Filter:
		return r.filter(n, req, out)
	case *plan.Project:
		return r.project(n, req, out)
	case *plan.Expand:
		return r.expand(n, req, out)
	case *plan.Join:
		return r.join(n, req, out)
	case *plan.Aggregate:
		return r.aggregate(n, req, out)
	case *plan.Sort:
		return r.sort(n, req, out)
	case *plan.Limit:
		return r.limit(n, req, out)
	case *plan.Window:
		return r.window(n, req, out)
	default:
		return fmt.Errorf("the plan holds a node of kind %T, which cannot run", n)
	}
}

// check returns the reason to stop, if there is one. It is also where workers take turns.
func (r *run) check() error {
	r.Gate.Yield()
	select {
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	default:
		return nil
	}
}

// parallel runs tasks 0 to n-1, each on the next free worker, until one fails.
// The caller is worker 0.
func (r *run) parallel(n int, task func(worker, index int) error) error {
	var (
		next    atomic.Int64
		failure atomic.Pointer[error]
		others  sync.WaitGroup
	)
	hired := 1
	var work func(worker int)
	// hire starts more workers while there are tasks for them and no other query wants their turns.
	hire := func() {
		for ; hired < r.workers && int(next.Load()) < n && r.Gate.TryEnter(); hired++ {
			worker, stop := hired, r.timer.fork(hired)
			others.Go(func() {
				defer r.Gate.Leave()
				defer stop()
				work(worker)
			})
		}
	}
	work = func(worker int) {
		err := Guard(func() error {
			for failure.Load() == nil {
				index := int(next.Add(1) - 1)
				if index >= n {
					break
				}
				if worker == 0 {
					hire()
				}
				if err := r.check(); err != nil {
					return err
				}
				if err := task(worker, index); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			failure.CompareAndSwap(nil, &err)
		}
	}
	if work(0); hired > 1 {
		r.Gate.Leave()
		others.Wait()
		r.Gate.Enter(true)
	}
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// tasks is parallel for work that needs no state of a worker's.
func (r *run) tasks(n int, task func(index int) error) error {
	return r.parallel(n, func(_, index int) error { return task(index) })
}

// chunks runs task on rows 0 to n-1 in parallel, a batch at a time.
func (r *run) chunks(n int, task func(worker, from, to int) error) error {
	return r.parallel((n+vector.BatchRows-1)/vector.BatchRows, func(worker, index int) error {
		from := index * vector.BatchRows
		return task(worker, from, min(from+vector.BatchRows, n))
	})
}

// Guard turns a panic into the failure of one query.
func Guard(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a query panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause)
		}
	}()
	return f()
}

// local is an operator's state for each worker, made on first use.
type local[T any] struct {
	states []*T
	create func() (*T, error)
}

func newLocal[T any](r *run, create func() (*T, error)) *local[T] {
	return &local[T]{states: make([]*T, r.workers), create: create}
}

func (l *local[T]) get(worker int) (*T, error) {
	if l.states[worker] == nil {
		state, err := l.create()
		if err != nil {
			return nil, err
		}
		l.states[worker] = state
	}
	return l.states[worker], nil
}

// consumer returns a consumer that gives f the worker's state.
func (l *local[T]) consumer(f func(state *T, worker int, batch *vector.Batch) error) consumer {
	return func(worker int, batch *vector.Batch) error {
		state, err := l.get(worker)
		if err != nil {
			return err
		}
		return f(state, worker, batch)
	}
}

// used returns the states that were made.
func (l *local[T]) used() []*T {
	var used []*T
	for _, state := range l.states {
		if state != nil {
			used = append(used, state)
		}
	}
	return used
}
