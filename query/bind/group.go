package bind

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/identity"
	"pilaster/query/bind/syntax"
	"pilaster/query/plan"
)

const (
	maxCubeElements = 12
	maxGroupingArgs = 31
	maxSetKeys      = 1 << 17 // grouping sets times keys
)

func (b *binder) groupClause(sel *selection, s *pg.SelectStmt) {
	if len(s.GroupClause) == 0 {
		return
	}
	sel.sets = [][]int{nil}
	for _, n := range s.GroupClause {
		var product [][]int
		factor := b.groupingSets(sel, n)
		b.checkSetCount(len(sel.sets) * len(factor))
		if len(sel.sets)*len(factor)*len(sel.groupBy) > maxSetKeys {
			b.fail(nowhere, sqlerr.StatementTooComplex, "GROUP BY has too many keys for so many grouping sets")
		}
		for _, left := range sel.sets {
			for _, right := range factor {
				set := slices.Concat(left, right)
				slices.Sort(set)
				product = append(product, slices.Compact(set))
			}
		}
		sel.sets = product
	}
	if s.GroupDistinct {
		slices.SortFunc(sel.sets, slices.Compare)
		sel.sets = slices.CompactFunc(sel.sets, slices.Equal)
	}
}

func (b *binder) checkSetCount(count int) {
	if count > maxGroupingSets {
		b.fail(nowhere, sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
	}
}

// groupingSets returns the sets of targets that one item of GROUP BY stands for.
func (b *binder) groupingSets(sel *selection, n *pg.Node) (sets [][]int) {
	set := n.GetGroupingSet()
	if set == nil {
		return [][]int{b.groupKeys(sel, n)}
	}
	if set.Kind == pg.GroupingSetKind_GROUPING_SET_SETS {
		for _, item := range set.Content {
			sets = append(sets, b.groupingSets(sel, item)...)
			b.checkSetCount(len(sets))
		}
		return sets
	}
	elements := mapped(set.Content, func(item *pg.Node) []int { return b.groupKeys(sel, item) })
	cube := set.Kind == pg.GroupingSetKind_GROUPING_SET_CUBE
	if cube && len(set.Content) > maxCubeElements {
		b.fail(set.Location, sqlerr.TooManyColumns, "CUBE is limited to %d elements", maxCubeElements)
	}
	b.checkSetCount(len(set.Content) + 1)
	sets = [][]int{nil}
	for _, keys := range elements {
		extended := sets[len(sets)-1:]
		if cube {
			extended = sets
		}
		sets = append(sets, mapped(extended, func(set []int) []int { return slices.Concat(set, keys) })...)
	}
	slices.Reverse(sets)
	return sets
}

// groupKeys binds an expression of GROUP BY, or a list of them in brackets.
func (b *binder) groupKeys(sel *selection, n *pg.Node) (keys []int) {
	if row := n.GetRowExpr(); row != nil && row.RowFormat == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		for _, item := range row.Args {
			keys = append(keys, b.groupKeys(sel, item)...)
		}
		return keys
	}
	target := b.targetFor(sel, n, inGroupBy)
	if !slices.Contains(sel.groupBy, target) {
		key := sel.targets[target].operand
		key.at = syntax.Location(n)
		b.groupable(key)
		sel.groupBy = append(sel.groupBy, target)
	}
	return []int{target}
}

func (b *binder) groupingCall(g *pg.GroupingFunc) operand {
	if len(g.Args) > maxGroupingArgs {
		b.fail(g.Location, sqlerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxGroupingArgs+1)
	}
	mark := len(b.refs)
	call := &computation{kind: aggregateKind, at: g.Location, args: exprs(mapped(g.Args, b.expr))}
	return b.compute(b.claimReferences(mark), call, "grouping", operand{expr: null(types.Int4), at: g.Location})
}

// grouping points the expressions above an Aggregate at its outputs.
type grouping struct {
	*binder
	sel  *selection
	node *plan.Aggregate

	keys    map[identity.ID]int // index in node.Keys, which is parallel to sel.groupBy
	carried map[plan.ColumnID]plan.Column
	// expanded are the set-returning calls within the keys, which are computed first.
	expanded []*computation
}

// aggregate groups node, and rewrites what the query computes after that.
func (b *binder) aggregate(node plan.Node, sel *selection) plan.Node {
	g := &grouping{binder: b, sel: sel, node: &plan.Aggregate{}, keys: map[identity.ID]int{}, carried: map[plan.ColumnID]plan.Column{}}
	for i, target := range sel.groupBy {
		key := sel.targets[target]
		column := b.define(&g.node.Keys, key.name, key.expr)
		b.columns[column.ID].level = b.level
		if _, repeated := g.keys[b.ids.Of(key.expr)]; !repeated {
			g.keys[b.ids.Of(key.expr)] = i
		}
	}
	g.node.Input, g.expanded = b.expandWithin(node, mapped(g.node.Keys, func(key plan.Item) plan.Expr { return key.Expr }))
	for i := range sel.targets {
		sel.targets[i].expr = g.rewrite(sel.targets[i].expr)
	}
	for _, w := range sel.windows {
		w.mapExprs(g.rewrite)
	}
	var groupingCalls []*computation
	for _, c := range b.level.computations {
		switch {
		case c.kind != aggregateKind:
			c.args, c.filter = mapped(c.args, g.rewrite), g.rewrite(c.filter)
		case c.fn == nil:
			groupingCalls = append(groupingCalls, c)
		default:
			mapped(c.direct, g.rewrite) // for its errors
			g.node.Calls = append(g.node.Calls, plan.AggregateCall{
				Column: c.column, Fn: c.fn, Args: c.args, Distinct: c.distinct, Filter: c.filter, OrderBy: c.orderBy,
			})
		}
	}
	having := mapped(sel.having, g.rewrite)
	if len(sel.sets) > 1 {
		g.bySets(groupingCalls)
		return filter(g.node, having)
	}
	return filter(project(g.node, mapped(groupingCalls, func(c *computation) plan.Item {
		return plan.Item{Column: c.column, Expr: g.missingKeys(c, sel.groupBy)}
	})), having)
}

