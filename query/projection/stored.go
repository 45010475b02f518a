// Package projection has queries read projections where that costs less, and records what they would gain from others.
//
// A projection is stored as of an epoch that trails the safe timestamp. A query lays the changes since then over it,
// so the rows that it reads are exactly those of its own snapshot.
package projection

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/query/exec"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/derive"
	"pilaster/safets"
)

// Bounds on the memory that a query spends on changes.
const (
	maxPatchRows  = 1 << 16
	maxPatchBytes = 32 << 20
)

// Source hands out a database's projections.
type Source interface {
	// Acquire returns those that suit a snapshot of the given epoch. They can be read until release is called.
	Acquire(epoch catalog.Epoch) (projections []*Stored, release func())
}

// Stored is a projection as of one epoch.
type Stored struct {
	*derive.Layout
	Name  string
	Epoch catalog.Epoch
	// Generations are those of the shape's Scans.
	Generations []columnstore.GenerationID
	Table       *safets.Table
	Uses        *atomic.Int64

	mu   sync.Mutex
	last patched
}

// patched is the projection at a later epoch, or why it could not be brought there with so much effort.
type patched struct {
	epoch  catalog.Epoch
	effort float64
	table  *safets.Table
	unsure []bool
	err    error
}

// GenerationsIn returns the generations of a layout's tables in a snapshot, or nil unless they are the very tables that it has.
func GenerationsIn(snapshot *safets.Snapshot, l *derive.Layout) []columnstore.GenerationID {
	scans := l.Scans()
	if !tree.All(scans, func(scan *plan.Scan) bool { return snapshot.Catalog().Table(scan.Table.ID) == scan.Table }) {
		return nil
	}
	return tree.Map(scans, func(scan *plan.Scan) columnstore.GenerationID { return snapshot.Table(scan.Table.ID).Generation() })
}

// Leads reports whether changes alone lie between the projection and a snapshot.
func (s *Stored) Leads(to *safets.Snapshot) bool {
	return s.Epoch <= to.Epoch() && slices.Equal(s.Generations, GenerationsIn(to, s.Layout))
}

// at returns the projection at env's snapshot, which it Leads to. Queries of one epoch share the work.
func (s *Stored) at(ctx context.Context, env exec.Env, effort float64) patched {
	epoch := env.Snapshot.Epoch()
	if epoch == s.Epoch {
		return patched{table: s.Table}
	}
	s.mu.Lock()
	last := s.last
	s.mu.Unlock()
	if last.epoch == epoch && (last.err == nil || effort <= last.effort) {
		return last
	}
	result := patched{epoch: epoch, effort: effort}
	patch, err := s.Patch(ctx, env, derive.Request{
		Stored: s.Table, Since: s.Epoch, Rows: maxPatchRows, Bytes: min(maxPatchBytes, env.Budget.Limit()/8), Effort: effort,
	})
	if result.err = err; err == nil {
		result.table, result.err = patch.Table()
		result.unsure = patch.Unsure
	}
	if result.err == nil || errors.Is(result.err, derive.ErrTooMuch) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.last = result
	}
	return result
}
