// Package designer proposes the projections that would save a recorded workload the most time, within a budget of space.
//
// Each part of each query suggests a few. Their sizes come from samples, and what they serve from the planner's own
// matching. They are taken by time saved for each byte, and then aggregates are combined where that costs little.
package designer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"pilaster/query/exec"
	"pilaster/query/projection"
	"pilaster/query/projection/derive"
	"pilaster/replica/projector"
)

const (
	// maxQueries bounds the time that a design takes. The costliest are looked at.
	maxQueries = 100
	// A projection must save some query this share of the time that it would still take.
	leastGain = 0.3
	// Two aggregates become one that is at most this much larger than both, or is small anyway.
	mergeGrowth = 1.25
	smallRows   = 50_000
	// leastBytes stands for what any projection costs.
	leastBytes = 1 << 20
)

// Request asks for a design.
type Request struct {
	Queries  []projection.Recorded
	Existing []projector.Status
	// Budget bounds the bytes of all projections, with those that exist. Room is how many more there may be.
	Budget int64
	Room   int
	// Env has the snapshot and the means to run on.
	Env exec.Env
}

// Proposal is a projection worth having.
type Proposal struct {
	projector.Definition
	Name, Kind string
	Rows       float64
	Bytes      int64
	// Queries is how many of the recorded ones it serves. They took Before, and would take After.
	Queries       int
	Before, After time.Duration
	Upkeep        []Upkeep
}

type candidate struct {
	Proposal
	draft   *draft
	layout  *derive.Layout
	savings map[*demand]float64
}

type designer struct {
	Request
	ctx     context.Context
	demands []*demand
}

// Design returns its proposals, the most useful first.
func Design(ctx context.Context, r Request) ([]Proposal, error) {
	r.Env.Snapshot = r.Env.Snapshot.Lending()
	d := &designer{Request: r, ctx: ctx}
	for _, recorded := range r.Queries[:min(len(r.Queries), maxQueries)] {
		if q := analyze(ctx, recorded, r.Env.Snapshot); q != nil {
			d.demands = append(d.demands, q.demands...)
		}
	}
	d.countExisting()
	chosen := d.combine(d.choose(d.candidates()))
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return d.describe(chosen), nil
}

func (d *designer) countExisting() {
	for _, existing := range d.Existing {
		usage := existing.Usage()
		d.Budget -= usage.StoredBytes
		if layout, err := existing.Bind(d.Env.Snapshot.Replicated()); err == nil {
			for _, demand := range d.demands {
				demand.saved = max(demand.saved, demand.saving(layout, float64(usage.Rows)))
			}
		}
	}
}

func (d *designer) candidates() (all []*candidate) {
	seen := map[string]bool{}
	for _, demand := range d.demands {
		for _, draft := range demand.drafts() {
			definition := projector.DefinitionOf(draft.sql(), demand.query.Settings)
			if seen[definition.SQL] {
				continue
			}
			seen[definition.SQL] = true
			if c := d.weigh(draft, definition, demand); c != nil {
				all = append(all, c)
			}
		}
	}
	return all
}

// weigh returns nil for a draft that cannot be built, or would not serve the demand that it is for.
func (d *designer) weigh(draft *draft, definition projector.Definition, purpose *demand) *candidate {
	layout, err := definition.Bind(d.Env.Snapshot.Replicated())
	if err != nil || purpose.saving(layout, 0) <= purpose.saved {
		return nil
	}
	c := &candidate{Proposal: Proposal{Definition: definition}, draft: draft, layout: layout, savings: map[*demand]float64{}}
	if c.Rows, c.Bytes, err = measure(d.ctx, d.Env, layout); err != nil {
		return nil
	}
	for _, demand := range d.demands {
		if saving := demand.saving(layout, c.Rows); saving > 0 {
			c.savings[demand] = saving
		}
	}
	return c
}

// gain returns the time that a candidate saves beyond those that are chosen, or 0 if no query would notice.
func (c *candidate) gain() (gain time.Duration) {
	noticed := false
	for demand, saving := range c.savings {
		saved := demand.query.timeFor(max(saving-demand.saved, 0))
		gain, noticed = gain+saved, noticed || float64(saved) >= leastGain*float64(demand.query.left())
	}
	if !noticed {
		return 0
	}
	return gain
}

func (d *designer) choose(candidates []*candidate) (chosen []*candidate) {
	for len(chosen) < d.Room {
		var best *candidate
		var most float64
		for _, c := range candidates {
			if worth := float64(c.gain()) / float64(max(c.Bytes, leastBytes)); worth > most && c.Bytes <= d.Budget {
				best, most = c, worth
			}
		}
		if best == nil {
			break
		}
		for demand, saving := range best.savings {
			demand.saved = max(demand.saved, saving)
		}
		chosen, d.Budget = append(chosen, best), d.Budget-best.Bytes
	}
	return chosen
}

// combine merges aggregates, since each projection has its own upkeep.
func (d *designer) combine(chosen []*candidate) (kept []*candidate) {
	for _, demand := range d.demands {
		demand.saved = 0
	}
	for _, c := range chosen {
		merged := false
		for i := 0; i < len(kept) && !merged; i++ {
			if both := d.merged(kept[i], c); both != nil {
				d.Budget += kept[i].Bytes + c.Bytes - both.Bytes
				kept[i], merged = both, true
			}
		}
		if !merged {
			kept = append(kept, c)
		}
	}
	return kept
}

func (d *designer) merged(a, b *candidate) *candidate {
	draft, limit := a.draft.with(b.draft), max(mergeGrowth*(a.Rows+b.Rows), smallRows)
	if draft == nil || a.TimeZone != b.TimeZone || max(a.Rows, b.Rows) > max(mergeGrowth*min(a.Rows, b.Rows), smallRows) {
		return nil
	}
	definition := a.Definition
	definition.SQL = draft.sql()
	for purpose := range b.savings {
		both := d.weigh(draft, definition, purpose)
		if both == nil || both.Rows > limit || both.Bytes > d.Budget+a.Bytes+b.Bytes {
			return nil
		}
		return both
	}
	return nil
}

// describe gives each demand to the projection that saves it most, and leaves out those that get none.
func (d *designer) describe(chosen []*candidate) (proposals []Proposal) {
	taken := map[string]bool{}
	for _, existing := range d.Existing {
		taken[existing.Name] = true
	}
	for at, c := range chosen {
		p, counted := c.Proposal, map[*asked]bool{}
		for demand, saving := range c.savings {
			better := func(other *candidate) bool { return other.savings[demand] > saving }
			asGood := func(other *candidate) bool { return other.savings[demand] == saving }
			if slices.ContainsFunc(chosen, better) || slices.ContainsFunc(chosen[:at], asGood) {
				continue
			}
			if q := demand.query; !counted[q] {
				counted[q], p.Queries, p.Before, p.After = true, p.Queries+1, p.Before+q.Time, p.After+q.Time
			}
			p.After -= demand.query.timeFor(saving)
		}
		for n := 1; p.Name == "" || taken[p.Name]; n++ {
			p.Name = fmt.Sprintf("%.12s_%d", c.layout.Anchor().Table.Name, n)
		}
		if p.Queries > 0 {
			p.Kind, p.Upkeep, taken[p.Name] = c.layout.Kind(), upkeep(c.layout, d.Env), true
			proposals = append(proposals, p)
		}
	}
	return proposals
}
