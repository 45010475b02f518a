package query

import (
	"context"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/safets"
)

// farBehind is the lag of which readers are told.
const farBehind = time.Minute

// binding is an attempt to bind a statement against one snapshot.
type binding struct {
	snapshot *safets.Snapshot
	query    *boundQuery
	pending  *catalog.Table // if err is that this table cannot be read yet
	err      error

	// If the snapshot is an old one, withheld is the table that it was chosen for.
	withheld *catalog.Table
	age      time.Duration
}

// bindReadable binds a statement against a snapshot in which its tables can be read. If one is being
// copied again, a strong read waits for that, and any other goes back to the last snapshot that had it.
// A transaction keeps the snapshot from which it first read a table. So a block, whose later tables are
// not known, begins at one that has them all.
func (s *Session) bindReadable(ctx context.Context, toRun bool, bind func(*safets.Snapshot) binding) (*boundQuery, error) {
	if !s.Settings().AsOf.IsZero() {
		snapshot, err := s.pastSnapshot(ctx)
		if err != nil {
			return nil, err
		}
		b := bind(snapshot)
		return b.query, b.err
	}
	var pinned []*safets.Snapshot
	defer func() {
		for _, snapshot := range pinned {
			if snapshot != s.usableSnapshot() {
				snapshot.Release()
			}
		}
	}()
	first, err := s.usableSnapshot(), error(nil)
	if toRun {
		first, err = s.snapshot(ctx)
	} else if first == nil {
		// Merely describing a statement does not take the transaction's snapshot: a driver may
		// prepare it long before it runs, with no Sync between.
		if first, err = s.pin(ctx); err == nil {
			pinned = append(pinned, first)
		}
	}
	if err != nil {
		return nil, err
	}
	best := bind(first)
	if s.tx.hasRead && first == s.usableSnapshot() {
		return best.query, best.err
	}
	for last, newest := best, first; ; {
		table := s.obstacle(last)
		if table == nil {
			break
		}
		next, age, err := s.stepPast(ctx, s.database, last.snapshot, newest, table)
		if err != nil && best.err != nil {
			return nil, err
		}
		if next == nil {
			break
		}
		pinned, last = append(pinned, next), bind(next)
		if age > 0 {
			last.withheld, last.age = table, age
		} else {
			newest = next
		}
		// An older snapshot's error, such as a column that it lacks, would mislead.
		if last.err == nil || age == 0 {
			best = last
		}
	}
	if toRun && best.err == nil {
		s.readFrom(best)
	}
	return best.query, best.err
}

// obstacle returns a table for which another snapshot should be tried.
func (s *Session) obstacle(b binding) *catalog.Table {
	if b.err == nil && b.query.firstTable != nil && s.keepsSnapshot() {
		return b.snapshot.Withheld(s.Settings().MaxStaleness)
	}
	return b.pending
}

// stepPast returns a snapshot from before the table became pending and its age, or one that
// is later than the newest so far, or nil.
func (s *Session) stepPast(ctx context.Context, d *Database, from, newest *safets.Snapshot, table *catalog.Table) (*safets.Snapshot, time.Duration, error) {
	clock := d.Clock
	if s.waitsForTables() && d.AwaitTable != nil {
		var err error
		if s.endpoint != nil {
			err = d.awaitCopy(ctx, table)
		} else {
			err = d.AwaitTable(ctx, table.ID)
		}
		if err != nil {
			return nil, 0, err
		}
		return clock.Pin(), 0, nil
	}
	if older, age := from.Before(table.ID, s.Settings().MaxStaleness); older != nil {
		return older, max(age, 1), nil
	}
	// The older one is let go as soon as the table is back.
	if clock.Current().Catalog != newest.Replicated() {
		return clock.Pin(), 0, nil
	}
	return nil, 0, nil
}

// readFrom makes a binding's snapshot the transaction's, and tells the client if it is an old one.
func (s *Session) readFrom(b binding) {
	if b.snapshot != s.usableSnapshot() {
		s.tx.snapshots = append(s.tx.snapshots, b.snapshot)
	}
	s.tx.hasRead = b.query.firstTable != nil
	if !s.tx.hasRead || !s.Settings().Notices || s.tx.strong {
		return
	}
	if b.withheld != nil {
		s.tellOfWithheld(b.withheld, b.age)
	}
	s.tellOfLag(s.database)
}

func (s *Session) tellOfWithheld(table *catalog.Table, age time.Duration) {
	what := "is being copied"
	if table.State == catalog.Streaming {
		what = "is catching up with a change"
	}
	notice := sqlerr.New(sqlerr.SuccessfulCompletion, "table %s %s, so all tables are read as they were %s ago", table.QualifiedName(), what, age.Round(time.Millisecond))
	s.client.Notice(Notice, notice.WithHint("SET pilaster.read = 'strong' to wait for it."))
}

func (s *Session) tellOfLag(d *Database) {
	if d.Behind == nil {
		return
	}
	subject := "the replica"
	if d != s.database {
		subject = "database " + d.Name
	}
	if behind := d.Behind(); behind > farBehind {
		s.client.Notice(Notice, sqlerr.New(sqlerr.SuccessfulCompletion, "%s is %s behind its source", subject, behind.Round(time.Second)).WithHint("See pilaster.sources."))
	}
}
