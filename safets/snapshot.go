package safets

import (
	"math"
	"sync/atomic"
	"time"

	"pilaster/internal/catalog"
)

// Snapshot reads every table as of one epoch. It is safe for concurrent use. Neither it
// nor what it returned may be used after Release.
type Snapshot struct {
	version  *pinnedVersion
	past     *past // nil for one of the present without clones
	released atomic.Bool
	loans    map[catalog.TableID]Loan
	lent     map[catalog.TableID]*Table
}

// Loan is a table in a snapshot of another source.
type Loan struct {
	From  *Snapshot
	Table catalog.TableID
}

// With returns a view of the snapshot that also has other sources' tables, under the given ids. It pins nothing itself.
func (s *Snapshot) With(loans map[catalog.TableID]Loan) *Snapshot {
	if len(loans) == 0 {
		return s
	}
	view := &Snapshot{version: s.version, past: s.past, loans: loans}
	view.released.Store(true)
	return view
}

// Lending returns a view of the snapshot that Lend can add tables to. It pins nothing itself.
func (s *Snapshot) Lending() *Snapshot {
	view := &Snapshot{version: s.version, past: s.past, loans: s.loans, lent: map[catalog.TableID]*Table{}}
	view.released.Store(true)
	return view
}

// Lend gives a table an id that no other has, before the view is shared.
func (s *Snapshot) Lend(table *Table) catalog.TableID {
	for id := catalog.TableID(math.MaxUint32 - len(s.lent)); ; id-- {
		if _, loaned := s.loans[id]; !loaned && s.lent[id] == nil && s.Catalog().Table(id) == nil {
			s.lent[id] = table
			return id
		}
	}
}

// Release lets the low water mark pass the snapshot. Calling it again does nothing.
func (s *Snapshot) Release() {
	if s.released.Swap(true) {
		return
	}
	if s.past != nil {
		s.past.release(s.version)
	}
	s.version.pins.Add(-1)
}

// Catalog returns the catalog of the snapshot's epoch, with the clones.
func (s *Snapshot) Catalog() *catalog.Catalog {
	if s.past != nil {
		return s.past.catalog
	}
	return s.version.Catalog
}

// Epoch returns the last epoch that the snapshot sees.
func (s *Snapshot) Epoch() catalog.Epoch {
	if s.IsPast() {
		return s.past.moment.Epoch
	}
	return s.version.Epoch
}

// Edition differs between snapshots that may read different files.
func (s *Snapshot) Edition() uint64 { return s.version.Edition }

// Time returns when the source committed that epoch, or zero before the first commit. For an earlier moment, it is that moment.
func (s *Snapshot) Time() time.Time {
	if s.IsPast() {
		return s.past.moment.Time
	}
	return s.version.Time
}

// Table returns a table's own rows, without those of its children. It is never nil: a
// table that is unknown, virtual or not streaming has no rows.
func (s *Snapshot) Table(id catalog.TableID) *Table {
	if loan, ok := s.loans[id]; ok {
		return loan.From.Table(loan.Table)
	}
	if table := s.lent[id]; table != nil {
		return table
	}
	if table, err := s.past.table(id); err != nil {
		return emptyTable() // for statistics; a query has been told by Open
	} else if table != nil {
		return table
	}
	table, ok := s.version.tables.Load(id)
	if !ok {
		layout, ok := s.version.Layouts.Get(id)
		if !ok {
			layout = new(Layout)
		}
		table, _ = s.version.tables.LoadOrStore(id, &Table{layout: layout, epoch: s.version.Epoch})
	}
	return table.(*Table)
}
