package bind

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/identity"
	"pilaster/query/bind/syntax"
	"pilaster/query/function"
	"pilaster/query/function/array"
	"pilaster/query/plan"
)

// computation is an aggregate, window or set-returning call. An operator of its own
// computes it, and expressions refer to its column.
type computation struct {
	kind   callKind
	at     int32
	column plan.Column
	fn     *function.Function // nil for GROUPING
	args   []plan.Expr
	filter plan.Expr

	distinct bool           // of an aggregate
	orderBy  []plan.SortKey // of an aggregate
	direct   []plan.Expr    // of an ordered-set aggregate: the arguments that a group must determine
	over     *pg.WindowDef  // of a window call
	call     *plan.Call     // of a set-returning call, whose arguments args replace
	more     []plan.Column  // of a set-returning call with several: those after the first
	depth    int            // of a set-returning call: 1 more than those in its arguments
}

func (b *binder) ownerOf(r *plan.Ref) *level { return b.columns[r.Column.ID].level }

func (b *binder) computationOf(e plan.Expr) *computation {
	if r, ok := e.(*plan.Ref); ok {
		return b.columns[r.Column.ID].computed
	}
	return nil
}

// compute has a query compute c, unless it has the same call already, and returns the result.
func (b *binder) compute(owner *level, c *computation, name string, result operand) operand {
	b.checkAllowed(c, owner.clause)
	inputs := slices.Concat(c.args, keyExprs(c.orderBy), []plan.Expr{c.filter})
	shape := b.ids.AppendAll(fmt.Appendf(nil, "%p %d %t ", c.fn, len(c.args), c.distinct), inputs...)
	for _, key := range c.orderBy {
		shape = fmt.Append(shape, key.Descending, key.NullsFirst)
	}
	if c.over != nil {
		shape = syntax.Append(append(shape, "over"...), c.over.ProtoReflect())
	}
	id := b.ids.Intern(shape)
	if known := owner.computed[id]; known != nil && !slices.ContainsFunc(c.args, plan.IsVolatile) {
		c = known
	} else {
		c.column = b.newColumn(name, result.typ())
		info := &b.columns[c.column.ID]
		info.level, info.computed, info.domain = owner, c, b.domainOf(result.expr)
		if owner.computed == nil {
			owner.computed = map[identity.ID]*computation{}
		}
		owner.computed[id], owner.computations = c, append(owner.computations, c)
	}
	result.expr = b.withOwnRefs(ref(c.column), result.at)
	return result
}

// pending returns the query's computations of one kind.
func (l *level) pending(kind callKind) []*computation {
	return slices.DeleteFunc(slices.Clone(l.computations), func(c *computation) bool { return c.kind != kind })
}

// refuseWithin fails if the references since mark are to a query's calls of the given kinds.
func (b *binder) refuseWithin(mark int, owner *level, outer callKind, refused callKind) {
	for _, r := range b.refs[mark:] {
		c := b.computationOf(r)
		if c == nil || c.kind&refused == 0 || c.kind == aggregateKind && b.ownerOf(r) != owner {
			continue
		}
		name, code := "aggregate", sqlerr.GroupingError
		if outer == windowKind {
			name, code = "window", sqlerr.WindowingError
		}
		switch at := b.refAt[r]; c.kind {
		case outer:
			b.fail(at, code, "%s function calls cannot be nested", name)
		case windowKind:
			b.fail(at, code, "%s function calls cannot contain window function calls", name)
		default:
			b.raise(at, sqlerr.New(sqlerr.FeatureNotSupported, "%s function calls cannot contain set-returning function calls", name).WithHint(lateralHint))
		}
	}
}

