package match

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/derive"
	"pilaster/query/projection/shape"
)

// Match is a site as it would be with a projection.
type Match struct {
	Root plan.Node
	// Scan reads the projection. The caller gives its table a name and an id.
	Scan *plan.Scan
	// Region is what Root has in place of the site's.
	Region *shape.Region
	// Replaced are the inputs that the projection stands for, the anchor first.
	Replaced []*shape.Input
	// Fetches says that the anchor is still read, by storage key, for columns that the projection lacks.
	Fetches bool
	// Measures marks those that are read.
	Measures []bool
	// Hours are the stored columns that are taken to be whole hours or minutes of a zone, as they are from its EvenSince.
	Hours []int
}

// Match returns the site with a projection in place of as many of its tables as can be, or nil.
func (s *Site) Match(l *derive.Layout) *Match {
	if l.Grouped && s.Aggregate == nil || !l.Suits(s.Context.Session.Format.Zone) {
		return nil
	}
	for _, in := range s.Inputs {
		if in.Optional || !l.Anchor().Same(in.Relation) {
			continue
		}
		for paired := pair(l.Links, s.Chain(in)); paired != nil; {
			a := s.newAttempt(l, paired)
			if match := a.match(); match != nil && s.Usable() {
				return match
			}
			paired = a.fewer()
		}
	}
	return nil
}

// pair returns the query's link for each of the projection's, or nil where it has none.
func pair(own, chain []shape.Link) []*shape.Link {
	paired := make([]*shape.Link, len(own))
	paired[0] = &chain[0]
	for i := 1; i < len(own); i++ {
		for j := 1; j < len(chain) && paired[i] == nil; j++ {
			if link := &chain[j]; &chain[link.Parent] == paired[own[i].Parent] && own[i].Relation.Same(link.Relation) &&
				slices.Equal(own[i].Refs, link.Refs) && slices.Equal(own[i].Keys, link.Keys) && !slices.Contains(paired, link) {
				paired[i] = link
			}
		}
	}
	return paired
}

// attempt tries one pairing.
type attempt struct {
	*Site
	layout *derive.Layout
	paired []*shape.Link
	result Match

	renaming tree.Renaming // from the projection's columns to the query's
	own      tree.Set      // the projection's columns that it renames
	absent   tree.Set      // the columns of the replaced inputs that the projection does not give
	missing  tree.Set      // those of them that are read
	computed []plan.Item   // stored expressions, in the query's terms
	aliases  []plan.Item   // join columns, which equal stored ones
}

func (s *Site) newAttempt(l *derive.Layout, paired []*shape.Link) *attempt {
	a := &attempt{Site: s, layout: l, paired: paired, renaming: tree.Renaming{}}
	for i, link := range paired {
		if link == nil {
			continue
		}
		for at, column := range l.Links[i].Relation.Columns {
			a.renaming[column.ID] = link.Relation.Columns[at]
		}
		a.own, a.absent = a.own.Union(tree.SetOf(l.Links[i].Relation.Columns)), a.absent.Union(tree.SetOf(link.Relation.Columns))
		a.result.Replaced = append(a.result.Replaced, link.Input)
	}
	a.scan()
	a.aliasKeys()
	return a
}

// scan reads a stored column under the id that the query has for it.
func (a *attempt) scan() {
	l := a.layout
	scan := &plan.Scan{Table: l.Table(), Columns: a.Context.NewColumns(l.Stored), Projection: true}
	scan.Table.Key = nil
	for at := range l.Stored {
		scan.Ordinals = append(scan.Ordinals, at)
	}
	for at, value := range l.Values {
		if !tree.ReadsOnly(value, a.own) {
			continue
		}
		value = a.renaming.Expr(value)
		scan.Table.Columns[at].NotNull = a.Context.NeverNull(value, a.paired[0].Node)
		if ref, ok := value.(*plan.Ref); ok {
			scan.Columns[at], a.absent = ref.Column, a.absent.Without(tree.Set{ref.Column.ID})
		} else {
			a.computed = append(a.computed, plan.Item{Column: scan.Columns[at], Expr: value})
		}
	}
	if anchor := a.paired[0].Relation; !l.Grouped {
		for _, key := range anchor.Unique() {
			ordinals := tree.Map(anchor.Pick(key), func(column plan.Column) int { return tree.Position(scan.Columns, column.ID) })
			if !slices.Contains(ordinals, -1) {
				scan.Table.Unique = append(scan.Table.Unique, ordinals)
			}
		}
	}
	a.result.Scan, a.result.Measures = scan, make([]bool, len(l.Measures))
}

