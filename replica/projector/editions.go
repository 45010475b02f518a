package projector

import (
	"slices"
	"sync"
	"sync/atomic"

	"pilaster/internal/catalog"
	"pilaster/query/projection"
	"pilaster/safets"
)

// keptEditions is two, since the newest may have overtaken a snapshot that was taken a moment ago.
const keptEditions = 2

// edition is the projections as one snapshot of the store has them.
type edition struct {
	projections []*projection.Stored
	statuses    []Status
	snapshot    *safets.Snapshot
	users       atomic.Int64
}

func (e *edition) release() {
	if e.users.Add(-1) == 0 {
		e.snapshot.Release()
	}
}

type editions struct {
	mu   sync.RWMutex
	kept []*edition // the newest first
}

// publish adds an edition. Given nil, it drops all.
func (all *editions) publish(next *edition) {
	all.mu.Lock()
	defer all.mu.Unlock()
	keep := 0
	if next != nil {
		next.users.Add(1)
		all.kept, keep = slices.Insert(all.kept, 0, next), keptEditions
	}
	all.trim(keep)
}

// forgetOlder lets the files go that only earlier editions have.
func (all *editions) forgetOlder() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.trim(1)
}

func (all *editions) trim(keep int) {
	keep = min(keep, len(all.kept))
	for _, old := range all.kept[keep:] {
		old.release()
	}
	all.kept = slices.Delete(all.kept, keep, len(all.kept))
}

// Acquire implements projection.Source.
func (p *Projector) Acquire(epoch catalog.Epoch) ([]*projection.Stored, func()) {
	p.editions.mu.RLock()
	defer p.editions.mu.RUnlock()
	for _, e := range p.editions.kept {
		if !slices.ContainsFunc(e.projections, func(s *projection.Stored) bool { return s.Epoch > epoch }) {
			e.users.Add(1)
			return e.projections, e.release
		}
	}
	return nil, func() {}
}

func (p *Projector) publish() {
	next := &edition{snapshot: p.store.Clock().Pin()}
	for _, e := range p.sorted() {
		table := next.snapshot.Table(e.id)
		next.statuses = append(next.statuses, e.status(table))
		// The store itself gives up a table that is damaged.
		if e.ready && e.layout != nil && next.snapshot.Catalog().Table(e.id).Readable() {
			next.projections = append(next.projections, &projection.Stored{
				Layout: e.layout, Name: e.name, Epoch: e.epoch, Generations: e.Generations, Table: table, Uses: &e.uses,
			})
		}
	}
	p.editions.publish(next)
}

// The states of a projection.
const (
	Ready    = "ready"
	Building = "building"
	Retired  = "retired"
)

// Status is a projection as users are told of it.
type Status struct {
	Definition
	Name, Kind, State, Reason string
	Epoch                     catalog.Epoch
	Usage                     func() safets.Usage
	Uses                      *atomic.Int64
}

func (e *entry) status(table *safets.Table) Status {
	s := Status{Definition: e.Definition, Name: e.name, State: Building, Epoch: e.epoch, Usage: table.Usage, Uses: &e.uses}
	if e.layout != nil {
		s.Kind = e.layout.Kind()
	}
	switch {
	case !e.waiting.IsZero():
		s.Reason = "it waits for a table that is being copied or changed"
	case e.failure != nil:
		s.State, s.Reason = Retired, e.failure.Error()
	case e.ready:
		s.State = Ready
	}
	return s
}

// List returns the projections by name.
func (p *Projector) List() []Status {
	p.editions.mu.RLock()
	defer p.editions.mu.RUnlock()
	if len(p.editions.kept) == 0 {
		return nil
	}
	return p.editions.kept[0].statuses
}