func (b *binder) aggregateCall(c *invocation) operand {
	f := c.syntax
	call := &computation{kind: aggregateKind, at: f.Location, args: exprs(c.args), filter: c.filter, distinct: f.AggDistinct}
	for _, n := range f.AggOrder {
		key := b.typed(b.expr(n.GetSortBy().Node))
		if f.AggDistinct {
			i := slices.IndexFunc(c.args, func(arg operand) bool { return b.sameValue(arg.expr, key.expr) })
			if i < 0 {
				b.fail(key.at, sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
			}
			key = c.args[i]
		}
		call.orderBy = append(call.orderBy, b.byPlace(b.sortKey(key, n.GetSortBy())))
	}
	if f.AggDistinct {
		for _, arg := range c.args {
			b.groupable(arg)
		}
	}
	owner := b.claimReferences(c.mark)
	call.fn = b.implementation(c.match, f.Location)
	return b.compute(owner, call, call.fn.Name, b.call(call.fn, c.match.Result, c.args, f.Location))
}

// sameValue reports whether arg is key, perhaps relabeled to suit a function.
func (b *binder) sameValue(arg, key plan.Expr) bool {
	relabeled, ok := arg.(*plan.Relabel)
	return b.ids.Of(arg) == b.ids.Of(key) || ok && b.sameValue(relabeled.Arg, key)
}

// claimReferences returns the query that an aggregate belongs to: the innermost one that
// its arguments read. Their references to that query are not subject to its grouping.
func (b *binder) claimReferences(mark int) *level {
	var owner *level
	for _, r := range b.refs[mark:] {
		if l := b.ownerOf(r); owner == nil || l.depth > owner.depth {
			owner = l
		}
	}
	if owner == nil {
		return b.level
	}
	b.refuseWithin(mark, owner, aggregateKind, aggregateKind|windowKind|setKind)
	outer := slices.DeleteFunc(b.refs[mark:], func(r *plan.Ref) bool { return b.ownerOf(r) == owner })
	b.refs = b.refs[:mark+len(outer)]
	return owner
}

const lateralHint = "You might be able to move the set-returning function into a LATERAL FROM item."

func (b *binder) setCall(c *invocation) operand {
	at := c.syntax.Location
	fn := b.implementation(c.match, at)
	result := b.call(fn, b.resultType(c, fn), c.args, at)
	call := result.expr.(*plan.Call)
	set := &computation{kind: setKind, at: at, fn: call.Fn, args: call.Args, call: call, depth: 1}
	for _, inner := range b.setCallsIn(call) {
		set.depth = max(set.depth, inner.depth+1)
	}
	fields := call.T.Fields()
	if fn.Table == nil {
		return b.compute(b.level, set, fn.Name, result)
	} else if len(fields) == 0 && (b.level.fromCall == nil || !call.T.IsRow()) {
		b.unsupported(at, "calling %s without a row type", fn.Name)
	} else if len(fields) == 0 {
		b.fail(at, sqlerr.SyntaxError, `a column definition list is required for functions returning "record"`)
	}
	first := b.compute(b.level, set, fields[0].Name, operand{expr: null(fields[0].Type), at: result.at})
	values, set := []operand{first}, b.computationOf(first.expr)
	for i, f := range append(slices.Clip(fields[1:]), types.Field{Name: "present", Type: types.Bool}) {
		if i == len(set.more) {
			set.more = append(set.more, b.newColumn(f.Name, f.Type))
			b.columns[set.more[i].ID].level, b.columns[set.more[i].ID].computed = b.level, set
		}
		values = append(values, operand{expr: b.withOwnRefs(ref(set.more[i]), result.at), at: result.at})
	}
	return rowOf(array.OptionalRow, call.T, values, result.at)
}

// setItems returns the items that compute a set-returning call in an Expand.
func (b *binder) setItems(c *computation, before *[]plan.Item) []plan.Item {
	items := []plan.Item{{Column: c.column, Expr: b.withoutSubqueries(c, before)}}
	for _, column := range c.more {
		items = append(items, plan.Item{Column: column, Expr: &plan.Call{Fn: function.NextColumn, T: column.Type}})
	}
	return items
}

// setCallsIn returns the set-returning calls in e, each before those in its arguments.
func (b *binder) setCallsIn(e plan.Expr) (calls []*computation) {
	if len(b.level.computations) == 0 {
		return nil
	}
	plan.EachRef(e, func(column plan.Column) {
		if c := b.columns[column.ID].computed; c != nil && c.kind == setKind {
			calls = append(append(calls, c), b.setCallsIn(c.call)...)
		}
	})
	return calls
}

// single checks the argument of a construct that takes no set.
func (b *binder) single(e plan.Expr, construct string) plan.Expr {
	if calls := b.setCallsIn(e); len(calls) > 0 {
		b.fail(calls[0].at, sqlerr.DatatypeMismatch, "argument of %s must not return a set", construct)
	}
	return e
}

// refuseSets checks a construct that may leave some of its arguments unevaluated.
func (b *binder) refuseSets(e plan.Expr, construct string) {
	if calls := b.setCallsIn(e); len(calls) > 0 {
		b.raise(calls[0].at, sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).WithHint(lateralHint))
	}
}

