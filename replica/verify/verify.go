// Package verify compares a replica's rows with its source's, while both take writes.
//
// The source fixes a position in its log and keeps a snapshot there. A Tap pins the replica's
// snapshot as the stream passes the same position. Both sides then answer the same queries.
package verify

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/safets"
)

const (
	// maxTries is how many positions a table gets, when DDL, a copy or a failure keeps it from being compared.
	maxTries   = 6
	retryDelay = 100 * time.Millisecond
	// maxAge is how long one position is given further tables. Its snapshot holds back vacuum.
	maxAge = 5 * time.Minute
)

// Verifier compares one source with its replica.
type Verifier struct {
	Source   capture.Auditor
	Tap      *Tap
	Follower *capture.Follower

	running sync.Mutex
}

// Request says what to compare.
type Request struct {
	// Choose picks tables from the replica's.
	Choose func(*catalog.Catalog) ([]*catalog.Table, error)
	// Load is the share of the time for which the source is kept working, above 0 and up to 1.
	Load float64
	// Read runs a query on the replica. It must print values as the source does.
	Read func(ctx context.Context, snapshot *safets.Snapshot, sql string, each func(row [][]byte) error) error
	// Report hears of each table as soon as it is done.
	Report func(*Result)
}

// Run compares the tables, all at one position unless that takes long or they are altered meanwhile.
func (v *Verifier) Run(ctx context.Context, request Request) error {
	if !v.running.TryLock() {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "this database is being verified already")
	}
	defer v.running.Unlock()
	if err := v.Follower.Await(ctx); err != nil {
		return err
	}
	due, err := request.Choose(v.Tap.Catalog())
	tries, failures := map[catalog.TableID]int{}, 0
	for err == nil && len(due) > 0 {
		r := &round{Verifier: v, Request: request, tries: tries}
		if err = r.run(ctx, due); err != nil { // a lost connection should not cost the tables that are done
			if failures++; failures == maxTries {
				return err
			}
		}
		if len(r.again) > 0 {
			err = v.awaitTables(ctx, r.again, retryDelay<<max(failures, tries[r.again[0].ID]))
		}
		due = r.again
	}
	return err
}

// awaitTables pauses, and then waits for the copies that the tables need.
func (v *Verifier) awaitTables(ctx context.Context, tables []*catalog.Table, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for _, table := range tables {
		_ = v.Follower.AwaitTable(ctx, table.ID) // one that stays pending is reported as such
	}
	return v.Follower.Await(ctx)
}

// round compares tables at one position.
type round struct {
	*Verifier
	Request
	tries map[catalog.TableID]int
	again []*catalog.Table // left for the next round

	before   *catalog.Catalog // the replica's, before the position was chosen
	audit    capture.Audit
	snapshot *safets.Snapshot
	position capture.Position
}

// passing is why a table cannot be compared at this position, though it may at a later one.
type passing string

func (p passing) Error() string { return string(p) }

const altered = passing("it is being altered on the source")

func (r *round) run(ctx context.Context, tables []*catalog.Table) (err error) {
	r.before = r.Tap.Catalog()
	cut := r.Tap.newCut()
	if r.audit, err = r.Source.Audit(ctx, cut); err == nil {
		defer r.audit.Close()
		r.position, err = cut.at, r.Follower.Await(ctx)
	}
	if r.snapshot = cut.finish(err == nil); r.snapshot != nil {
		defer r.snapshot.Release()
	}
	for began := time.Now(); err == nil && len(tables) > 0 && time.Since(began) < maxAge; {
		if err = r.settle(ctx, tables[0]); err == nil {
			tables = tables[1:]
		}
	}
	r.again = append(r.again, tables...)
	return err
}

// settle reports on a table, or leaves it for the next round.
func (r *round) settle(ctx context.Context, table *catalog.Table) error {
	result := &Result{Table: table, Position: r.Source.Format(r.position)}
	err := r.compare(ctx, result)
	_, passes := errors.AsType[passing](err)
	_, refused := errors.AsType[*capture.Refusal](err)
	failure, failed := errors.AsType[*sqlerr.Error](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errDropped):
		return nil
	case passes || errors.Is(err, capture.ErrMoved):
		if r.tries[table.ID]++; r.tries[table.ID] < maxTries {
			r.again = append(r.again, table)
			return nil
		}
		result = &Result{Table: result.Table, Obstacle: err.Error()}
	case failed && failure.Code == sqlerr.DataCorrupted:
		result.Damage = err.Error()
	case refused || failed:
		result = &Result{Table: result.Table, Obstacle: err.Error()}
	case err != nil:
		return err
	}
	r.Report(result)
	return nil
}

var errDropped = errors.New("the table was dropped")

func (r *round) compare(ctx context.Context, result *Result) error {
	if r.snapshot == nil {
		return passing("the stream passed the position before the source had named it")
	}
	id := result.Table.ID
	original, replica := r.audit.Catalog().Table(id), r.snapshot.Catalog().Table(id)
	if replica != nil {
		result.Table = replica
	}
	switch {
	case original == nil:
		return errDropped
	case replica == nil || replica.Pending() || !r.Source.Reaches(r.position, replica.Copied):
		return passing("it is being copied")
	case replica.State != catalog.Streaming:
		return &capture.Refusal{Reason: "it is " + string(replica.State) + ": " + replica.Reason}
	case !slices.EqualFunc(original.Columns, replica.Columns, func(a, b catalog.Column) bool { return a.ID == b.ID && a.Type.OID == b.Type.OID }):
		return altered
	}
	c := &comparison{audit: r.audit, original: original, replica: replica, rest: 1/r.Load - 1}
	c.read = func(ctx context.Context, sql string, each func([][]byte) error) error {
		return r.Read(ctx, r.snapshot, sql, each)
	}
	if err := c.run(ctx, result); err != nil || !result.Drifted() {
		return err
	}
	// DDL is not in the stream, so the replica may learn of it a little before its position or after.
	if err := r.Follower.Await(ctx); err != nil {
		return err
	}
	for _, other := range []*catalog.Table{r.before.Table(id), r.Tap.Catalog().Table(id)} {
		if other == nil || other.Pending() || !bytes.Equal(other.SourceState, replica.SourceState) {
			return altered
		}
	}
	return nil
}
