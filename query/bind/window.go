package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/resolve"
	"pilaster/query/plan"
)

// The bits of a WindowDef's FrameOptions. Each bit for a start is followed by that for an end.
const (
	frameGiven              = 0x1
	frameRows               = 0x4
	frameGroups             = 0x8
	startUnboundedPreceding = 0x20
	startUnboundedFollowing = 0x80
	startCurrentRow         = 0x200
	startPreceding          = 0x800
	excludeCurrentRow       = 0x8000
	excludeGroup            = 0x10000
	excludeTies             = 0x20000
)

var defaultFrame = plan.Frame{End: plan.FrameBound{Kind: plan.CurrentRow}}

// window is a bound window definition, with the calls over it.
type window struct {
	partitionBy []plan.Expr
	orderBy     []plan.SortKey
	frame       plan.Frame
	hasFrame    bool
	calls       []*computation
}

func (w *window) mapExprs(f func(plan.Expr) plan.Expr) {
	w.partitionBy = mapped(w.partitionBy, f)
	w.orderBy = mapped(w.orderBy, func(key plan.SortKey) plan.SortKey {
		key.Expr = f(key.Expr)
		return key
	})
	w.frame.Start.Edge, w.frame.End.Edge = f(w.frame.Start.Edge), f(w.frame.End.Edge)
}

