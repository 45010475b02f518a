package shape

import (
	"slices"

	"pilaster/query/function/collation"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// maxTerms bounds an expression once the columns that a region computes are put into it.
const maxTerms = 400

// Region is a tree of joins, filters and harmless computations, laid flat. Its expressions read its inputs' columns.
type Region struct {
	Inputs     []*Input
	Conditions []plan.Expr
	Items      []plan.Item
	// Inside has the nodes that the region stands for.
	Inside map[plan.Node]bool

	bindings tree.Bindings
	unwieldy bool
}

// Input is a table of a region, or a part of the plan that it does not look into.
type Input struct {
	Node     plan.Node
	Relation *Relation // or nil
	// Optional marks the right side of a left join, whose conditions are On.
	Optional bool
	On       []plan.Expr
}

// Flatten returns the region that n is the top of.
func Flatten(n plan.Node) *Region {
	r := &Region{Inside: map[plan.Node]bool{}, bindings: tree.Bindings{}}
	r.add(n)
	return r
}

// Usable reports whether the region has a table, and can be put together in another way.
func (r *Region) Usable() bool {
	return !r.unwieldy && slices.ContainsFunc(r.Inputs, func(in *Input) bool { return in.Relation != nil })
}

// Inline returns e, which stands above the region, in terms of its inputs.
func (r *Region) Inline(e plan.Expr) plan.Expr {
	if e == nil {
		return nil
	}
	if r.unwieldy = r.unwieldy || !r.bindings.Fits(e); r.unwieldy {
		return e
	}
	return r.bindings.Apply(e)
}

func (r *Region) add(n plan.Node) {
	if !r.open(n) {
		r.addInput(n)
		return
	}
	r.Inside[n] = true
}

func (r *Region) addInput(n plan.Node) *Input {
	in := &Input{Node: n, Relation: relationOf(n)}
	r.Inputs, r.Inside[n] = append(r.Inputs, in), in.Relation != nil
	return in
}

func (r *Region) open(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Filter:
		r.add(n.Input)
		r.Conditions = append(r.Conditions, tree.Map(n.Conditions, r.Inline)...)
	case *plan.Project:
		if !tree.All(n.Items, func(item plan.Item) bool { return tree.Harmless(item.Expr) }) {
			return false
		}
		r.add(n.Input)
		for _, item := range n.Items {
			item.Expr = r.Inline(item.Expr)
			r.unwieldy = r.unwieldy || !tree.Small(item.Expr, maxTerms)
			r.Items, r.bindings[item.Column.ID] = append(r.Items, item), item.Expr
		}
	case *plan.Join:
		switch {
		case n.Lateral:
			return false
		case n.Kind == plan.InnerJoin:
			r.add(n.Left)
			r.add(n.Right)
			r.Conditions = append(r.Conditions, tree.Map(n.Conditions, r.Inline)...)
		case n.Kind == plan.LeftJoin && tree.All(n.Conditions, tree.Harmless):
			r.add(n.Left)
			in := r.addInput(n.Right)
			in.Optional, in.On = true, tree.Map(n.Conditions, r.Inline)
		default:
			return false
		}
	default:
		return false
	}
	return true
}

// Plan puts the region together.
func (r *Region) Plan(c *tree.Context) (root plan.Node) {
	optional, required := tree.Partition(r.Inputs, func(in *Input) bool { return in.Optional })
	root = required[0].Node
	for _, in := range required[1:] {
		root = &plan.Join{Left: root, Right: in.Node}
	}
	for _, in := range optional {
		root = &plan.Join{Kind: plan.LeftJoin, Left: root, Right: in.Node, Conditions: in.On}
	}
	// An item may overflow on the rows that the conditions drop, and only their subqueries read any.
	read := c.Reads(tree.And(tree.Keep(r.Conditions, tree.HasSubquery)))
	early, late := tree.Partition(r.Items, func(item plan.Item) bool { return read.Has(item.Column.ID) })
	return tree.Project(tree.Filter(tree.Project(root, early...), r.Conditions...), late...)
}

// Link is a table of a chain. Except in the first, each row of its parent finds at most one of its rows.
type Link struct {
	*Input
	Parent int
	// Refs are positions in the parent's columns, and Keys in its own. Joins says that each pair is equal.
	Refs, Keys []int
	Joins      []plan.Expr
}

// Chain returns a table, and those that the region's conditions reach from it along n:1 joins, parents first.
func (r *Region) Chain(anchor *Input) []Link {
	chain := []Link{{Input: anchor, Parent: -1}}
	for parent := 0; parent < len(chain); parent++ {
		for _, in := range r.Inputs {
			if in.Relation == nil || slices.ContainsFunc(chain, func(l Link) bool { return l.Input == in }) {
				continue
			}
			if link, ok := r.link(chain[parent].Relation, in); ok {
				link.Parent = parent
				chain = append(chain, link)
			}
		}
	}
	return chain
}

func (r *Region) link(parent *Relation, in *Input) (Link, bool) {
	conditions := r.Conditions
	if in.Optional {
		conditions = in.On
	}
	for _, keys := range in.Relation.Unique() {
		link := Link{Input: in, Keys: keys}
		for _, key := range in.Relation.Pick(keys) {
			for _, condition := range conditions {
				if ref := referrer(condition, key, parent); ref >= 0 {
					link.Refs, link.Joins = append(link.Refs, ref), append(link.Joins, condition)
					break
				}
			}
		}
		if len(keys) > 0 && len(link.Refs) == len(keys) && (!in.Optional || len(in.On) == len(keys)) {
			return link, true
		}
	}
	return Link{}, false
}

// referrer returns the position of the parent's column that a condition equates with key, or -1.
func referrer(condition plan.Expr, key plan.Column, parent *Relation) int {
	a, b, ok := tree.EqualColumns(condition)
	if a.ID == key.ID {
		a, b = b, a
	}
	if !ok || b.ID != key.ID {
		return -1
	}
	// Under another collation than its own, a key need not be unique.
	if used := condition.(*plan.Call).Collation; used != key.Type.Collation &&
		(!collation.IsDeterministic(used) || !collation.IsDeterministic(key.Type.Collation)) {
		return -1
	}
	return tree.Position(parent.Columns, a.ID)
}

// Found returns the condition that a row of the parent has found one of the link's, after a left join.
func (l Link) Found() plan.Expr {
	return &plan.IsNull{Arg: tree.Ref(l.Relation.Columns[l.Keys[0]]), Negated: true}
}
