// Package shape says what a projection holds, and finds the same forms in queries.
//
// A projection has one row for each row of its anchor table, or for each group of them. The other
// tables are always joined to the left, with a flag for whether each was found. So a NULL or
// dangling key loses no row, and a query may use any part of the chain, by inner or outer joins.
package shape

import (
	"slices"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/optimize/simplify"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

const (
	maxLinks = 16
	// MaxOrder is the most sort keys.
	MaxOrder = 8
	// An aggregate without ORDER BY is sorted by this many of its first keys.
	defaultOrder = 3
)

// Shape is a projection's definition. Its stored columns are Values, then Measures, then those of its order.
type Shape struct {
	Links []Link
	// Values are the columns of a row, or the keys of a group.
	Values   []plan.Expr
	Grouped  bool
	Measures []Measure // the first counts the rows
	Order    []plan.SortKey
	// Session is what its expressions are computed in.
	Session *function.Session
	zoning  zoning
	// EvenSince is the timestamptz from which no hour of the session's zone has times of another in it.
	EvenSince int64
	// NextColumn is above every column that its expressions have.
	NextColumn plan.ColumnID
}

// Kind names the sort of projection that it is.
func (s *Shape) Kind() string {
	switch {
	case s.Grouped:
		return "aggregate"
	case len(s.Links) > 1:
		return "pre-joined"
	default:
		return "sorted"
	}
}

// Anchor returns the table whose rows it has or groups.
func (s *Shape) Anchor() *Relation { return s.Links[0].Relation }

// Scans returns all the stored tables that it reads.
func (s *Shape) Scans() (scans []*plan.Scan) {
	for _, link := range s.Links {
		scans = append(scans, link.Relation.Members...)
	}
	return scans
}

// Exprs returns all that it computes or joins by.
func (s *Shape) Exprs() []plan.Expr {
	exprs := slices.Clone(s.Values)
	for _, m := range s.Measures {
		exprs = append(exprs, m.Args()...)
	}
	for _, link := range s.Links {
		exprs = append(exprs, link.Joins...)
	}
	return exprs
}

// Used returns the positions of a link's columns that it reads.
func (s *Shape) Used(link int) (positions []int) {
	for _, e := range s.Exprs() {
		plan.EachRef(e, func(column plan.Column) {
			if at := tree.Position(s.Links[link].Relation.Columns, column.ID); at >= 0 {
				positions = append(positions, at)
			}
		})
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

func refuse(what string) *sqlerr.Error {
	return sqlerr.Unsupported("a projection with %s", what).
		WithHint("Write SELECT columns or aggregates FROM a table, JOIN others on their unique keys, and add GROUP BY or ORDER BY.")
}

// Define returns the shape of a bound query, whose constants are read in the given format.
func Define(q *plan.Query, format types.Format) (*Shape, error) {
	s := &Shape{Session: &function.Session{Format: format}}
	var err error
	root, _ := Trim(q)
	tree.Walk(root, func(n plan.Node) {
		tree.EachExpr(n, func(e plan.Expr) {
			if err == nil {
				err = s.admit(e)
			}
		})
	})
	if err != nil {
		return nil, err
	}
	c := tree.NewContext(q, s.Session)
	d := &definer{Shape: s, c: c, simplifier: simplify.New(c, nil), above: tree.Bindings{}}
	if err := d.descend(d.simplifier.Plan(root)); err != nil {
		return nil, err
	}
	if err := d.chooseValues(q.Result); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.Exprs(), func(e plan.Expr) bool { return plan.Contains(e, isLet) }) || !d.region.Usable() {
		return nil, refuse("so large an expression")
	}
	if s.NextColumn = c.NextColumn(); s.zoning == zoned {
		s.EvenSince = evenSince(format.Zone)
	}
	return s, d.chooseOrder()
}

func isLet(e plan.Expr) bool {
	_, ok := e.(*plan.Let)
	return ok
}

type definer struct {
	*Shape
	c          *tree.Context
	simplifier *simplify.Simplifier
	region     *Region
	above      tree.Bindings // of the columns that are computed above the region
}

func (d *definer) inline(e plan.Expr) plan.Expr { return d.region.Inline(d.above.Apply(e)) }

func (d *definer) descend(n plan.Node) error {
	switch n := n.(type) {
	case *plan.Project:
		if err := d.descend(n.Input); err != nil {
			return err
		}
		for _, item := range n.Items {
			if !d.above.Fits(item.Expr) {
				return refuse("so large an expression")
			}
			d.above[item.Column.ID] = d.inline(item.Expr)
		}
		return nil
	case *plan.Sort:
		d.Order = slices.Clone(n.Keys)
		return d.descend(n.Input)
	case *plan.Aggregate:
		if err := d.descend(n.Input); err != nil {
			return err
		}
		return d.group(n)
	default:
		return d.join(n)
	}
}

func (d *definer) join(n plan.Node) error {
	d.region = Flatten(n)
	if !tree.All(d.region.Inputs, func(in *Input) bool { return in.Relation != nil }) {
		return refuse("HAVING, LIMIT, a window, a set operation or anything but replicated tables in FROM")
	}
	if len(d.region.Inputs) > maxLinks {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a projection can join at most %d tables", maxLinks)
	}
	for _, in := range d.region.Inputs {
		if chain := d.region.Chain(in); !in.Optional && len(chain) == len(d.region.Inputs) {
			d.Links = chain
			break
		}
	}
	if d.Links == nil {
		return refuse("a join that is not on the columns of a unique key")
	}
	for _, condition := range d.region.Conditions {
		if !slices.ContainsFunc(d.Links, func(l Link) bool { return slices.Contains(l.Joins, condition) }) {
			return refuse("a condition that is not a join on a unique key")
		}
	}
	return nil
}

func (d *definer) addValue(e plan.Expr) {
	if !tree.Lists(d.Values, e) && !tree.IsConst(e) {
		d.Values = append(d.Values, e)
	}
}

// referring returns the column that refers to e, if e is a table's key. The flag tells the rest, and the table can be joined again.
func (d *definer) referring(e plan.Expr) plan.Expr {
	for _, link := range slices.Backward(d.Links[1:]) {
		refs := d.Links[link.Parent].Relation.Pick(link.Refs)
		for i, key := range link.Relation.Pick(link.Keys) {
			if plan.Equal(e, tree.Ref(key)) && Interchangeable(refs[i], key) {
				e = tree.Ref(refs[i])
			}
		}
	}
	return e
}

func (d *definer) group(n *plan.Aggregate) error {
	if d.Grouped {
		return refuse("a grouping of groups")
	}
	d.Grouped, d.Measures = true, []Measure{{Name: Count}}
	for _, key := range slices.Concat(n.Keys, n.Carried) {
		e := d.referring(d.inline(key.Expr))
		if !Exact(e) {
			return sqlerr.Unsupported("a projection that groups by %s, of type %s", key.Column.Name, e.Type()).
				WithDetail("Equal values of the type can look different, as 1.0 and 1.00 do.").
				WithHint("Cast it to a type of fixed form, such as numeric(12,2) or text.")
		}
		d.above[key.Column.ID] = e
		d.addValue(e)
	}
	for _, call := range n.Calls {
		call.Args, call.Filter = tree.Map(call.Args, d.inline), d.inline(call.Filter)
		parts := PartsOf(d.c, call, d.Links[0].Node)
		if parts == nil {
			return refuse("an aggregate other than count, sum, avg, min, max, bool_and and bool_or, or with DISTINCT")
		}
		for _, part := range parts {
			d.addMeasure(part)
		}
	}
	return nil
}

func (d *definer) chooseValues(result []plan.Column) error {
	for i := range d.Order {
		key := &d.Order[i]
		if call, ok := key.Expr.(*plan.Call); ok && call.Fn.Name == labelPlace { // any order of the labels keeps each together
			key.Expr = call.Args[0]
		}
		key.Expr = d.inline(key.Expr)
	}
	if !d.Grouped {
		for _, key := range d.Order {
			d.addValue(key.Expr)
		}
		for _, column := range result {
			d.addValue(d.inline(tree.Ref(column)))
		}
		if !tree.All(d.Values, func(e plan.Expr) bool { _, ok := e.(*plan.Ref); return ok }) {
			return refuse("an expression, unless it groups")
		}
		d.addJoinColumns()
	} else if d.Order == nil {
		d.Order = tree.Map(d.Values[:min(len(d.Values), defaultOrder)], func(e plan.Expr) plan.SortKey { return plan.SortKey{Expr: e} })
	}
	for _, link := range d.Links[1:] {
		d.addValue(link.Found())
	}
	return nil
}

// addJoinColumns adds both sides of each join, except a key that is the very value which refers to it.
func (d *definer) addJoinColumns() {
	for _, link := range d.Links[1:] {
		refs := d.Links[link.Parent].Relation.Pick(link.Refs)
		for i, key := range link.Relation.Pick(link.Keys) {
			if d.addValue(tree.Ref(refs[i])); !Interchangeable(refs[i], key) {
				d.addValue(tree.Ref(key))
			}
		}
	}
}

// Interchangeable reports whether two columns that are equal hold the same value.
func Interchangeable(a, b plan.Column) bool {
	return tree.SameType(a.Type, b.Type) && tree.EqualMeansSame(a.Type)
}

func (d *definer) chooseOrder() error {
	if len(d.Order) > MaxOrder {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a projection can be sorted by at most %d keys", MaxOrder)
	}
	if !tree.All(d.Order, func(key plan.SortKey) bool { return tree.Lists(d.Values, key.Expr) }) {
		return refuse("ORDER BY something other than its columns or its group keys")
	}
	return nil
}
