package unnest

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// hoister moves subqueries out of expressions, by joining them to the expressions' input.
type hoister struct {
	*unnester
	input plan.Node
}

// path is the last of the branches that lead to a point of an expression. nil is no branch.
type path struct {
	before *path
	test   plan.Expr
	taken  bool // whether test is true on this path
}

// condition is true for the rows that take the path. It evaluates each test only on the
// rows that the expression does.
func (p *path) condition() plan.Expr {
	rest := tree.True
	for ; p != nil; p = p.before {
		if p.taken {
			rest = &plan.Case{Whens: []plan.When{{If: p.test, Then: rest}}, Else: tree.False, T: types.Bool}
		} else {
			rest = &plan.Case{Whens: []plan.When{{If: p.test, Then: tree.False}}, Else: rest, T: types.Bool}
		}
	}
	return rest
}

// define adds a column to the input.
func (h *hoister) define(name string, e plan.Expr) plan.Expr {
	item := h.NewItem(name, e)
	h.input = tree.Project(h.input, item)
	return tree.Ref(item.Column)
}

func (h *hoister) unary(n plan.Node, order []plan.SortKey) plan.Node {
	n = tree.MapExprs(n, func(e plan.Expr) plan.Expr { return h.expr(e, nil) })
	return tree.WithInputs(n, tree.Sort(h.input, order))
}

// filter tests the conditions without subqueries first, as Postgres does. But there a
// subquery that runs once counts as a constant, so that x > (SELECT 0) guards 1/x.
func (h *hoister) filter(conditions []plan.Expr) {
	var nested, plain []plan.Expr
	guarded := map[int][]plan.Expr{} // by the guard's place in nested
	for _, e := range conditions {
		if tree.HasSubquery(e) {
			nested = append(nested, e)
		} else if at := slices.IndexFunc(nested, func(guard plan.Expr) bool { return h.guards(guard, e) }); at >= 0 {
			guarded[at] = append(guarded[at], e)
		} else {
			plain = append(plain, e)
		}
	}
	h.input = tree.Filter(h.input, plain...)
	for at, e := range nested {
		e = h.expr(e, nil)
		h.input = tree.Filter(h.input, tree.Conjuncts(e)...)
		if len(guarded[at]) > 0 {
			h.input = tree.Filter(h.input, tree.When(e, tree.And(guarded[at])))
		}
	}
}

// guards reports whether e is risky and reads only one column, which guard tests against
// the results of uncorrelated scalar subqueries.
func (h *hoister) guards(guard, e plan.Expr) bool {
	reads := h.Reads(e)
	return len(reads) == 1 && tree.Risky(e) && tree.ReadsAny(guard, reads) && !plan.IsVolatile(guard) &&
		!plan.Contains(guard, func(part plan.Expr) bool {
			s, ok := part.(*plan.Subquery)
			return ok && (s.Kind != plan.ScalarSubquery || len(h.Reads(s)) > 0)
		})
}

func (h *hoister) aggregateCall(call plan.AggregateCall) plan.AggregateCall {
	if call.Filter != nil && slices.ContainsFunc(call.Args, tree.HasSubquery) {
		call.Filter = h.test(call.Filter, nil)
		call.Args = tree.Map(call.Args, func(e plan.Expr) plan.Expr { return h.expr(e, &path{nil, call.Filter, true}) })
	}
	return call
}

// expr returns e without subqueries. at is the path by which rows reach e.
func (h *hoister) expr(e plan.Expr, at *path) plan.Expr {
	if !tree.HasSubquery(e) {
		return e
	}
	switch e := e.(type) {
	case *plan.Subquery:
		return h.subquery(e, at)
	case *plan.Let:
		value := h.expr(e.Value, at)
		if _, ok := value.(*plan.Ref); !ok && at != nil {
			value = tree.When(at.condition(), value)
		}
		if h.joined[e.Column.ID] && !tree.HasSubquery(e.Body) {
			return tree.Bindings{e.Column.ID: h.define(e.Column.Name, value)}.Apply(e.Body)
		}
		h.joined[e.Column.ID] = true
		h.input = tree.Project(h.input, plan.Item{Column: e.Column, Expr: value})
		return h.expr(e.Body, at)
	case *plan.Case:
		result := &plan.Case{T: e.T}
		for _, when := range e.Whens {
			test := h.test(when.If, at)
			result.Whens = append(result.Whens, plan.When{If: test, Then: h.expr(when.Then, &path{at, test, true})})
			at = &path{at, test, false}
		}
		result.Else = h.expr(e.Else, at)
		return result
	case *plan.And:
		return h.untilDecided(e, at, tree.Not)
	case *plan.Or:
		return h.untilDecided(e, at, func(arg plan.Expr) plan.Expr { return arg })
	case *plan.Coalesce:
		return h.untilDecided(e, at, func(arg plan.Expr) plan.Expr { return &plan.IsNull{Arg: arg, Negated: true} })
	default:
		return plan.MapOperands(e, func(operand plan.Expr) plan.Expr { return h.expr(operand, at) })
	}
}

// untilDecided hoists from an expression that stops at the first operand that decides it.
func (h *hoister) untilDecided(e plan.Expr, at *path, decides func(plan.Expr) plan.Expr) plan.Expr {
	return plan.MapOperands(e, func(operand plan.Expr) plan.Expr {
		operand = h.test(operand, at)
		at = &path{at, decides(operand), false}
		return operand
	})
}

