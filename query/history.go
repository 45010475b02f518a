package query

import (
	"context"
	"maps"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/query/parse"
	"pilaster/safets"
	"pilaster/safets/history"
)

// clockSkew is how far ahead of this machine's clock a moment may be, as one from the source's clock can.
const clockSkew = 2 * time.Second

// site is a database at a moment, which is zero for the present.
type site struct {
	*Database
	at time.Time
}

func (s *Session) siteOf(d *Database) site { return site{d, s.Settings().AsOf} }

func (at site) isPast() bool { return !at.at.IsZero() }

func (at site) pin(ctx context.Context, strong bool) (*safets.Snapshot, error) {
	if at.isPast() {
		return at.pinPast(ctx)
	}
	return at.Database.pin(ctx, strong)
}

// has reports whether there is a table in a schema. For a moment that cannot be had, it goes by the present, and the visit tells why.
func (at site) has(schema, name string) bool {
	if at.isPast() {
		if snapshot, err := at.Clock.PinAt(at.at); err == nil {
			defer snapshot.Release()
			return snapshot.Catalog().Lookup(schema, name) != nil
		}
	}
	return at.Clock.Shown().Lookup(schema, name) != nil
}

// pinPast first waits, if it must, until the replica has all that the source had committed by the moment.
func (at site) pinPast(ctx context.Context) (*safets.Snapshot, error) {
	if err := at.Clock.Current().History.Check(at.at); err != nil {
		return nil, err
	}
	if at.Clock.Covers(at.at) {
		return at.Clock.PinAt(at.at)
	}
	ahead := time.Until(at.at)
	switch {
	case ahead > clockSkew:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "pilaster.as_of is in the future: %s", history.Format(at.at)).
			WithHint("Choose an earlier moment, or RESET pilaster.as_of.")
	case at.AwaitSource == nil:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `database "%s" is not known to have reached %s`, at.Name, history.Format(at.at))
	}
	select {
	case <-time.After(ahead):
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := at.AwaitSource(ctx); err != nil {
		return nil, sqlerr.New(sqlerr.From(err).Code, `database "%s" is not known to have reached %s`, at.Name, history.Format(at.at)).
			WithDetail("%v.", err).WithHint("See pilaster.sources.")
	}
	return at.Clock.PinAt(at.at)
}

// pastSnapshot returns the transaction's snapshot of the moment that is set. It has one for each that it has read,
// beside that of the present, since a moment never changes.
func (s *Session) pastSnapshot(ctx context.Context) (*safets.Snapshot, error) {
	if snapshot := s.usableSnapshot(); snapshot != nil {
		return snapshot, nil
	}
	home := s.siteOf(s.database)
	snapshot, err := home.pinPast(ctx)
	if err != nil {
		return nil, err
	}
	if s.tx.visits == nil {
		s.tx.visits = map[site]*visit{}
	}
	s.tx.visits[home], s.tx.visited = &visit{snapshot: snapshot, strong: true, hasRead: true}, append(s.tx.visited, snapshot)
	return snapshot, nil
}

// open has history find the rows of the tables that a query reads from it, which is the one step that can fail.
func (q *boundQuery) open(snapshot *safets.Snapshot) error {
	for _, id := range q.recalled {
		if err := snapshot.Open(id); err != nil {
			return err
		}
	}
	for id := range q.loans {
		if err := snapshot.Open(id); err != nil {
			return err
		}
	}
	return nil
}

// Catalog returns that of the caller's snapshot.
func (c *Call) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	snapshot, err := c.session.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Catalog(), nil
}

// SnapshotOf returns the snapshot from which a query of the caller's would now read a table, or that query's error. The transaction
// releases it. It is fresh if it is of the present and nothing has been read from it, so that a later one would do as well.
func (c *Call) SnapshotOf(ctx context.Context, table *catalog.Table) (snapshot *safets.Snapshot, fresh bool, err error) {
	s := c.session
	fresh = !s.tx.hasRead && s.Settings().AsOf.IsZero()
	from := &pg.Node{Node: &pg.Node_RangeVar{RangeVar: &pg.RangeVar{Schemaname: table.Schema, Relname: table.Name, Inh: true, Location: -1}}}
	if _, err := s.bind(ctx, selectOf(parse.Statement{}, nil, from), analysis{toRun: true}); err != nil {
		return nil, false, err
	}
	return s.usableSnapshot(), fresh, nil
}

// AwaitSource returns once the replica has seen all that the source has committed and changed.
func (c *Call) AwaitSource(ctx context.Context) error {
	snapshot, err := c.session.database.pin(ctx, true)
	if err == nil {
		snapshot.Release()
	}
	return err
}

// ShowClones lets the caller's transaction see the clones that there are now. It goes on reading the same rows of all else.
func (c *Call) ShowClones() {
	s := c.session
	if n := len(s.tx.snapshots); n > 0 {
		s.tx.snapshots = append(s.tx.snapshots, s.database.Clock.WithNewClones(s.tx.snapshots[n-1]))
	}
	maps.DeleteFunc(s.tx.visits, func(at site, _ *visit) bool { return at.Database == s.database && at.isPast() })
}
