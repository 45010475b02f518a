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
	moved := sync.OnceValue(func() map[catalog.TableID]bool { return movedTables(last.Catalog, next.Catalog) })
	for table := range next.Catalog.All() {
		// A table that could not be read before is held too: its name, or its parent, meant other rows then.
		switch before := last.Catalog.Table(table.ID); {
		case !table.Pending():
		case before != nil && before.Pending() && !moved()[table.ID]:
			if h := last.held[table.ID]; h != nil {
				held[table.ID] = h
			}
		default:
			held[table.ID], needed, long = fresh, true, long || table.State == catalog.Copying
		}
	}
	// The last version may have later transactions without the DDL, and must not be read for a whole copy.
	if v := c.vouched.Load(); v != nil && next.Late && long && v.Replicated().SameTables(last.Catalog) {
		fresh.version = v.version
	}
	if needed {
		fresh.version.pins.Add(1)
		c.holds = append(c.holds, fresh)
	}
	return held
}

// movedTables returns the tables whose rows a query reaches by a new name: their own, or an ancestor's.
func movedTables(before, after *catalog.Catalog) map[catalog.TableID]bool {
	moved := map[catalog.TableID]bool{}
	var mark func(id catalog.TableID)
	mark = func(id catalog.TableID) {
		if table := after.Table(id); table != nil && !moved[id] {
			moved[id] = true
			for _, child := range table.Children {
				mark(child)
			}
		}
	}
	for table := range after.All() {
		switch was := before.Table(table.ID); {
		case was == table:
		case was == nil || was.Schema != table.Schema || was.Name != table.Name:
			mark(table.ID)
		default:
			for _, child := range table.Children {
				if !slices.Contains(was.Children, child) {
					mark(child)
				}
			}
		}
	}
	return moved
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
	return snapshotOf(h.version), age
}

// Withheld returns the pending table that has been so for longest, of those whose rows an
// earlier snapshot, no older than maxAge, can read. It is nil if there is none.
func (s *Snapshot) Withheld(maxAge time.Duration) (table *catalog.Table) {
	var oldest time.Time
	for id, h := range s.version.held {
		if (table == nil || h.since.Before(oldest)) && h.hadRows(s.Catalog(), id, maxAge) {
			table, oldest = s.Catalog().Table(id), h.since
		}
	}
	return table
}

// hadRows reports whether the held version, or one that it leads to, can read in place of a table of a later catalog.
func (h *hold) hadRows(later *catalog.Catalog, id catalog.TableID, maxAge time.Duration) bool {
	if h == nil || time.Since(h.since) >= maxAge {
		return false
	}
	h.mu.Lock()
	v := h.version
	h.mu.Unlock()
	if v == nil {
		return false
	}
	return slices.ContainsFunc(lineage(later, id), func(table *catalog.Table) bool {
		return slices.ContainsFunc([]*catalog.Table{v.Catalog.Table(table.ID), v.Catalog.Lookup(table.Schema, table.Name)}, func(was *catalog.Table) bool {
			return was != nil && (was.Readable() || v.held[was.ID].hadRows(v.Catalog, was.ID, maxAge))
		})
	})
}

// lineage returns a table and its ancestors.
func lineage(c *catalog.Catalog, id catalog.TableID) []*catalog.Table {
	line := []*catalog.Table{c.Table(id)}
	for i := 0; i < len(line); i++ {
		for parent := range c.All() {
			if slices.Contains(parent.Children, line[i].ID) && !slices.Contains(line, parent) {
				line = append(line, parent)
			}
		}
	}
	return line
}
