package reorder

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/optimize/estimate"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// relations is a set of a graph's relations, by their numbers.
type relations uint64

const maxRelations = 64

func (r relations) has(other relations) bool { return other&^r == 0 }

// relation is an input of the joins that are being ordered.
type relation struct {
	node plan.Node
	// attachment is set for the right side of a join that is not inner. It is joined as it
	// was, on its own, to any plan that has the relations it needs.
	attachment *plan.Join
	needs      relations
	matches    estimate.Matches
	filtersBy  bool // whether the attachment has a key that can be pushed into scans
}

// predicate is a condition that is tested once its relations have been joined.
type predicate struct {
	expr        plan.Expr
	needs       relations
	selectivity float64
	isKey       bool
}

// class is columns that are all equal, so that any two of them can be a join's key.
type class struct {
	members   []member
	relations relations
}

type member struct {
	column   plan.Column
	relation relations
	estimate.Domain
}

// compoundKey corrects the estimate for two relations that have several classes in common.
type compoundKey struct {
	pair   relations
	factor float64
}

// graph is a tree of joins, filters and projections, taken apart.
type graph struct {
	*planner
	relations  []relation
	predicates []predicate
	classes    []*class
	compounds  []compoundKey
	items      []plan.Item // of the projections, which go on top
	bindings   tree.Bindings
	// owners gives the relations that must be joined before a column can be read.
	owners map[plan.ColumnID]relations
}

// add takes n apart, and returns its relations. room is how many more there may be.
func (g *graph) add(n plan.Node, room int) relations {
	switch n := n.(type) {
	case *plan.Filter:
		if tree.All(n.Conditions, tree.Repeatable) && isJoin(n) {
			within := g.add(n.Input, room)
			g.addConditions(n.Conditions, within)
			return within
		}
	case *plan.Project:
		if bindings, ok := inlinable(n); ok && isJoin(n) {
			return g.addProject(n, bindings, room)
		}
	case *plan.Join:
		if room > 1 && n.Kind != plan.FullJoin && !tree.HasExpr(n, plan.IsVolatile) {
			return g.addJoin(n, room)
		}
	}
	return g.addRelation(relation{node: g.opaque(n)})
}

// inlinable returns the items of n as bindings, if they may be computed anywhere. Over
// another projection each may read only one column, or copies would grow exponentially.
func inlinable(n *plan.Project) (tree.Bindings, bool) {
	bindings, opaque := tree.Inline(n.Items)
	for _, e := range bindings {
		reads := 0
		if plan.EachRef(e, func(plan.Column) { reads++ }); tree.Risky(e) || reads > 1 && holdsProject(n.Input) {
			return nil, false
		}
	}
	return bindings, len(opaque) == 0
}

func holdsProject(n plan.Node) bool {
	switch n.(type) {
	case *plan.Project:
		return true
	case *plan.Filter, *plan.Join:
		return slices.ContainsFunc(plan.Inputs(n), holdsProject)
	default:
		return false
	}
}

// isJoin reports whether n is a join, under any filters and projections.
func isJoin(n plan.Node) bool {
	switch n.(type) {
	case *plan.Filter, *plan.Project:
		return isJoin(plan.Inputs(n)[0])
	default:
		_, ok := n.(*plan.Join)
		return ok
	}
}

func (g *graph) addRelation(r relation) relations {
	self := relations(1) << len(g.relations)
	g.relations = append(g.relations, r)
	g.estimator.Rows(r.node)
	for _, id := range g.Outputs(r.node) {
		g.owners[id] = self
	}
	return self
}

func (g *graph) addProject(n *plan.Project, bindings tree.Bindings, room int) relations {
	within := g.add(n.Input, room)
	for _, item := range n.Items {
		g.bindings[item.Column.ID] = g.bindings.Apply(bindings[item.Column.ID])
	}
	g.items = append(g.items, n.Items...)
	return within
}

