package passthrough

import (
	"runtime/debug"
	"time"

	"pilaster/internal/sqlerr"
)

// Whoever waits for the primary reads it, so that a request and its answer take no second thread. A goroutine of the link's own
// reads only when the session cannot: while that listens to its client, or writes more than the primary may take at once.

const (
	// standbyDelay is how often a link that no one reads is looked at. It delays what the primary says unasked.
	standbyDelay = 5 * time.Millisecond
	// safeWrite fits any socket's buffer.
	safeWrite = 4 << 10
)

// turns says who reads the primary. The link's lock guards it.
type turns struct {
	reading bool // someone does
	used    bool // someone has since standby last looked
	standby *time.Timer
	armed   bool
}

// await waits for a condition on the guarded fields. With watch, it notices a client that leaves meanwhile.
func (l *link) await(watch bool, reached func() bool) error {
	l.mu.Lock()
	ready, err := reached(), l.err
	l.mu.Unlock()
	wait := func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		for l.err == nil && !reached() {
			if l.reading {
				l.changed.Wait()
			} else {
				l.reading = true
				l.read(reached)
			}
		}
		return l.err
	}
	switch {
	case ready || err != nil:
	case watch:
		err = l.session.client.Watch(true, wait)
	default:
		err = wait()
	}
	if err != nil {
		return lostError{err}
	}
	return nil
}

// awaitEnd returns why the link has ended.
func (l *link) awaitEnd() error { return l.await(false, func() bool { return false }) }

// read deals with the primary's messages until it has had enough, and then gives up the turn.
func (l *link) read(enough func() bool) {
	err := l.receiveUntil(enough)
	if l.reading, l.used = false, true; err != nil {
		l.end(err)
	} else if !l.armed {
		l.armed = true
		l.standby.Reset(standbyDelay)
	}
	l.changed.Broadcast()
}

func (l *link) receiveUntil(enough func() bool) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			l.session.log.Error("a connection to the primary panicked", "panic", fault, "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", fault)
		}
	}()
	for err == nil && !enough() {
		err = l.receive()
	}
	if err != nil {
		return err
	}
	return l.flush()
}

// readAside has the primary read, by the link's own goroutine if no one else does, until its next ReadyForQuery leaves nothing to answer.
func (l *link) readAside() {
	if l.reading || l.err != nil {
		return
	}
	l.reading = true
	since := l.readies
	go func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.read(func() bool { return l.readies != since && l.head == len(l.queue) })
	}()
}

func (l *link) standBy() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.armed = l.used && l.err == nil; l.armed {
		l.used = false
		l.standby.Reset(standbyDelay)
	} else {
		l.readAside()
	}
}
