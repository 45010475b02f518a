package scan

import (
	"sync"

	"pilaster/columnstore"
	"pilaster/query/plan"
	"pilaster/safets"
)

const (
	// aheadPerUse is about the row groups of a container, and maxAhead those of as many as are fetched at once.
	aheadPerUse = 32
	maxAhead    = 32 * aheadPerUse
)

// ReadAhead has the blocks that a scan is coming to fetched from a bucket, many at once. It does nothing until the scan has
// met a miss. Each column is fetched further ahead the more it has been read, so a LIMIT, or a column that is read for a
// few rows only, fetches little in vain.
type ReadAhead struct {
	groups []safets.RowGroup
	misses int64 // at the start

	mu      sync.Mutex
	columns map[int]*ahead
}

type ahead struct{ uses, next int }

// Begin starts on the groups of a scan.
func (a *ReadAhead) Begin(groups []safets.RowGroup) {
	if a.groups = groups; len(groups) > 1 {
		a.misses = safets.Misses(unwrapped(groups[0]))
	}
}

func unwrapped(group safets.RowGroup) safets.RowGroup {
	switch g := group.(type) {
	case Piece:
		return unwrapped(g.RowGroup)
	case *withPaths:
		return g.RowGroup
	}
	return group
}

// Note is called once a scanner has read the group at an index.
func (a *ReadAhead) Note(s *Scanner, index int) {
	if len(a.groups) < 2 || safets.Misses(unwrapped(a.groups[0])) == a.misses {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.columns == nil {
		a.columns = map[int]*ahead{}
	}
	for ordinal := range s.blocks {
		c := a.columns[ordinal]
		if c == nil {
			c = new(ahead)
			a.columns[ordinal] = c
		}
		var path columnstore.Path
		if ordinal >= plan.FirstPathOrdinal {
			p := s.node.Paths[ordinal-plan.FirstPathOrdinal]
			ordinal, path = p.Documents, p.Path
		}
		c.uses++
		end := min(index+1+min(c.uses*aheadPerUse, maxAhead), len(a.groups))
		for c.next = max(c.next, index+1); c.next < end; c.next++ {
			if group := a.groups[c.next]; !s.Skips(group) && !safets.Prefetch(unwrapped(group), ordinal, path) {
				break
			}
		}
	}
}