// expandSets computes set-returning calls: those of one depth in step, the innermost first.
func (b *binder) expandSets(node plan.Node, calls []*computation) plan.Node {
	for depth := 1; len(calls) > 0; depth++ {
		var items []plan.Item
		expand := &plan.Expand{}
		calls = slices.DeleteFunc(calls, func(c *computation) bool {
			if c.depth == depth {
				expand.Calls = append(expand.Calls, b.setItems(c, &items)...)
			}
			return c.depth == depth
		})
		if len(expand.Calls) > 0 {
			expand.Input, node = project(node, items), expand
		}
	}
	return node
}

// expandWithin computes the set-returning calls in some keys ahead of the others, and returns them.
func (b *binder) expandWithin(node plan.Node, keys []plan.Expr) (_ plan.Node, expanded []*computation) {
	for _, key := range keys {
		expanded = append(expanded, b.setCallsIn(key)...)
	}
	isExpanded := func(c *computation) bool { return slices.Contains(expanded, c) }
	node = b.expandSets(node, slices.DeleteFunc(b.level.pending(setKind), func(c *computation) bool { return !isExpanded(c) }))
	b.level.computations = slices.DeleteFunc(b.level.computations, isExpanded)
	return node, expanded
}

// withoutSubqueries returns a set-returning call, with the arguments that hold a subquery moved to items.
func (b *binder) withoutSubqueries(c *computation, items *[]plan.Item) plan.Expr {
	return plan.WithOperands(c.call, mapped(c.args, func(arg plan.Expr) plan.Expr {
		if hasSubquery(arg) {
			return ref(b.define(items, "argument", arg))
		}
		return arg
	}))
}

// clause is the part of a query that is being bound.
type clause uint8

const (
	inSelectList clause = iota
	inOrderBy
	inDistinctOn
	inGroupBy
	inHaving
	inWhere
	inJoinCondition
	inFromSubquery
	inFromFunction
	inFilter
	inValues
	inLimit
	inOffset
	inWindowDefinition
	inRangeOffset
	inRowsOffset
	inGroupsOffset
)

// callKind is a kind of call that an operator of its own computes. As a set, it is those
// that a clause allows.
type callKind uint8

const (
	aggregateKind callKind = 1 << iota
	windowKind
	setKind
)

var clauses = [...]struct {
	name   string
	allows callKind
}{
	inSelectList:       {"SELECT", aggregateKind | windowKind | setKind},
	inOrderBy:          {"ORDER BY", aggregateKind | windowKind | setKind},
	inDistinctOn:       {"DISTINCT ON", aggregateKind | windowKind | setKind},
	inGroupBy:          {"GROUP BY", setKind},
	inHaving:           {"HAVING", aggregateKind},
	inWhere:            {"WHERE", 0},
	inJoinCondition:    {"JOIN conditions", 0},
	inFromSubquery:     {"FROM clause of their own query level", 0},
	inFromFunction:     {"functions in FROM", setKind},
	inFilter:           {"FILTER", 0},
	inValues:           {"VALUES", 0},
	inLimit:            {"LIMIT", 0},
	inOffset:           {"OFFSET", 0},
	inWindowDefinition: {"window definitions", aggregateKind | setKind},
	inRangeOffset:      {"window RANGE", 0},
	inRowsOffset:       {"window ROWS", 0},
	inGroupsOffset:     {"window GROUPS", 0},
}

func (c clause) String() string { return clauses[c].name }

func (b *binder) checkAllowed(c *computation, in clause) {
	if clauses[in].allows&c.kind != 0 {
		return
	}
	switch {
	case c.kind == windowKind:
		b.fail(c.at, sqlerr.WindowingError, "window functions are not allowed in %s", in)
	case c.kind == setKind:
		b.fail(c.at, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", in)
	case c.fn == nil:
		b.fail(c.at, sqlerr.GroupingError, "grouping operations are not allowed in %s", in)
	default:
		b.fail(c.at, sqlerr.GroupingError, "aggregate functions are not allowed in %s", in)
	}
}

// checkAllowedIn checks an entry of the select list that another clause refers to.
func (b *binder) checkAllowedIn(e plan.Expr, in clause) {
	b.eachColumn(e, func(r *plan.Ref) {
		if c := b.computationOf(r); c != nil && b.ownerOf(r) == b.level {
			b.checkAllowed(c, in)
			for _, arg := range c.args {
				b.checkAllowedIn(arg, in)
			}
		}
	})
}
