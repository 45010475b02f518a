// Package safets is what readers see: the safe timestamp, the low water mark, and
// snapshots over the delta store and the read store.
//
// The writer publishes a Version at the end of each batch of source transactions. Its
// epoch is the safe timestamp: every partition has applied all up to it. A version holds
// the catalog and each table's Layout, which never change. Chunks and delete vectors do
// grow, but every addition carries a later epoch, which older snapshots ignore. The mover
// never alters a layout either: it makes a new one for later versions.
package safets

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/btree"

	"pilaster/internal/catalog"
	"pilaster/safets/history"
)

// Layouts maps tables to their layouts. Copies share their nodes, so publishing a change
// to one table costs the logarithm of their number.
type Layouts = btree.Map[catalog.TableID, *Layout]

// SeriesLayouts is Layouts by series.
type SeriesLayouts = btree.Map[history.SeriesID, *Layout]

// Version is the whole replica at one epoch.
type Version struct {
	Epoch   catalog.Epoch
	Time    time.Time // when the source committed the epoch; it never goes back
	Catalog *catalog.Catalog
	Layouts *Layouts
	// History, if set, has the earlier moments and the clones. Retiring has the layouts of the series that
	// no table has any more, while some of their rows are in delta trees.
	History  *history.Ledger
	Retiring *SeriesLayouts
	// Edition rises whenever the set of files that the layouts use may have changed.
	Edition uint64
	// Late says that the catalog has changed for what may have happened before the last version.
	Late bool
}

type pinnedVersion struct {
	Version
	pins  atomic.Int64
	shown *catalog.Catalog          // with the clones
	held  map[catalog.TableID]*hold // for its pending tables
	// tables maps a catalog.TableID to its *Table, so that queries of one version survey it once.
	tables sync.Map
}

// Clock hands out snapshots. Pin is safe at any time; the other methods are the writer's,
// which calls them one at a time.
type Clock struct {
	current  atomic.Pointer[pinnedVersion]
	older    []*pinnedVersion // those that were still pinned when last looked at, oldest first
	holds    []*hold
	vouched  atomic.Pointer[Snapshot]
	complete atomic.Pointer[time.Time]
}

// NewClock returns a clock that stands at the given version.
func NewClock(first Version) *Clock {
	c := new(Clock)
	c.current.Store(&pinnedVersion{Version: first, shown: shownIn(first)})
	return c
}

// Pin returns a snapshot at the safe timestamp, which the caller must release.
func (c *Clock) Pin() *Snapshot {
	for {
		v := c.current.Load()
		v.pins.Add(1)
		// The writer replaces a version before it looks at its pins, so one that is
		// still current here cannot have been given up.
		if c.current.Load() == v {
			return snapshotOf(v)
		}
		v.pins.Add(-1)
	}
}

// Current returns the version that Pin would see.
func (c *Clock) Current() Version { return c.current.Load().Version }

// Publish advances the safe timestamp.
func (c *Clock) Publish(next Version) {
	last := c.current.Load()
	v := &pinnedVersion{Version: next, held: last.held, shown: last.shown}
	edited := next.Catalog != last.Catalog
	if edited || next.History != last.History && (last.History == nil || next.History.Clones != last.History.Clones) {
		v.shown = shownIn(next)
	}
	if edited {
		v.held = c.holdPending(last, next)
	}
	c.current.Store(v)
	if c.older = append(c.older, last); edited {
		c.ReleaseHolds(MaxStaleness)
	}
	c.forgetReleased()
}

func (c *Clock) forgetReleased() {
	c.older = slices.DeleteFunc(c.older, func(v *pinnedVersion) bool { return v.pins.Load() == 0 })
}

// LowWaterMark returns the oldest epoch that any snapshot reads, now or later.
func (c *Clock) LowWaterMark() catalog.Epoch {
	if c.forgetReleased(); len(c.older) > 0 {
		return c.older[0].Epoch
	}
	return c.current.Load().Epoch
}

// InUse reports whether a snapshot may be reading any of the editions from..to-1.
func (c *Clock) InUse(from, to uint64) bool {
	c.forgetReleased()
	within := func(v *pinnedVersion) bool { return from <= v.Edition && v.Edition < to }
	return within(c.current.Load()) || slices.ContainsFunc(c.older, within)
}
