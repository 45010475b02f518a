package bind

import (
	"slices"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/resolve"
	"pilaster/query/plan"
)

// orderedSetCall binds an aggregate with WITHIN GROUP. Its direct arguments, which are the
// same throughout a group, go with every row.
func (b *binder) orderedSetCall(c *invocation) operand {
	f := c.syntax
	if f.Over != nil {
		b.fail(f.Location, sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", c.name)
	}
	direct, sorted := c.args[:len(f.Args)], c.args[len(f.Args):]
	hypothetical := c.match.Signature.Kind == resolve.Hypothetical
	if hypothetical && len(direct) != len(sorted) || !hypothetical && len(sorted) != 1 {
		b.fail(f.Location, sqlerr.UndefinedFunction, "function %s does not exist", functionText(c.name, typesOf(c.args), nil))
	}
	if hypothetical {
		return b.hypotheticalCall(c, direct, sorted)
	}
	call := &computation{kind: aggregateKind, at: f.Location, args: exprs(c.args), direct: exprs(direct), filter: c.filter}
	call.fn, call.orderBy = b.implementation(c.match, f.Location), []plan.SortKey{b.sortKey(sorted[0], f.AggOrder[0].GetSortBy())}
	return b.compute(b.claimReferences(c.mark), call, call.fn.Name, b.call(call.fn, c.match.Result, c.args, f.Location))
}

// hypotheticalCall finds the rank that a row would have, by counting the rows that sort before it.
func (b *binder) hypotheticalCall(c *invocation, direct, sorted []operand) operand {
	at, name := c.syntax.Location, c.match.Signature.Name
	before := truth(name == "cume_dist") // which counts the ties too
	for i := range slices.Backward(sorted) {
		pair, _ := b.unify([]operand{sorted[i], direct[i]}, "WITHIN GROUP")
		key := b.sortKey(pair[0], c.syntax.AggOrder[i].GetSortBy())
		value, row, less := pair[0].expr, pair[1].expr, "<"
		if key.Descending {
			less = ">"
		}
		isNull := func(e plan.Expr) plan.Expr { return &plan.IsNull{Arg: e} }
		before = &plan.Case{T: types.Bool, Else: before, Whens: []plan.When{
			{If: and(isNull(value), not(isNull(row))), Then: truth(key.NullsFirst)},
			{If: and(isNull(row), not(isNull(value))), Then: truth(!key.NullsFirst)},
			{If: b.apply("<>", value, row), Then: b.apply(less, value, row)},
		}}
	}
	if c.filter != nil {
		before = and(c.filter, before)
	}
	owner := b.claimReferences(c.mark)
	count := func(filter plan.Expr, distinct bool) plan.Expr {
		call := &computation{kind: aggregateKind, at: at, fn: b.builtin("count"), direct: exprs(direct), filter: filter}
		if distinct {
			withNulls := *call.fn
			withNulls.SeesNulls = true
			call.fn, call.args, call.distinct = &withNulls, exprs(sorted), true
		}
		return b.compute(owner, call, name, operand{expr: null(types.Int8), at: at}).expr
	}
	one := integer(types.Int8, 1)
	ratio := func(part, whole plan.Expr) plan.Expr {
		return b.apply("/", b.castCall(part, types.Float8, at), b.castCall(whole, types.Float8, at))
	}
	result := b.apply("+", count(before, name == "dense_rank"), one)
	switch name {
	case "percent_rank":
		all := count(c.filter, false)
		result = ratio(count(before, false), choose(b.apply("<", all, one), one, all))
	case "cume_dist":
		result = ratio(result, b.apply("+", count(c.filter, false), one))
	}
	return operand{expr: result, at: at}
}
