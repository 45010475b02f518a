package exec

import (
	"time"

	"pilaster/internal/vector"
	"pilaster/query/plan"
)

// timer charges each worker's time to the node whose code it is running.
type timer struct{ workers []stopwatch }

type stopwatch struct {
	node  *plan.Measured // nil outside the plan
	since time.Time
}

func newTimer(workers int) *timer { return &timer{make([]stopwatch, workers)} }

// turn starts charging the node, and returns the one charged until now.
func (s *stopwatch) turn(node *plan.Measured) *plan.Measured {
	last, now := s.node, time.Now()
	if last != nil {
		last.Nanos.Add(int64(now.Sub(s.since)))
	}
	s.node, s.since = node, now
	return last
}

// enter starts a node on worker 0. The consumer that it returns counts the node's rows,
// and charges the time in out to the node's parent.
func (t *timer) enter(node *plan.Measured, out consumer) (counted consumer, leave func()) {
	parent := t.workers[0].turn(node)
	counted = func(worker int, batch *vector.Batch) error {
		node.Rows.Add(int64(batch.Rows))
		watch := &t.workers[worker]
		defer watch.turn(watch.turn(parent))
		return out(worker, batch)
	}
	return counted, func() { t.workers[0].turn(parent) }
}

// fork starts a worker on the node that worker 0 is in. A nil timer does nothing.
func (t *timer) fork(worker int) (stop func()) {
	if t == nil {
		return func() {}
	}
	t.workers[worker].turn(t.workers[0].node)
	return func() { t.workers[worker].turn(nil) }
}
