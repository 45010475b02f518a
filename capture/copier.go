package capture

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"pilaster/internal/catalog"
)

const (
	// maxRounds is how many copies run beside the stream at once, so that a small table need not wait for a large one.
	maxRounds = 2
	// patientFailures is how many copies of a table may fail in a row before those who wait for it are told.
	patientFailures = 5
	// A copy that fails is tried again after a delay that doubles, and is no less than the time it took.
	firstCopyDelay, maxCopyDelay = 50 * time.Millisecond, 30 * time.Second
	// A table that needs copy after copy rests between them, for up to maxRest times as long as one took.
	maxRest    = 4
	restWindow = time.Minute
)

// copier remembers how the copies of each table have gone.
type copier struct {
	wake chan struct{} // a table may be due

	mu      sync.Mutex
	records map[catalog.TableID]*copyRecord
	running int
	// While no round may begin, the tables that are due are looked at for empty ones, which need none.
	looking  bool
	nextLook time.Time
}

type copyRecord struct {
	round     int // that has claimed it, or 0
	notBefore time.Time
	repeats   int // copies in quick succession
	failures  int // in a row
	failure   error
	givenUp   bool // the source refuses it, and it is not tried again unasked
	// Calls of Recopy on a table that is streaming, which wait for the next copy, and for this one.
	asked, served []chan<- error
}

func (c *copier) with(id catalog.TableID, use func(*copyRecord)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records[id] == nil {
		c.records[id] = new(copyRecord)
	}
	use(c.records[id])
}

func (c *copier) look(id catalog.TableID) (r copyRecord) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.records[id]; found != nil {
		r = *found
	}
	return r
}

func (c *copier) hasGivenUp(id catalog.TableID) bool { return c.look(id).givenUp }

// stuck returns the reason if a table's copies keep failing.
func (c *copier) stuck(id catalog.TableID) error {
	if r := c.look(id); r.failures >= patientFailures {
		return r.failure
	}
	return nil
}

// forgive forgets a table's failures.
func (c *copier) forgive(id catalog.TableID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.records[id]; r != nil {
		r.notBefore, r.repeats, r.failures, r.givenUp = time.Time{}, 0, 0, false
	}
}

// claim takes the tables that are due, for a new round or, if none may begin, for a look. It says how soon others may be.
func (c *copier) claim(known *catalog.Catalog, round int) (ids []catalog.TableID, look bool, next time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, r := range c.records {
		if known.Table(id) == nil && r.round == 0 {
			answer(&r.asked, nil)
			delete(c.records, id)
		}
	}
	next, look = pollInterval, c.running == maxRounds
	if wait := time.Until(c.nextLook); look && (c.looking || wait > 0) {
		if wait > 0 {
			next = min(next, wait)
		}
		return nil, look, next
	}
	for table := range known.All() {
		r := c.records[table.ID]
		if table.State != catalog.Copying && (r == nil || len(r.asked) == 0) {
			continue
		}
		if r == nil {
			r = new(copyRecord)
			c.records[table.ID] = r
		}
		switch wait := time.Until(r.notBefore); {
		case r.round != 0:
		case wait > 0:
			next = min(next, wait)
		default:
			ids, r.round, r.served, r.asked = append(ids, table.ID), round, r.asked, nil
		}
	}
	switch {
	case len(ids) == 0:
	case look:
		c.looking = true
	default:
		c.running++
	}
	return ids, look, next
}

// endLook gives back the tables that a look did not put in place.
func (c *copier) endLook(round int, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.records {
		if r.round == round {
			r.round, r.asked, r.served = 0, append(r.asked, r.served...), nil
			c.nextLook = time.Now().Add(max(pollInterval, maxRest*took))
		}
	}
	c.looking = false
}

// finish records the outcome of a table's copy. A lasting failure is one that no retry mends.
func (c *copier) finish(id catalog.TableID, failure error, lasting bool, took time.Duration) {
	c.with(id, func(r *copyRecord) {
		if r.repeats++; time.Since(r.notBefore) > restWindow+took {
			r.repeats = 0
		}
		rest := took * time.Duration(min(r.repeats/2, maxRest))
		if r.failures++; failure == nil || lasting {
			r.failures = 0
		} else {
			rest = max(min(firstCopyDelay<<min(r.failures, 10), maxCopyDelay), min(took, restWindow))
		}
		r.failure, r.givenUp, r.notBefore = failure, lasting, time.Now().Add(rest)
		if r.failures == 0 || r.failures >= patientFailures {
			answer(&r.served, failure)
		}
		r.round, r.asked, r.served = 0, append(r.asked, r.served...), nil
	})
}

func answer(callers *[]chan<- error, outcome error) {
	for _, caller := range *callers {
		caller <- outcome
	}
	*callers = nil
}

// keepCopying copies the tables that are due, beside the stream, until ctx is done or the sink fails.
func (f *Follower) keepCopying(ctx context.Context) error {
	rounds, ctx := errgroup.WithContext(ctx)
	for round := 1; ctx.Err() == nil; round++ {
		next := pollInterval
		if f.Status().Phase == Following {
			f.noteSettled()
			var ids []catalog.TableID
			var look bool
			switch ids, look, next = f.copier.claim(f.sink.Catalog(), round); {
			case len(ids) == 0:
			case look:
				rounds.Go(func() error { return f.runLook(ctx, round, ids) })
			default:
				rounds.Go(func() error { return f.runRound(ctx, round, ids) })
			}
		}
		select {
		case <-f.copier.wake:
		case <-time.After(next):
		case <-ctx.Done():
		}
	}
	return rounds.Wait()
}

// runLook puts those of the claimed tables in place that are empty. A failure is left for their round to meet, unless it is Fatal.
func (f *Follower) runLook(ctx context.Context, round int, ids []catalog.TableID) error {
	began := time.Now()
	_, err := f.placeVacant(ctx, ids)
	f.copier.endLook(round, time.Since(began))
	if signal(f.copier.wake); isFatal(err) && ctx.Err() == nil {
		return err
	}
	return nil
}

// runRound copies tables that it has claimed, and returns only an error that is Fatal.
func (f *Follower) runRound(ctx context.Context, round int, ids []catalog.TableID) error {
	c, began := &f.copier, time.Now()
	err := f.copyOnline(ctx, ids)
	if err != nil && ctx.Err() == nil {
		f.log.Warn("a copy failed, and will be tried again", "cause", err)
	}
	failure := err
	if failure == nil {
		failure = ErrMoved // it was gone from the snapshot, or not fit to be copied
	}
	for _, id := range ids {
		if c.look(id).round == round {
			c.finish(id, failure, false, time.Since(began))
		}
	}
	c.mu.Lock()
	c.running--
	c.mu.Unlock()
	defer f.announceEdit()
	if ctx.Err() != nil {
		return nil
	}
	if isFatal(err) {
		return err
	}
	return f.write(func() error { return f.edit(ctx, f.explainStuck(ids)) })
}

// explainStuck lists the tables whose copies keep failing with the reason.
func (f *Follower) explainStuck(ids []catalog.TableID) (edit catalog.Edit) {
	for _, id := range ids {
		table, failure := f.sink.Catalog().Table(id), f.copier.stuck(id)
		if table == nil || table.State != catalog.Copying || failure == nil {
			continue
		}
		remedy := ""
		if refusal, ok := errors.AsType[*Refusal](failure); ok {
			remedy = refusal.Remedy
		}
		if stuck := idle(table, catalog.Copying, "its copy keeps failing: "+failure.Error(), remedy); stuck.Reason != table.Reason {
			edit.Put = append(edit.Put, stuck)
		}
	}
	return edit
}
