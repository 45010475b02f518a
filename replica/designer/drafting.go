package designer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pilaster/internal/types"
	"pilaster/query/explain"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/shape"
)

const (
	// A column by which to sort must rule out at least this share of the rows.
	leastRuledOut = 0.8
	// The columns that a CASE tests become keys if they have no more values than this.
	maxPivotValues = 32
)

// drafts returns the projections that would serve a demand: with and without its other tables, and grouped or sorted.
func (d *demand) drafts() (drafts []*draft) {
	for _, links := range slices.Compact([]int{len(d.chain), 1}) {
		w := d.newDrafter(d.chain[:links])
		if d.site.Aggregate != nil {
			drafts = append(drafts, w.grouped())
		}
		if sorted := w.sorted(); len(sorted.order) > 0 {
			drafts = append(drafts, sorted)
		}
	}
	return drafts
}

// drafter writes drafts over some of a demand's tables.
type drafter struct {
	*demand
	tables     []drafted
	columns    []plan.Column
	own        tree.Set
	names      map[plan.ColumnID]string
	conditions []plan.Expr // all but the joins among those tables
}

func (d *demand) newDrafter(links []shape.Link) *drafter {
	w := &drafter{demand: d, names: map[plan.ColumnID]string{}, conditions: slices.Clone(d.site.Conditions)}
	for i, link := range links {
		t := drafted{table: link.Relation.Table}
		if i > 0 {
			t.path = fmt.Sprint(w.tables[link.Parent].path, "/", link.Refs, t.table.ID, link.Keys)
		}
		for _, column := range link.Relation.Columns {
			w.names[column.ID] = placeholder(t.path) + "." + quote(column.Name)
		}
		var on []string
		for n, key := range link.Relation.Pick(link.Keys) {
			on = append(on, w.names[links[link.Parent].Relation.Columns[link.Refs[n]].ID]+" = "+w.names[key.ID])
		}
		t.on = strings.Join(on, " AND ")
		w.tables, w.columns = append(w.tables, t), append(w.columns, link.Relation.Columns...)
		w.conditions = slices.DeleteFunc(w.conditions, func(e plan.Expr) bool { return slices.Contains(link.Joins, e) })
	}
	for _, in := range d.site.Inputs {
		if !slices.ContainsFunc(links, func(link shape.Link) bool { return link.Input == in }) {
			w.conditions = append(w.conditions, in.On...)
		}
	}
	w.own = tree.SetOf(w.columns)
	return w
}

func (w *drafter) print(e plan.Expr) string {
	return explain.SQL(e, func(column plan.Column) string { return w.names[column.ID] })
}

// within reports whether e can be computed from the drafted tables alone.
func (w *drafter) within(e plan.Expr) bool {
	return tree.Repeatable(e) && tree.ReadsOnly(e, w.own) && !plan.IsConstant(e)
}

func (w *drafter) columnsIn(exprs ...plan.Expr) []plan.Column {
	var read tree.Set
	for _, e := range exprs {
		read = read.Union(w.site.Context.Reads(e))
	}
	return tree.Keep(w.columns, func(column plan.Column) bool { return read.Has(column.ID) })
}

// filtered returns the columns that conditions read, the one that lets the fewest rows pass first.
func (w *drafter) filtered(conditions []plan.Expr) []plan.Column {
	columns := w.columnsIn(conditions...)
	slices.SortStableFunc(columns, func(a, b plan.Column) int { return cmp.Compare(w.passing(a), w.passing(b)) })
	return columns
}

func (w *drafter) name(column plan.Column) string { return w.names[column.ID] }

func (w *drafter) sorted() *draft {
	live := tree.Keep(w.columns, func(column plan.Column) bool { return w.site.Live[column.ID] })
	order := tree.Keep(w.filtered(w.conditions), func(column plan.Column) bool { return w.passing(column) <= 1-leastRuledOut })
	return &draft{tables: w.tables, values: tree.Map(live, w.name), order: tree.Map(order[:min(len(order), 2)], w.name)}
}

// grouped keeps the columns that conditions compare with constants, so that it serves other constants too.
func (w *drafter) grouped() *draft {
	d := &draft{tables: w.tables, grouped: true}
	add := func(values ...string) { d.values = union(d.values, values, sameText) }
	fixed, varying := tree.Partition(w.conditions, func(e plan.Expr) bool {
		return w.within(e) && len(w.columnsIn(e)) > 1 && !plan.Contains(e, tree.IsConst)
	})
	for _, column := range w.filtered(varying) {
		if t := column.Type.OID; t == types.TimestampOID || t == types.TimestamptzOID {
			add("date_trunc('day', " + w.name(column) + ")")
		} else {
			add(w.name(column))
		}
	}
	add(tree.Map(fixed, w.print)...)
	for _, key := range slices.Concat(w.site.Aggregate.Keys, w.site.Aggregate.Carried) {
		if e := w.site.Inline(key.Expr); w.within(e) && shape.Exact(e) {
			add(w.print(e))
		} else {
			add(tree.Map(w.columnsIn(e), w.name)...)
		}
	}
	for _, call := range w.site.Aggregate.Calls {
		call.Args, call.Filter = tree.Map(call.Args, w.site.Inline), w.site.Inline(call.Filter)
		if call.Filter != nil {
			add(tree.Map(w.columnsIn(call.Filter), w.name)...)
			call.Filter = nil
		}
		if pivot, branches := w.pivot(call); pivot != nil {
			add(tree.Map(pivot, w.name)...)
			d.measures = union(d.measures, tree.Map(branches, func(e plan.Expr) string { return "sum(" + w.print(e) + ")" }), sameText)
		} else if tree.All(call.Args, w.within) && shape.PartsOf(w.site.Context, call, w.chain[0].Node) != nil {
			measure := call.Fn.Name + "(" + cmp.Or(strings.Join(tree.Map(call.Args, w.print), ", "), "*") + ")"
			d.measures = union(d.measures, []string{measure}, sameText)
		} else {
			add(tree.Map(w.columnsIn(call.Args...), w.name)...)
		}
	}
	return d
}

// pivot takes apart the sum of a CASE that tests few values: into the columns that it tests, and the branches that are no constants.
func (w *drafter) pivot(call plan.AggregateCall) (tested []plan.Column, branches []plan.Expr) {
	if call.Fn.Name != shape.Sum || call.Distinct {
		return nil, nil
	}
	choice, ok := call.Args[0].(*plan.Case)
	if !ok || !w.within(choice) {
		return nil, nil
	}
	tested = w.columnsIn(tree.Map(choice.Whens, func(when plan.When) plan.Expr { return when.If })...)
	values := 1.0
	for _, column := range tested {
		values *= w.distinct(column)
	}
	if values > maxPivotValues {
		return nil, nil
	}
	return tested, tree.Keep(append(tree.Map(choice.Whens, func(when plan.When) plan.Expr { return when.Then }), choice.Else), w.within)
}
