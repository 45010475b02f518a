package mover

import (
	"maps"
	"sync"
)

// Activity is what the mover has done since the start, and is doing.
type Activity struct {
	Running int64
	Done    map[string]int64 // by kind of job
	// Failure is why its last job of some kind failed, if one did.
	Failure error
}

type tally struct {
	mu sync.Mutex
	Activity
}

// begin counts a job as running until the result is called.
func (t *tally) begin(kind string) (end func(succeeded bool)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Running++
	return func(succeeded bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.Running--; succeeded {
			t.Done[kind]++
		}
	}
}

// Activity is safe at any time.
func (m *Mover) Activity() Activity {
	m.tally.mu.Lock()
	defer m.tally.mu.Unlock()
	a := Activity{Running: m.tally.Running, Done: maps.Clone(m.tally.Done)}
	for _, l := range []*lane{&m.moves, &m.merges, &m.tends} {
		if f := l.failure.Load(); f != nil {
			a.Failure = f.err
		}
	}
	return a
}