// found returns the flag that says whether a link's row was found.
func (a *attempt) found(link int) plan.Expr {
	return tree.Ref(a.result.Scan.Columns[a.layout.ValueIndex(a.layout.Links[link].Found())])
}

// aliasKeys gives a table's key by the column that refers to it, where only that is stored.
func (a *attempt) aliasKeys() {
	for i, link := range a.paired {
		if i == 0 || link == nil {
			continue
		}
		refs := a.paired[a.layout.Links[i].Parent].Relation.Pick(link.Refs)
		for n, key := range link.Relation.Pick(link.Keys) {
			if !a.absent.Has(key.ID) || a.absent.Has(refs[n].ID) || !shape.Interchangeable(refs[n], key) {
				continue
			}
			value := tree.Ref(refs[n])
			if link.Optional {
				value = tree.When(a.found(i), value)
			}
			a.aliases, a.absent = append(a.aliases, plan.Item{Column: key, Expr: value}), a.absent.Without(tree.Set{key.ID})
		}
	}
}

// region returns the site's region with the projection in it, and each other expression passed through rewrite.
func (a *attempt) region(rewrite func(plan.Expr) plan.Expr) *shape.Region {
	r := &shape.Region{Inputs: []*shape.Input{{Node: tree.Project(a.result.Scan, a.aliases...)}}}
	var joins []plan.Expr
	for i, link := range a.paired {
		if i > 0 && link != nil && !link.Optional {
			r.Conditions, joins = append(r.Conditions, a.found(i)), append(joins, link.Joins...)
		}
	}
	for _, condition := range a.Conditions {
		if !slices.Contains(joins, condition) {
			r.Conditions = append(r.Conditions, rewrite(condition))
		}
	}
	for _, in := range a.Inputs {
		if !slices.Contains(a.result.Replaced, in) {
			r.Inputs = append(r.Inputs, tree.Edit(in, func(in *shape.Input) { in.On = tree.Map(in.On, rewrite) }))
		}
	}
	return r
}

func (a *attempt) match() *Match {
	if a.layout.Grouped {
		return a.rollUp()
	}
	a.missing = tree.Keep(a.absent, func(id plan.ColumnID) bool { return a.Live[id] })
	anchor := a.paired[0].Relation
	if !a.missing.SubsetOf(tree.SetOf(anchor.Columns)) || len(a.missing) > 0 && len(anchor.Members) > 1 {
		return nil
	}
	r := a.region(func(e plan.Expr) plan.Expr { return e })
	if r.Items = a.Items; len(a.missing) > 0 {
		a.fetch(r, anchor.Members[0])
	}
	if a.result.Region, a.result.Root = r, r.Plan(a.Context); a.Aggregate != nil {
		a.result.Root = a.aggregation(tree.Edit(a.Aggregate, func(n *plan.Aggregate) { n.Input = a.result.Root }))
	}
	return &a.result
}

// fetch joins the anchor back by storage key.
func (a *attempt) fetch(r *shape.Region, anchor *plan.Scan) {
	rest := &plan.Scan{Table: anchor.Table, Alias: anchor.Alias}
	for at, column := range anchor.Columns {
		if a.missing.Has(column.ID) {
			rest.Columns, rest.Ordinals = append(rest.Columns, column), append(rest.Ordinals, anchor.Ordinals[at])
		}
	}
	scan := a.result.Scan
	last := len(scan.Columns) - 1
	key := a.Context.NewColumn("storage_key", scan.Columns[last].Type)
	scan.Columns[last].Name, scan.Table.Unique = key.Name, append(scan.Table.Unique, []int{last})
	r.Inputs = append(r.Inputs, &shape.Input{Node: derive.WithStorageKey(rest, key)})
	r.Conditions = slices.Insert(r.Conditions, 0, plan.Expr(tree.Equals(tree.Ref(scan.Columns[last]), tree.Ref(key))))
	a.result.Fetches = true
}

// fewer returns the pairing without the tables whose columns were missing, or nil if that is no other.
func (a *attempt) fewer() []*shape.Link {
	paired := slices.Clone(a.paired)
	for i, link := range paired {
		if i > 0 && link != nil && (paired[a.layout.Links[i].Parent] == nil || a.missing.Intersects(tree.SetOf(link.Relation.Columns))) {
			paired[i] = nil
		}
	}
	if slices.Equal(paired, a.paired) {
		return nil
	}
	return paired
}
