package mover

import (
	"context"
	"time"
)

const (
	// An elective job rests this many times as long as it has worked, while queries want every processor.
	restFactor = 64
	restStep   = 2 * time.Millisecond
)

// GiveWayTo has the jobs that only make scans a little faster rest while contended is true. It is called before Run.
func (m *Mover) GiveWayTo(contended func() bool) { m.contended = contended }

// hurry keeps jobs from resting until the returned function is called.
func (m *Mover) hurry() (done func()) {
	m.hurried.Add(1)
	return func() { m.hurried.Add(-1) }
}

func (m *Mover) mayRest() bool {
	return m.contended != nil && m.calmRounds.Load() > 0 && m.hurried.Load() == 0 && m.contended()
}

// elective makes a job give way to queries.
func (j *Job) elective() *Job {
	if r := j.rewrite; r != nil {
		resumed := time.Now()
		r.rest = func(ctx context.Context) {
			until := time.Now().Add(restFactor * time.Since(resumed))
			for j.mover.mayRest() && ctx.Err() == nil && time.Now().Before(until) {
				time.Sleep(restStep)
			}
			resumed = time.Now()
		}
	}
	return j
}