func (b *binder) windowCall(c *invocation) operand {
	f, at := c.syntax, c.syntax.Location
	switch {
	case f.AggDistinct:
		b.fail(at, sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case len(f.AggOrder) > 0:
		b.fail(at, sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case c.filter != nil && c.match.Signature.Kind == resolve.Window:
		b.fail(at, sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	}
	b.refuseWithin(c.mark, b.level, windowKind, windowKind|setKind)
	call := &computation{kind: windowKind, at: at, args: exprs(c.args), filter: c.filter, over: f.Over}
	b.checkAllowed(call, b.level.clause)
	call.fn = b.implementation(c.match, at)
	return b.compute(b.level, call, call.fn.Name, b.call(call.fn, c.match.Result, c.args, at))
}

// windowClause binds the named windows, and those written out after OVER.
func (b *binder) windowClause(sel *selection, definitions []*pg.Node) {
	named := map[string]*window{}
	find := func(name string, at int32) *window {
		if named[name] == nil {
			b.fail(at, sqlerr.UndefinedObject, `window "%s" does not exist`, name)
		}
		return named[name]
	}
	add := func(def *pg.WindowDef) *window {
		var base *window
		if def.Refname != "" {
			base = find(def.Refname, def.Location)
		}
		if len(sel.windows) == maxTargets {
			b.fail(def.Location, sqlerr.StatementTooComplex, "a query can have at most %d windows", maxTargets)
		}
		w := b.window(def, base)
		sel.windows = append(sel.windows, w)
		return w
	}
	for _, n := range definitions {
		def := n.GetWindowDef()
		if named[def.Name] != nil {
			b.fail(def.Location, sqlerr.WindowingError, `window "%s" is already defined`, def.Name)
		}
		named[def.Name] = add(def)
	}
	for _, c := range b.level.pending(windowKind) {
		var w *window
		if c.over.Name != "" {
			w = find(c.over.Name, c.over.Location)
		} else {
			w = add(c.over)
		}
		w.calls = append(w.calls, c)
	}
}

func (b *binder) window(def *pg.WindowDef, base *window) *window {
	b.level.clause = inWindowDefinition
	w := &window{hasFrame: def.FrameOptions&frameGiven != 0}
	for _, n := range def.OrderClause {
		w.orderBy = append(w.orderBy, b.byPlace(b.sortKey(b.expr(n.GetSortBy().Node), n.GetSortBy())))
	}
	for _, n := range def.PartitionClause {
		key := b.typed(b.expr(n))
		b.groupable(key)
		w.partitionBy = append(w.partitionBy, key.expr)
	}
	if base != nil {
		switch {
		case len(w.partitionBy) > 0:
			b.fail(def.Location, sqlerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, def.Refname)
		case len(w.orderBy) > 0 && len(base.orderBy) > 0:
			b.fail(def.Location, sqlerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, def.Refname)
		case base.hasFrame:
			b.fail(def.Location, sqlerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, def.Refname)
		}
		w.partitionBy, w.orderBy = base.partitionBy, append(w.orderBy, base.orderBy...)
	}
	b.frame(w, def)
	return w
}

func (b *binder) frame(w *window, def *pg.WindowDef) {
	options, in := def.FrameOptions, inRangeOffset
	switch {
	case options&frameRows != 0:
		w.frame.Unit, in = plan.RowsFrame, inRowsOffset
	case options&frameGroups != 0:
		w.frame.Unit, in = plan.GroupsFrame, inGroupsOffset
		if len(w.orderBy) == 0 {
			b.fail(def.Location, sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
		}
	case (def.StartOffset != nil || def.EndOffset != nil) && len(w.orderBy) != 1:
		b.fail(def.Location, sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
	switch {
	case options&excludeCurrentRow != 0:
		w.frame.Exclude = plan.ExcludeCurrentRow
	case options&excludeGroup != 0:
		w.frame.Exclude = plan.ExcludeGroup
	case options&excludeTies != 0:
		w.frame.Exclude = plan.ExcludeTies
	}
	order := slices.Clone(w.orderBy)
	bound := func(options int32, offset *pg.Node) plan.FrameBound {
		bound := plan.FrameBound{Kind: plan.Following}
		switch {
		case options&startUnboundedPreceding != 0:
			return plan.FrameBound{Kind: plan.UnboundedPreceding}
		case options&startUnboundedFollowing != 0:
			return plan.FrameBound{Kind: plan.UnboundedFollowing}
		case options&startCurrentRow != 0:
			return plan.FrameBound{Kind: plan.CurrentRow}
		case options&startPreceding != 0:
			bound.Kind = plan.Preceding
		}
		if in == inRangeOffset {
			w.orderBy[0].Expr = b.rangeBound(&bound, order[0], offset)
		} else {
			bound.Offset = b.once(b.rowCount(offset, in))
		}
		return bound
	}
	w.frame.Start, w.frame.End = bound(options, def.StartOffset), bound(options>>1, def.EndOffset)
}

// once returns e, which reads no column of its query, with one value for all the rows.
func (b *binder) once(e plan.Expr) plan.Expr {
	if !plan.IsVolatile(e) {
		return e
	}
	var items []plan.Item
	value := ref(b.define(&items, "value", e))
	query := project(oneRow(), items)
	b.ids.Subqueries[query] = new(pg.Node)
	return &plan.Subquery{Query: query, Value: value}
}

// rangeTypes gives, for each type that RANGE can measure, the type of an offset, and a type
// of the same order in which a key plus an offset neither overflows nor wraps.
var rangeTypes = map[types.OID]struct{ offset, edge types.Type }{
	types.Int2OID:        {types.Int8, types.Numeric},
	types.Int4OID:        {types.Int8, types.Numeric},
	types.Int8OID:        {types.Int8, types.Numeric},
	types.NumericOID:     {types.Numeric, types.Numeric},
	types.Float4OID:      {types.Float8, types.Float8},
	types.Float8OID:      {types.Float8, types.Float8},
	types.DateOID:        {types.Interval, types.Timestamp},
	types.TimestampOID:   {types.Interval, types.Timestamp},
	types.TimestamptzOID: {types.Interval, types.Timestamptz},
	types.TimeOID:        {types.Interval, types.Interval},
	types.IntervalOID:    {types.Interval, types.Interval},
}

// rangeBound binds an offset in a RANGE frame, and returns the sort key in the type of the edge.
func (b *binder) rangeBound(bound *plan.FrameBound, key plan.SortKey, n *pg.Node) plan.Expr {
	const refusal = "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s"
	keyType := key.Expr.Type()
	measure, ok := rangeTypes[keyType.OID]
	offset := b.rowIndependent(n, inRangeOffset, func(o operand) operand {
		if !ok {
			b.fail(o.at, sqlerr.FeatureNotSupported, refusal, resolve.Name(keyType))
		}
		if resolve.Conversion(o.typ(), measure.offset, resolve.Implicit) == resolve.Impossible {
			b.fail(o.at, sqlerr.FeatureNotSupported, refusal+" and offset type %s", resolve.Name(keyType), resolve.Name(o.typ()))
		}
		if o.untyped() && measure.offset.OID == types.Int8OID {
			o = b.convert(o, keyType)
		}
		return b.convert(o, measure.offset)
	})
	offset.expr = b.once(offset.expr)
	move := "+"
	if (bound.Kind == plan.Preceding) != key.Descending {
		move = "-"
	}
	widened := b.convert(operand{expr: key.Expr, at: offset.at}, measure.edge)
	bound.Offset, bound.Edge = offset.expr, b.operator(move, offset.at, widened, offset).expr
	return widened.expr
}

// computeWindows stacks one operator for each way of partitioning and ordering.
func (b *binder) computeWindows(node plan.Node, windows []*window) plan.Node {
	var keys []plan.Expr
	for _, w := range windows {
		keys = slices.Concat(keys, w.partitionBy, keyExprs(w.orderBy))
	}
	node, _ = b.expandWithin(node, keys)
	var operators []*plan.Window
	for _, w := range windows {
		if len(w.calls) == 0 {
			continue
		}
		i := slices.IndexFunc(operators, func(other *plan.Window) bool {
			return slices.EqualFunc(other.PartitionBy, w.partitionBy, plan.Equal) && slices.EqualFunc(other.OrderBy, w.orderBy, sameSortKey)
		})
		if i < 0 {
			i, operators = len(operators), append(operators, &plan.Window{Input: node, PartitionBy: w.partitionBy, OrderBy: w.orderBy})
			node = operators[i]
		}
		for _, c := range w.calls {
			operators[i].Calls = append(operators[i].Calls, plan.WindowCall{Column: c.column, Fn: c.fn, Args: c.args, Filter: c.filter, Frame: w.frame})
		}
	}
	return node
}

func sameSortKey(a, b plan.SortKey) bool {
	return a.Descending == b.Descending && a.NullsFirst == b.NullsFirst && plan.Equal(a.Expr, b.Expr)
}
