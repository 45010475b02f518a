package query

import (
	"context"
	"errors"
	"math"

	"pilaster/internal/catalog"
	"pilaster/query/bind"
	"pilaster/query/setting"
	"pilaster/safets"
)

// A statement may read the replica's other databases. A transaction takes a snapshot of each when it first
// names that, so each is consistent in itself, and one that is not named is never waited for.

// visit is a transaction's snapshot of another database.
type visit struct {
	snapshot *safets.Snapshot
	strong   bool
	hasRead  bool // so no other may take its place
}

// errTravels keeps a statement that names another database out of the cache, whose key has one catalog.
var errTravels = errors.New("the statement reads another database")

// journey binds one statement that may read other databases.
type journey struct {
	session *Session
	home    *catalog.Catalog
	visits  map[site]*visit
	pinned  []*safets.Snapshot // by the journey

	// Of the last attempt:
	loans     map[catalog.TableID]safets.Loan
	pending   *catalog.Table
	pendingIn site
}

// neighbours returns the other databases, which visit opens.
func (s *Session) neighbours(visit func(site) (*bind.Env, error)) (list []*bind.Neighbour) {
	for _, d := range s.engine.options.Databases {
		if d != s.database && s.Settings().Who.Visits(d.Name) {
			list = append(list, &bind.Neighbour{
				Name:  d.Name,
				Has:   func(schema, name string) bool { return s.siteOf(d).has(schema, name) },
				Visit: func() (*bind.Env, error) { return visit(s.siteOf(d)) },
			})
		}
	}
	return list
}

// travel binds a statement with snapshots of the other databases in which its tables can be read. As at home, a strong read
// waits for a table that is being copied, and any other goes back to a snapshot that had it.
func (s *Session) travel(ctx context.Context, home *catalog.Catalog, toRun bool, attempt func(visit func(site) (*bind.Env, error)) (*boundQuery, error)) (*boundQuery, error) {
	j := &journey{session: s, home: home, visits: map[site]*visit{}}
	defer func() {
		for _, snapshot := range j.pinned {
			if toRun {
				s.tx.visited = append(s.tx.visited, snapshot)
			} else {
				snapshot.Release()
			}
		}
	}()
	for {
		j.loans, j.pending = map[catalog.TableID]safets.Loan{}, nil
		q, err := attempt(func(at site) (*bind.Env, error) { return j.enter(ctx, at) })
		if err == nil {
			if q.loans = j.loans; toRun {
				j.keep()
			}
			return q, nil
		}
		v := j.visits[j.pendingIn]
		if j.pending == nil || v.hasRead || len(j.pinned) > maxSteps {
			return nil, err
		}
		next, age, failure := s.stepPast(ctx, j.pendingIn.Database, v.snapshot, v.snapshot, j.pending)
		if failure != nil {
			return nil, failure
		}
		if next == nil {
			return nil, err
		}
		if v.snapshot, j.pinned = next, append(j.pinned, next); age > 0 && toRun && s.Settings().Notices {
			s.tellOfWithheld(j.pending, age)
		}
	}
}

// maxSteps ends a search among snapshots none of which has all the tables.
const maxSteps = 100

// keep makes the journey's snapshots the transaction's.
func (j *journey) keep() {
	tx := &j.session.tx
	if tx.visits == nil {
		tx.visits = map[site]*visit{}
	}
	for d, v := range j.visits {
		if !v.hasRead && !v.strong && j.session.Settings().Notices {
			j.session.tellOfLag(d.Database)
		}
		v.hasRead, tx.visits[d] = true, v
	}
}

func (j *journey) enter(ctx context.Context, d site) (*bind.Env, error) {
	s, strong := j.session, j.session.Settings().Strong || d.isPast()
	if v := s.tx.visits[d]; v != nil && (v.strong || !strong) {
		j.visits[d] = v
	} else if j.visits[d] == nil {
		snapshot, err := d.pin(ctx, strong)
		if err != nil {
			return nil, err
		}
		j.visits[d], j.pinned = &visit{snapshot: snapshot, strong: strong}, append(j.pinned, snapshot)
	}
	snapshot := j.visits[d].snapshot
	c := snapshot.Catalog()
	return &bind.Env{
		Catalog: c, System: s.system(d.Database, c), SearchPath: s.firstPath(c), Views: d.Views, Who: s.Settings().Who,
		Reads: func(table *catalog.Table) {
			if table.Pending() {
				j.pending, j.pendingIn = table, d
			}
		},
		Lend: func(table *catalog.Table) *catalog.Table { return j.lend(snapshot, table) },
	}, nil
}

// firstPath returns the search path with which a database's own sessions begin.
func (s *Session) firstPath(c *catalog.Catalog) []string {
	settings := setting.Defaults(s.user)
	if path, ok := c.Database.Settings["search_path"]; ok {
		if own, err := settings.With("search_path", path); err == nil {
			settings = own
		}
	}
	return settings.SearchPath
}

// lend gives a neighbour's table an id that no other in the statement has.
func (j *journey) lend(snapshot *safets.Snapshot, table *catalog.Table) *catalog.Table {
	loan, lent := safets.Loan{From: snapshot, Table: table.ID}, *table
	for lent.ID = math.MaxUint32; ; lent.ID-- {
		if other, taken := j.loans[lent.ID]; other == loan || !taken && j.home.Table(lent.ID) == nil {
			j.loans[lent.ID] = loan
			return &lent
		}
	}
}
