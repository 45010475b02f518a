package safets

import (
	"slices"
	"sync"
	"time"

	"pilaster/internal/catalog"
)

// MaxStaleness is how long the last version in which a table could be read is kept for it.
const MaxStaleness = time.Hour

// hold pins the version that came before some tables became pending. That one may have pending
// tables of its own, so holds form chains, along which a query goes back until it can read all
// its tables at one epoch.
type hold struct {
	since time.Time

	mu      sync.Mutex
	version *pinnedVersion // nil once it is released
}

// Vouch takes over a snapshot that is known to lie before any DDL that its catalog lacks. It must not
// be called while a Late version is published.
func (c *Clock) Vouch(s *Snapshot) {
	if last := c.vouched.Swap(s); last != nil {
		last.Release()
	}
}

// holdPending returns the holds of the version that follows last.
func (c *Clock) holdPending(last *pinnedVersion, next Version) map[catalog.TableID]*hold {
	if last.Catalog == nil {
		return nil
	}
	held, fresh := map[catalog.TableID]*hold{}, &hold{since: time.Now(), version: last}
	needed, long := false, false
	for table := range next.Catalog.All() {
		// A table that was not there is held too: its name, or its parent, meant other rows then.
		switch before := last.Catalog.Table(table.ID); {
		case !table.Pending():
		case before != nil && before.Pending():
			if h := last.held[table.ID]; h != nil {
				held[table.ID] = h
			}
		case before == nil || before.Readable():
			held[table.ID], needed, long = fresh, true, long || table.State == catalog.Copying
		}
	}
	// The last version may have later transactions without the DDL, and must not be read for a whole copy.
	if v := c.vouched.Load(); v != nil && next.Late && long && v.Catalog().SameTables(last.Catalog) {
		fresh.version = v.version
	}
	if needed {
		fresh.version.pins.Add(1)
		c.holds = append(c.holds, fresh)
	}
	return held
}

// ReleaseHolds lets go of the versions that no pending table leads to, or that are older than maxAge.
func (c *Clock) ReleaseHolds(maxAge time.Duration) {
	if len(c.holds) == 0 {
		return
	}
	needed := map[*hold]bool{}
	var visit func(*pinnedVersion)
	visit = func(v *pinnedVersion) {
		for _, h := range v.held {
			if !needed[h] && h.version != nil && time.Since(h.since) < maxAge {
				needed[h] = true
				visit(h.version)
			}
		}
	}
	visit(c.current.Load())
	c.holds = slices.DeleteFunc(c.holds, func(h *hold) bool {
		if !needed[h] {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.version.pins.Add(-1)
			h.version = nil
		}
		return !needed[h]
	})
}

// Before returns the last snapshot from before a table became pending, which the caller must
// release, and its age. The snapshot is nil if it is older than maxAge, or is no longer kept.
func (s *Snapshot) Before(table catalog.TableID, maxAge time.Duration) (*Snapshot, time.Duration) {
	h := s.version.held[table]
	if h == nil {
		return nil, 0
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	age := time.Since(h.since)
	if h.version == nil || age >= maxAge {
		return nil, age
	}
	h.version.pins.Add(1)
	return &Snapshot{version: h.version}, age
}

// Withheld returns the pending table that has been so for longest, of those whose rows an
// earlier snapshot, no older than maxAge, can read. It is nil if there is none.
func (s *Snapshot) Withheld(maxAge time.Duration) (table *catalog.Table) {
	oldest := time.Now()
	for id, h := range s.version.held {
		h.mu.Lock()
		if h.version != nil && time.Since(h.since) < maxAge && !h.since.After(oldest) && s.hadRows(h.version.Catalog, id) {
			table, oldest = s.Catalog().Table(id), h.since
		}
		h.mu.Unlock()
	}
	return table
}

// hadRows reports whether an earlier catalog has the table, another of its name, or a parent of it.
func (s *Snapshot) hadRows(earlier *catalog.Catalog, id catalog.TableID) bool {
	table := s.Catalog().Table(id)
	if earlier.Table(id) != nil || earlier.Lookup(table.Schema, table.Name) != nil {
		return true
	}
	for parent := range s.Catalog().All() {
		if slices.Contains(parent.Children, id) && earlier.Table(parent.ID) != nil {
			return true
		}
	}
	return false
}