func (g *graph) addJoin(j *plan.Join, room int) relations {
	before := len(g.relations)
	left := g.add(j.Left, room-1)
	if j.Kind == plan.InnerJoin {
		within := left | g.add(j.Right, room-(len(g.relations)-before))
		g.addConditions(j.Conditions, within)
		return within
	}
	r := relation{node: g.plan(j.Right), attachment: tree.MapExprs(j, g.bindings.Apply).(*plan.Join)}
	tree.EachExpr(r.attachment, func(e plan.Expr) { r.needs |= g.reads(e) })
	// What can fail must not see rows that the joins beneath it drop.
	if j.Kind == plan.SingleJoin || tree.HasExpr(j, tree.Risky) || r.needs == 0 {
		r.needs = left
	}
	keys, rest := g.SplitKeys(tree.Edit(r.attachment, func(j *plan.Join) { j.Left = g.readable(left) }))
	r.matches = g.estimator.Matches(keys, rest, g.estimator.Rows(r.node))
	r.filtersBy = slices.ContainsFunc(keys, func(key plan.JoinKey) bool { return key.Left.Type().Class() == types.IntClass })
	self := g.addRelation(r)
	if j.Kind == plan.MarkJoin {
		g.owners[j.Mark.ID] = self
	}
	return left | self
}

// readable returns a node with the columns of some relations.
func (g *graph) readable(within relations) plan.Node {
	var columns []plan.Column
	for id, owner := range g.owners {
		if within.has(owner) {
			columns = append(columns, plan.Column{ID: id})
		}
	}
	return &plan.Values{Columns: columns}
}

func (g *graph) reads(e plan.Expr) (reads relations) {
	plan.EachRef(e, func(column plan.Column) { reads |= g.owners[column.ID] })
	return reads
}

func (g *graph) addConditions(conditions []plan.Expr, within relations) {
	for _, original := range conditions {
		e := g.bindings.Apply(original)
		if a, b, ok := tree.EqualColumns(e); ok && g.isInner(a) && g.isInner(b) {
			g.equate(a, b)
			continue
		}
		p := predicate{expr: e, needs: g.reads(e), selectivity: g.estimator.Selectivity(e)}
		if tree.Risky(e) || p.needs == 0 {
			p.needs = within
		}
		_, p.isKey = tree.Equality(e)
		g.predicates = append(g.predicates, p)
	}
}

func (g *graph) isInner(column plan.Column) bool { return g.attached(g.owners[column.ID]) == nil }

func (g *graph) equate(a, b plan.Column) {
	first, second := g.classOf(a), g.classOf(b)
	if first != second {
		first.members, first.relations = append(first.members, second.members...), first.relations|second.relations
		g.classes = slices.DeleteFunc(g.classes, func(c *class) bool { return c == second })
	}
}

func (g *graph) classOf(column plan.Column) *class {
	for _, c := range g.classes {
		if slices.ContainsFunc(c.members, func(m member) bool { return m.column.ID == column.ID }) {
			return c
		}
	}
	m := member{column, g.owners[column.ID], g.estimator.Domain(tree.Ref(column))}
	g.classes = append(g.classes, &class{[]member{m}, m.relation})
	return g.classes[len(g.classes)-1]
}

// narrowest returns the member with the fewest values among those of some relations.
func (c *class) narrowest(within relations) (best *member) {
	for i := range c.members {
		if m := &c.members[i]; within.has(m.relation) && (best == nil || m.Distinct < best.Distinct) {
			best = m
		}
	}
	return best
}

func (g *graph) findCompoundKeys() {
	for i := range g.relations {
		for j := range i {
			a, b := relations(1)<<i, relations(1)<<j
			var left, right []estimate.Domain
			independent := 1.0
			for _, c := range g.classes {
				if c.relations.has(a | b) {
					left, right = append(left, c.narrowest(a).Domain), append(right, c.narrowest(b).Domain)
					independent /= max(c.narrowest(a).Distinct, c.narrowest(b).Distinct)
				}
			}
			if len(left) > 1 {
				g.compounds = append(g.compounds, compoundKey{a | b, estimate.KeySelectivity(left, right) / independent})
			}
		}
	}
}