// test is expr for an expression that paths will evaluate again.
func (h *hoister) test(e plan.Expr, at *path) plan.Expr {
	if e = h.expr(e, at); plan.IsVolatile(e) {
		return h.define("test", tree.When(at.condition(), e))
	}
	return e
}

func (h *hoister) subquery(s *plan.Subquery, at *path) plan.Expr {
	query, value := h.withoutNested(s, at)
	if outputs := h.Outputs(query); slices.ContainsFunc(outputs, func(id plan.ColumnID) bool { return h.joined[id] }) {
		renaming := tree.Renaming{} // the binder used the subquery twice
		if query = h.Clone(query, renaming); value != nil {
			value = renaming.Expr(value)
		}
	}
	for _, id := range h.Outputs(query) {
		h.joined[id] = true
	}
	if s.Kind == plan.ScalarSubquery {
		return h.scalar(query, value, at)
	}
	j := &plan.Join{Kind: plan.MarkJoin, Right: query, Test: value, Mark: h.NewColumn("in", types.Bool)}
	if s.Kind == plan.ExistsSubquery {
		if j.Right, j.Mark.Name = existence(query), "exists"; tree.ExactlyOneRow(j.Right) {
			return tree.True
		}
		if len(h.Free(j.Right)) == 0 && (at == nil || !canFail(j.Right)) { // one row settles it for all
			j.Right = &plan.Limit{Input: j.Right, Count: tree.Word(types.Int8, 1)}
		}
	}
	h.attach(j, at, canFail(j.Right) || value != nil && tree.Risky(value))
	return tree.Ref(j.Mark)
}

// withoutNested hoists the subqueries within the Value of s.
func (h *hoister) withoutNested(s *plan.Subquery, at *path) (plan.Node, plan.Expr) {
	if s.Value == nil || !tree.HasSubquery(s.Value) {
		return s.Query, s.Value
	}
	inner := hoister{unnester: h.unnester, input: s.Query}
	value := s.Value
	if s.Kind == plan.AnySubquery {
		value = plan.MapOperands(value, func(e plan.Expr) plan.Expr {
			if _, isLet := s.Value.(*plan.Let); isLet || h.Reads(e).Intersects(h.Outputs(s.Query)) {
				return e
			}
			return h.expr(e, at)
		})
	}
	value = inner.expr(value, nil)
	return inner.input, value
}

// existence strips from n what has no bearing on whether it has rows.
func existence(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project, *plan.Sort, *plan.Window:
		return existence(plan.Inputs(n)[0])
	case *plan.Limit:
		count, _ := tree.IntConst(n.Count)
		offset, constant := tree.IntConst(n.Offset)
		if (n.Count == nil || count > 0) && (n.Offset == nil || constant && offset == 0) {
			return existence(n.Input)
		}
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return existence(n.Input)
		}
	}
	return n
}

func (h *hoister) scalar(query plan.Node, value plan.Expr, at *path) plan.Expr {
	// A value that depends on the outer row, or that the row may not need, is computed in
	// the subquery's place. Any other is computed once, beneath the join.
	if inner, inlined := peel(query, value); !tree.ReadsOnly(value, h.Outputs(query)) || len(h.Free(query)) > 0 ||
		at != nil && tree.Risky(inlined) && !plan.IsVolatile(inlined) {
		query, value = inner, inlined
	} else if _, ok := value.(*plan.Ref); !ok {
		item := h.NewItem("subquery", value)
		query, value = tree.Project(query, item), tree.Ref(item.Column)
	}

	j := &plan.Join{Kind: plan.SingleJoin, Right: query}
	switch {
	case tree.ExactlyOneRow(query) && (at == nil || !canFail(query)):
		j.Kind = plan.InnerJoin
	case h.Unique(query, nil):
		j.Kind = plan.LeftJoin
	}
	// The value must read the join, or that would be dropped with its check for a second row.
	if outputs := h.Outputs(query); !tree.ExactlyOneRow(query) && (tree.Risky(value) || !tree.Strict(value, outputs) || !tree.ReadsAny(value, outputs)) {
		found := h.NewItem("found", tree.True)
		j.Right, value = tree.Project(query, found), tree.When(tree.Ref(found.Column), value)
	}
	h.attach(j, at, j.Kind == plan.SingleJoin || canFail(query))
	return value
}

// peel moves the projections at the top of query into value.
func peel(query plan.Node, value plan.Expr) (plan.Node, plan.Expr) {
	switch n := query.(type) {
	case *plan.Sort:
		return peel(n.Input, value)
	case *plan.Project:
		if bindings, opaque := tree.Inline(n.Items); !tree.ReadsAny(value, opaque) {
			if inlined := bindings.Apply(value); tree.Small(inlined, 1000) {
				return peel(n.Input, inlined)
			}
		}
	}
	return query, value
}

// attach joins a subquery to the input. If it can fail, only rows on the path match.
func (h *hoister) attach(j *plan.Join, at *path, canFail bool) {
	var guard plan.Expr
	if at != nil && canFail {
		guard = h.define("reached", at.condition())
	}
	j.Left = h.input
	h.input = h.dependentJoin(j, guard)
}