func (g *grouping) rewrite(e plan.Expr) plan.Expr {
	if e == nil {
		return nil
	}
	if i, isKey := g.keys[g.ids.Of(e)]; isKey {
		return ref(g.node.Keys[i].Column)
	}
	switch e := e.(type) {
	case *plan.Ref:
		if column := g.output(e, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`); column.ID != e.Column.ID {
			return ref(column)
		}
		return e // the very one, which an enclosing query's grouping may yet point elsewhere
	case *plan.Subquery:
		for _, r := range g.outerRefs[e.Query] {
			r.Column = g.output(r, `subquery uses ungrouped column "%s" from outer query`)
		}
	}
	return plan.MapOperands(e, g.rewrite)
}

// output returns the column that has r's value after grouping.
func (g *grouping) output(r *plan.Ref, complaint string) plan.Column {
	info := g.columns[r.Column.ID]
	if slices.Contains(g.expanded, info.computed) {
		g.unsupported(g.refAt[r], "a set-returning call both within and outside a GROUP BY expression")
	}
	if info.level != g.level || info.relation == nil {
		return r.Column
	}
	if i, isKey := g.keys[g.ids.Of(ref(r.Column))]; isKey {
		return g.node.Keys[i].Column
	}
	column, known := g.carried[r.Column.ID]
	if !known {
		if !g.determines(info.relation) {
			owner := info.relation.name
			if owner == "" {
				owner = "unnamed_subquery"
			}
			g.fail(g.refAt[r], sqlerr.GroupingError, complaint, owner+"."+info.name)
		}
		column = g.define(&g.node.Carried, info.name, ref(r.Column))
		g.carried[r.Column.ID], g.columns[column.ID].level = column, g.level
	}
	return column
}

// determines reports whether every grouping set has the primary key of r's table.
func (g *grouping) determines(r *relation) bool {
	if r.table == nil || len(r.table.PrimaryKey) == 0 {
		return false
	}
	for _, ordinal := range r.table.PrimaryKey {
		i, isKey := g.keys[g.ids.Of(r.fields[ordinal].expr)]
		if !isKey || slices.ContainsFunc(g.sel.sets, func(set []int) bool { return !slices.Contains(set, g.sel.groupBy[i]) }) {
			return false
		}
	}
	return true
}

// missingKeys returns the value of a GROUPING call for one set.
func (g *grouping) missingKeys(c *computation, set []int) plan.Expr {
	var bits int64
	for _, arg := range c.args {
		i, isKey := g.keys[g.ids.Of(arg)]
		if !isKey {
			at := c.at
			g.eachColumn(arg, func(r *plan.Ref) { at = g.refAt[r] })
			g.fail(at, sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
		}
		if bits <<= 1; !slices.Contains(set, g.sel.groupBy[i]) {
			bits |= 1
		}
	}
	return integer(types.Int4, bits)
}

// bySets computes all grouping sets in one pass: each input row is paired with each set,
// and grouped by the set's number and those keys that the set has.
func (g *grouping) bySets(groupingCalls []*computation) {
	sets := &plan.Values{Rows: make([][]plan.Expr, len(g.sel.sets))}
	describe := func(name string, value func(i int, set []int) plan.Expr) plan.Expr {
		for i, set := range g.sel.sets {
			sets.Rows[i] = append(sets.Rows[i], value(i, set))
		}
		column := g.newColumn(name, value(0, g.sel.sets[0]).Type())
		sets.Columns = append(sets.Columns, column)
		return ref(column)
	}
	var items []plan.Item
	for i := range g.node.Keys {
		key := &g.node.Keys[i]
		inSet := describe(fmt.Sprintf("has_key%d", i+1), func(_ int, set []int) plan.Expr { return truth(slices.Contains(set, g.sel.groupBy[i])) })
		key.Expr = choose(inSet, ref(g.define(&items, key.Column.Name, key.Expr)), null(key.Column.Type))
	}
	g.define(&g.node.Keys, "set", describe("set", func(i int, _ []int) plan.Expr { return integer(types.Int4, int64(i)) }))
	for _, c := range groupingCalls {
		bits := describe("grouping", func(_ int, set []int) plan.Expr { return g.missingKeys(c, set) })
		g.node.Carried = append(g.node.Carried, plan.Item{Column: c.column, Expr: bits})
	}
	if !slices.ContainsFunc(g.sel.sets, func(set []int) bool { return len(set) == 0 }) {
		g.node.Input = &plan.Join{Left: project(g.node.Input, items), Right: sets}
		return
	}
	// The empty set has a group even without input. An outer join makes it a row, which
	// the aggregates pass over.
	var isInput plan.Expr = &plan.IsNull{Arg: ref(g.define(&items, "input", truth(true))), Negated: true}
	isEmpty := describe("empty", func(_ int, set []int) plan.Expr { return truth(len(set) == 0) })
	pairs := &plan.Join{Kind: plan.LeftJoin, Left: sets, Right: project(g.node.Input, items)}
	g.node.Input = filter(pairs, []plan.Expr{or(isInput, isEmpty)})
	for i := range g.node.Calls {
		if call := &g.node.Calls[i]; call.Filter == nil {
			call.Filter = isInput
		} else {
			call.Filter = and(isInput, call.Filter)
		}
	}
}
