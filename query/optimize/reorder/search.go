package reorder

import (
	"math/bits"
	"slices"

	"pilaster/internal/types"
	"pilaster/query/plan"
)

// maxExhaustive is the most plans whose every order is tried. Greedy joins get down to it.
const maxExhaustive = 10

// Costs, in the time that it takes to move one value.
const (
	buildCost  = 4    // to index a row
	probeCost  = 2    // to look a row up
	filterCost = 0.25 // to drop a row in its scan
	stringCost = 5    // to keep a string
)

// candidate is a plan for some relations: one of them, or a join of two candidates.
type candidate struct {
	relations   relations
	rows, width float64
	cost        float64
	left, right *candidate
	buildLeft   bool
}

// attached returns the relation if r is only one, and it has an attachment.
func (g *graph) attached(r relations) *relation {
	if bits.OnesCount64(uint64(r)) == 1 {
		if only := &g.relations[bits.TrailingZeros64(uint64(r))]; only.attachment != nil {
			return only
		}
	}
	return nil
}

func (g *graph) search() *candidate {
	parts := make([]*candidate, len(g.relations))
	for i, r := range g.relations {
		leaf := &candidate{relations: 1 << i, rows: g.estimator.Rows(r.node), width: g.width(r.node)}
		for _, p := range g.predicates {
			if p.needs == leaf.relations && r.attachment == nil {
				leaf.rows = max(leaf.rows*p.selectivity, 1)
			}
		}
		parts[i] = leaf
	}
	for len(parts) > maxExhaustive {
		best := g.smallestJoin(parts, false)
		if best == nil {
			best = g.smallestJoin(parts, true)
		}
		parts = append(slices.DeleteFunc(parts, func(part *candidate) bool { return best.relations.has(part.relations) }), best)
	}
	if best := g.cheapest(parts, false); best != nil {
		return best
	}
	return g.cheapest(parts, true)
}

func (g *graph) smallestJoin(parts []*candidate, cross bool) (best *candidate) {
	for i, a := range parts {
		g.Poll()
		for _, b := range parts[:i] {
			if joined, ok := g.join(a, b, cross); ok && (best == nil || joined.rows < best.rows) {
				best = new(joined)
			}
		}
	}
	return best
}

// cheapest finds the best tree of joins over parts by dynamic programming on their subsets.
func (g *graph) cheapest(parts []*candidate, cross bool) *candidate {
	best := make([]*candidate, 1<<len(parts))
	for i, part := range parts {
		best[1<<i] = part
	}
	for set := range best {
		for half := (set - 1) & set; half > set^half; half = (half - 1) & set {
			if best[half] == nil || best[set^half] == nil {
				continue
			}
			if joined, ok := g.join(best[half], best[set^half], cross); ok && (best[set] == nil || joined.cost < best[set].cost) {
				best[set] = new(joined)
			}
		}
	}
	return best[len(best)-1]
}

// join returns the better way to join two candidates, if they can be. Without cross, they
// must have a condition between them.
func (g *graph) join(left, right *candidate, cross bool) (candidate, bool) {
	if g.attached(left.relations) != nil {
		left, right = right, left
	}
	joined := candidate{relations: left.relations | right.relations, width: left.width + right.width, left: left, right: right}
	step, ok := g.step(left, right)
	if !ok || !step.linked && !cross {
		return joined, false
	}
	if step.kind >= plan.SemiJoin {
		joined.width = left.width
	}
	joined.rows = max(step.rows, 1)
	dropsLeft := step.kind == plan.InnerJoin || step.kind == plan.SemiJoin
	joined.cost = step.cost(right, left, dropsLeft)
	if cost := step.cost(left, right, true); cost < joined.cost && step.mayBuildLeft {
		joined.cost, joined.buildLeft = cost, true
	}
	joined.cost += left.cost + right.cost + step.pairs + joined.rows*joined.width/2
	return joined, true
}

// step is what is known of a join before its sides have their roles.
type step struct {
	kind         plan.JoinKind
	pairs, rows  float64 // with equal keys, and put out
	linked       bool
	filters      bool // whether the built keys can be pushed into scans
	mayBuildLeft bool
}

func (s *step) cost(built, streamed *candidate, dropsUnmatched bool) float64 {
	reaching := streamed.rows
	if s.filters && dropsUnmatched {
		reaching = min(reaching, s.pairs)
	}
	return built.rows*(buildCost+2*built.width) + streamed.rows*filterCost + reaching*(probeCost+streamed.width/2)
}

func (g *graph) step(left, right *candidate) (s step, ok bool) {
	s = step{pairs: left.rows * right.rows, mayBuildLeft: true}
	both := left.relations | right.relations
	r := g.attached(right.relations)
	if r != nil {
		if g.attached(left.relations) != nil || !left.relations.has(r.needs) {
			return s, false
		}
		j := r.attachment
		s = step{
			kind: j.Kind, pairs: left.rows * r.matches.Pairs, rows: left.rows * r.matches.Factor(j.Kind),
			linked: true, filters: r.filtersBy, mayBuildLeft: j.Kind != plan.SingleJoin && j.Test == nil,
		}
	} else {
		g.applyKeys(&s, left.relations, right.relations)
		s.rows = s.pairs
	}
	for _, p := range g.predicates {
		if both.has(p.needs) && !left.relations.has(p.needs) && (r != nil || !right.relations.has(p.needs)) {
			if s.rows, s.linked = s.rows*p.selectivity, true; p.isKey && r == nil {
				s.pairs *= p.selectivity
			}
		}
	}
	return s, true
}

func (g *graph) applyKeys(s *step, left, right relations) {
	for _, c := range g.classes {
		if c.relations&left != 0 && c.relations&right != 0 {
			a, b := c.narrowest(left), c.narrowest(right)
			s.pairs /= max(a.Distinct, b.Distinct)
			s.linked, s.filters = true, s.filters || a.column.Type.Class() == types.IntClass
		}
	}
	correction := 1.0
	for _, key := range g.compounds {
		if key.pair&left != 0 && key.pair&right != 0 {
			correction = max(correction, key.factor)
		}
	}
	s.pairs *= correction
}
