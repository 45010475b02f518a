package plan

import (
	"sync"
	"sync/atomic"
)

// Profile is what EXPLAIN ANALYZE measures. It is safe for concurrent use.
type Profile struct{ nodes sync.Map }

// Measured is one node's part of a Profile.
type Measured struct {
	Rows atomic.Int64
	// Nanos is the time spent in the node itself, without its inputs, summed over workers.
	Nanos atomic.Int64
	// Blocks counts the row groups that a Scan read, and BlocksSkipped those that it ruled
	// out by their minimum and maximum.
	Blocks, BlocksSkipped atomic.Int64
}

// NewProfile returns an empty profile.
func NewProfile() *Profile { return new(Profile) }

// Of returns the measurements of n, which are zero if it never ran.
func (p *Profile) Of(n Node) *Measured {
	measured, _ := p.nodes.LoadOrStore(n, new(Measured))
	return measured.(*Measured)
}
