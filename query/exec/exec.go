// Package exec runs an optimized plan: vectorized, push-based and parallel.
//
// Running a node means producing its rows. A scan hands row groups to the workers, and
// each worker pushes its batches up through the consumers of the nodes above, as far as
// the first one that must see all its input. That one then produces in turn. So a query
// runs one pipeline at a time on all workers, and the order of pipelines is the order of
// the recursion.
package exec

import (
	"context"
	"errors"
	"sync"

	"pilaster/internal/memory"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/gate"
	"pilaster/query/function"
	"pilaster/query/plan"
	"pilaster/safets"
)

// Env is what a query runs on.
type Env struct {
	Snapshot *safets.Snapshot
	Session  *function.Session
	Budget   *memory.Budget
	// BlockRows, if set, has scans read row groups in pieces of so many rows, to test the seams.
	BlockRows int
	Workers   int
	Gate      *gate.Gate    // shared by all queries
	TempDir   string        // for what exceeds the budget; empty for the system's
	Profile   *plan.Profile // filled if set
}

// Result is a running query. It is for one goroutine.
type Result struct {
	cancel  context.CancelCauseFunc
	whole   *vector.Batch // what is left to read of a query that has run to its end
	batches chan *vector.Batch
	// A worker waits for release before it reuses the batch that it sent.
	release chan struct{}
	holding bool
	err     error // set before batches is closed
}

var errClosed = errors.New("the result was closed")

// Start runs q until its first batch waits to be read.
func Start(ctx context.Context, q *plan.Query, env *Env) (*Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	result := &Result{cancel: cancel, batches: make(chan *vector.Batch), release: make(chan struct{})}
	go func() {
		defer close(result.batches)
		result.err = runQuery(ctx, q, env, func(_ int, batch *vector.Batch) error {
			env.Gate.Leave() // a client may take any time
			defer env.Gate.Enter(false)
			return result.send(ctx, batch)
		})
	}()
	return result, nil
}

// Run is Start for a query of very few rows, which it keeps. That costs less than another goroutine does.
func Run(ctx context.Context, q *plan.Query, env *Env) *Result {
	var adding sync.Mutex
	rows := buffer.New(columnList(q.Result).types())
	err := runQuery(ctx, q, env, func(_ int, batch *vector.Batch) error {
		adding.Lock()
		defer adding.Unlock()
		rows.Append(batch.Columns, batch.Rows, nil)
		return nil
	})
	if rows.Rows == 0 {
		return &Result{err: err}
	}
	return &Result{whole: &rows.Batch, err: err}
}

func runQuery(ctx context.Context, q *plan.Query, env *Env, out consumer) error {
	env.Gate.Enter(true)
	defer env.Gate.Leave()
	r := newRun(ctx, env)
	defer r.close()
	return Guard(func() error { return r.produce(q.Root, request{columns: q.Result}, out) })
}

func (r *Result) send(ctx context.Context, batch *vector.Batch) error {
	select {
	case r.batches <- batch:
		<-r.release
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Next returns a batch of the query's Result columns, valid until the next call, or nil
// at the end.
func (r *Result) Next() (*vector.Batch, error) {
	if batch := r.whole; batch != nil {
		r.whole = nil
		return batch, nil
	}
	if r.batches == nil {
		return nil, r.err
	}
	if r.holding {
		r.release <- struct{}{}
	}
	var batch *vector.Batch
	if batch, r.holding = <-r.batches; !r.holding {
		return nil, r.err
	}
	return batch, nil
}

// Close stops the query, and returns once nothing reads the snapshot.
func (r *Result) Close() {
	if r.batches == nil {
		return
	}
	r.cancel(errClosed)
	for {
		if batch, _ := r.Next(); batch == nil {
			return
		}
	}
}
