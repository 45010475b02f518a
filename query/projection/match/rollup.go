package match

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/shape"
)

// rollUp computes the site's aggregation from stored groups. Other tables may still be joined to those by their keys.
func (a *attempt) rollUp() *Match {
	a.absent = a.absent.Union(tree.SetOf(plan.Defined(&plan.Project{Items: a.Items})))
	r := &roller{attempt: a, groups: &plan.Aggregate{}}
	a.result.Region = a.region(a.byKeys)
	key := func(item plan.Item) plan.Item {
		return plan.Item{Column: item.Column, Expr: a.byKeys(a.Inline(item.Expr))}
	}
	r.groups.Keys, r.groups.Carried = tree.Map(a.Aggregate.Keys, key), tree.Map(a.Aggregate.Carried, key)
	var results []plan.Item
	for _, call := range a.Aggregate.Calls {
		call.Args, call.Filter = tree.Map(call.Args, a.Inline), a.Inline(call.Filter)
		result := r.call(call)
		if result == nil {
			return nil
		}
		results = append(results, plan.Item{Column: call.Column, Expr: result})
	}
	if len(a.missing) > 0 {
		return nil
	}
	r.groups.Input = a.result.Region.Plan(a.Context)
	a.result.Root = tree.Project(a.aggregation(r.groups), results...)
	return &a.result
}

// byKeys rewrites e, which may be nil, to read the stored keys. It notes the columns that it cannot do without.
func (a *attempt) byKeys(e plan.Expr) plan.Expr {
	if e == nil {
		return nil
	}
	e = a.substitute(e)
	a.missing = a.missing.Union(a.Context.Reads(e).Intersect(a.absent))
	return e
}

func (a *attempt) substitute(e plan.Expr) plan.Expr {
	for _, key := range a.computed {
		if plan.Equal(key.Expr, e) {
			return tree.Ref(key.Column)
		}
	}
	if derived := a.byBuckets(e); derived != nil {
		return derived
	}
	return plan.MapOperands(e, a.substitute)
}

type roller struct {
	*attempt
	groups *plan.Aggregate
}

// ignoresRepeats names the aggregates that give the same result without DISTINCT.
var ignoresRepeats = []string{shape.Min, shape.Max, "bool_and", "bool_or", "every"}

// call returns the result of a call, or nil.
func (r *roller) call(call plan.AggregateCall) plan.Expr {
	anchor := r.paired[0].Node
	parts, filter := shape.PartsOf(r.Context, call, anchor), plan.Expr(nil)
	if parts == nil || !tree.All(parts, r.isStored) {
		filter, call.Filter = r.byKeys(call.Filter), nil
		parts = shape.PartsOf(r.Context, call, anchor)
	}
	if parts == nil || !r.isStored(parts[0]) && slices.Contains(ignoresRepeats, call.Fn.Name) {
		if len(call.OrderBy) > 0 || !call.Distinct && !slices.Contains(ignoresRepeats, call.Fn.Name) {
			return nil
		}
		call.Column = r.Context.NewColumn(call.Column.Name, call.Column.Type)
		call.Args, call.Filter = tree.Map(call.Args, r.byKeys), filter
		r.groups.Calls = append(r.groups.Calls, call)
		return tree.Ref(call.Column)
	}
	totals := tree.Map(parts, func(part shape.Measure) plan.Expr { return r.total(part, filter) })
	t := call.Column.Type
	switch {
	case slices.Contains(totals, nil):
		return nil
	case len(totals) == 2:
		return &plan.Call{Fn: function.Operator("/", t, t), Args: []plan.Expr{tree.Cast(totals[0], t), tree.Cast(totals[1], t)}, T: t}
	case call.Fn.Name == shape.Count:
		return &plan.Coalesce{Args: []plan.Expr{tree.Cast(totals[0], t), tree.Word(t, 0)}, T: t}
	default:
		return tree.As(tree.Cast(totals[0], t), t)
	}
}

func (r *roller) stored(m shape.Measure) int {
	return slices.IndexFunc(r.layout.Measures, func(own shape.Measure) bool {
		if own.Name != m.Name || own.Ties || (own.Arg == nil) != (m.Arg == nil) {
			return false
		}
		return own.Arg == nil || tree.ReadsOnly(own.Arg, r.own) && plan.Equal(r.renaming.Expr(own.Arg), m.Arg)
	})
}

func (r *roller) isStored(m shape.Measure) bool { return r.stored(m) >= 0 }

func (r *roller) measure(at int) plan.Expr {
	r.result.Measures[at] = true
	return tree.Ref(r.result.Scan.Columns[len(r.layout.Values)+at])
}

// perGroup returns a measure's value for each stored group, or nil. One that is not stored may follow from the keys and the others.
func (r *roller) perGroup(m shape.Measure) plan.Expr {
	choice, isCase := m.Arg.(*plan.Case)
	switch at := r.stored(m); {
	case at >= 0:
		return r.measure(at)
	case m.Name == shape.Count:
		return tree.When(&plan.IsNull{Arg: r.byKeys(m.Arg), Negated: true}, r.measure(0))
	case isCase:
		return r.sumOfCase(choice, m.Type())
	case tree.IsNull(m.Arg):
		return tree.Null(m.Type())
	case m.Arg.Type().IsInteger() || m.Arg.Type().OID == types.NumericOID:
		factors := []plan.Expr{tree.Cast(r.byKeys(m.Arg), types.Numeric), tree.Cast(r.measure(0), types.Numeric)}
		return tree.Cast(&plan.Call{Fn: function.Operator("*", types.Numeric, types.Numeric), Args: factors, T: types.Numeric}, m.Type())
	default:
		return nil
	}
}

// sumOfCase serves a pivot, whose branches the keys choose among.
func (r *roller) sumOfCase(choice *plan.Case, t types.Type) plan.Expr {
	branch := func(e plan.Expr) plan.Expr { return r.perGroup(shape.Measure{Name: shape.Sum, Arg: e}) }
	sums := &plan.Case{Else: branch(choice.Else), T: t}
	for _, when := range choice.Whens {
		sums.Whens = append(sums.Whens, plan.When{If: r.byKeys(when.If), Then: branch(when.Then)})
	}
	if slices.Contains(plan.Operands(sums), nil) {
		return nil
	}
	return sums
}

// total adds the call that puts a measure's groups together.
func (r *roller) total(m shape.Measure, filter plan.Expr) plan.Expr {
	arg := r.perGroup(m)
	if arg == nil {
		return nil
	}
	if m.Arg = arg; m.Name == shape.Count {
		m.Name = shape.Sum
	}
	call := plan.AggregateCall{Column: r.Context.NewColumn(m.Name, m.Type()), Fn: m.Function(), Args: m.Args(), Filter: filter}
	r.groups.Calls = append(r.groups.Calls, call)
	return tree.Ref(call.Column)
}
