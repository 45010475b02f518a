package regroup

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/optimize/estimate"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// An input is aggregated before its join if that leaves one row in leastShrinking, and the join
// would have made a pair for one row in mostThinning.
const (
	leastShrinking = 6
	mostThinning   = 2
)

// BeforeJoins aggregates, in part, the inputs of joins that have many rows for each value that
// is read above. The joins of the plan are ready to run.
func BeforeJoins(c *tree.Context, estimator *estimate.Estimator, root plan.Node) plan.Node {
	return tree.Rewrite(root, func(n plan.Node) plan.Node {
		if aggregate, ok := n.(*plan.Aggregate); ok {
			return beforeJoin(c, estimator, aggregate)
		}
		return n
	})
}

func beforeJoin(c *tree.Context, estimator *estimate.Estimator, n *plan.Aggregate) plan.Node {
	whole, conditions, j := overJoin(n)
	if j == nil {
		return n
	}
	for side, input := range plan.Inputs(j) {
		rows := estimator.Rows(input)
		if j.Kind == plan.FullJoin || side == 1 && j.Kind > plan.LeftJoin || rows < leastShrinking || estimator.Rows(j)*mostThinning < rows {
			continue
		}
		s := &splitter{Context: c, own: c.Outputs(input), optional: side == 1 && j.Kind == plan.LeftJoin, parts: &plan.Aggregate{Input: input}}
		combined, results, ok := s.split(whole)
		joined, tests := tree.MapExprs(j, s.overKeys).(*plan.Join), tree.Map(conditions, s.overKeys)
		if len(s.parts.Keys) == 0 { // it must have no row if its input has none
			s.key(tree.True)
		}
		left := estimator.Rows(s.parts) / rows
		if !ok || s.blurs || left*shrinkingFor(combined, s.parts) > 1 {
			continue
		}
		inputs := plan.Inputs(j)
		inputs[side] = beforeJoin(c, estimator, s.parts)
		combined.Input = tree.WithInputs(joined, inputs...)
		estimator.Set(combined.Input, estimator.Rows(j)*left)
		combined.Input = tree.Filter(combined.Input, tests...)
		estimator.Set(combined, estimator.Rows(n))
		return tree.Project(beforeJoin(c, estimator, combined), results...)
	}
	return n
}

// shrinkingFor asks less of parts that spare the rows the hashing of several strings.
func shrinkingFor(whole, parts *plan.Aggregate) float64 {
	strings := func(n *plan.Aggregate) int {
		return len(tree.Keep(n.Keys, func(key plan.Item) bool { return key.Column.Type.Class() == types.BytesClass }))
	}
	if strings(whole)-strings(parts) >= 3 {
		return leastShrinking / 2
	}
	return leastShrinking
}

// overJoin returns n and the conditions beneath it as they read the join beneath those, if there is one.
func overJoin(n *plan.Aggregate) (_ *plan.Aggregate, conditions []plan.Expr, _ *plan.Join) {
	for input := n.Input; !tree.HasExpr(n, plan.IsVolatile) && !tree.HasExpr(input, plan.IsVolatile); input = plan.Inputs(input)[0] {
		switch input := input.(type) {
		case *plan.Join:
			return n, conditions, input
		case *plan.Filter:
			conditions = slices.Concat(input.Conditions, conditions)
		case *plan.Project:
			bindings, opaque := tree.Inline(input.Items)
			tooLarge := func(e plan.Expr) bool { return !bindings.Fits(e) }
			if len(opaque) > 0 || tree.HasExpr(n, tooLarge) || slices.ContainsFunc(conditions, tooLarge) {
				return nil, nil, nil
			}
			n, conditions = tree.MapExprs(n, bindings.Apply).(*plan.Aggregate), tree.Map(conditions, bindings.Apply)
		default:
			return nil, nil, nil
		}
	}
	return nil, nil, nil
}

// splitter builds the aggregation of one input of a join.
type splitter struct {
	*tree.Context
	own      tree.Set // the input's columns
	optional bool     // the join makes up rows of NULLs for it
	parts    *plan.Aggregate
	blurs    bool // a key has values that are equal, and yet can be told apart
}

// split gives the parts the calls of n that count repeated rows, and returns what combines them.
func (s *splitter) split(n *plan.Aggregate) (whole *plan.Aggregate, results []plan.Item, ok bool) {
	var moved, staying []plan.AggregateCall
	for _, call := range n.Calls {
		switch {
		case combinable(call) && s.takes(call):
			moved = append(moved, call)
		case call.Distinct && !call.Fn.OrderSensitive, combiners[call.Fn.Name] == call.Fn.Name && call.Fn.Name != "sum":
			staying = append(staying, call)
		default:
			return nil, nil, false
		}
	}
	whole = tree.MapExprs(&plan.Aggregate{Keys: n.Keys, Carried: n.Carried, Calls: staying}, func(e plan.Expr) plan.Expr {
		if s.computes(e) && tree.ReadsAny(e, s.own) && tree.EqualMeansSame(e.Type()) {
			return s.key(e)
		}
		return s.overKeys(e)
	}).(*plan.Aggregate)
	whole = tree.Edit(whole, func(n *plan.Aggregate) { n.Calls = slices.Clone(n.Calls) })
	results = inParts(s.Context, moved, s.parts, whole)
	for i, call := range moved {
		if combined := &whole.Calls[len(staying)+i]; s.optional && len(call.Args) == 0 { // a row that is made up counts once
			combined.Args = []plan.Expr{&plan.Coalesce{Args: []plan.Expr{combined.Args[0], tree.Word(types.Int8, 1)}, T: types.Int8}}
		}
	}
	return whole, results, true
}

// takes reports whether a call can be computed on the input.
func (s *splitter) takes(call plan.AggregateCall) bool {
	return tree.All(call.Args, s.computes) && (call.Filter == nil || !s.optional && s.computes(call.Filter))
}

// computes reports whether e has the same value before the join, where it also meets rows that would never have reached it.
func (s *splitter) computes(e plan.Expr) bool {
	return tree.ReadsOnly(e, s.own) && !tree.Risky(e) && !plan.Contains(e, mayOverflow) && (!s.optional || tree.Strict(e, s.own))
}

func mayOverflow(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && !call.Fn.Total && call.T.Class() != types.DecimalClass && slices.Contains([]string{"+", "-", "*", "/", "abs"}, call.Fn.Name)
}

// overKeys returns e reading keys of the parts in place of the input's columns.
func (s *splitter) overKeys(e plan.Expr) plan.Expr {
	if ref, ok := e.(*plan.Ref); ok && s.own.Has(ref.Column.ID) {
		return s.key(e)
	}
	return plan.MapOperands(e, s.overKeys)
}

func (s *splitter) key(e plan.Expr) plan.Expr {
	at := slices.IndexFunc(s.parts.Keys, func(key plan.Item) bool { return plan.Equal(key.Expr, e) && tree.SameType(key.Expr.Type(), e.Type()) })
	if at < 0 {
		name := "key"
		if ref, ok := e.(*plan.Ref); ok {
			name = ref.Column.Name
		}
		at, s.parts.Keys = len(s.parts.Keys), append(s.parts.Keys, s.NewItem(name, e))
		s.blurs = s.blurs || !tree.EqualMeansSame(e.Type())
	}
	return tree.Ref(s.parts.Keys[at].Column)
}
