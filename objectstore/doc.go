// Package objectstore keeps a replica in a bucket, where readers follow it and a new writer takes it up.
//
//	log/<n>                  segments: the journals' writes, in order
//	checkpoints/<term>-<n>   all journals, whole, at one place in the log
//	containers/<journal>/    the containers, under names that no other term uses
//	terms/<n>                marks a segment that began a term
//	readers/<id>             the oldest segment whose containers a reader still needs
//
// A segment is written only if its number is free, and that is the only agreement there is. A writer
// begins its term by taking the next number. That segment is never deleted, so the writer before runs into it
// however long it has slept. A container is in the bucket before any journal names it, so the log never waits for one.
//
// The writer does not depend on the bucket to go on. In a long outage it detaches: it keeps new containers on its
// disk and drops the queue of writes. Afterwards it sends those containers and a checkpoint, which readers jump to.
package objectstore

import "time"

// DefaultGrace is how long garbage stays by default.
const DefaultGrace = 15 * time.Minute

// Tuning is the intervals and sizes of a store. Tests shrink them.
type Tuning struct {
	Interval  time.Duration // between segments, unless someone waits for one
	Heartbeat time.Duration // between segments when there is nothing to write
	Silence   time.Duration // after which a writer counts as gone
	Patience  time.Duration // with a failing bucket, before the writer detaches
	Poll      time.Duration // between a reader's looks for the next segment
	Grace     time.Duration // for which garbage stays, and a lease lasts

	QueueBytes int // of writes that wait for the next segment
	// LogBytes is the least log, counting segmentCost for each segment, that is worth a checkpoint.
	LogBytes int64
}

// segmentCost is about the bytes that take as long to fetch as one more request does, with several at once.
const segmentCost = 64 << 10

// DefaultTuning keeps a reader under a second behind, for at most four writes a second.
func DefaultTuning() Tuning {
	return Tuning{
		Interval: 250 * time.Millisecond, Heartbeat: 2 * time.Second, Silence: 6 * time.Second, Patience: 10 * time.Second,
		Poll: 100 * time.Millisecond, Grace: DefaultGrace, QueueBytes: 16 << 20, LogBytes: 256 * segmentCost,
	}
}
