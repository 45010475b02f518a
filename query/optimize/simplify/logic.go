package simplify

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// maxCompared bounds the lists whose members are compared with one another.
const maxCompared = 64

func and(args []plan.Expr) plan.Expr {
	var flat []plan.Expr
	for _, arg := range args {
		if tree.IsBool(arg, false) {
			return arg
		}
		if !tree.IsBool(arg, true) {
			flat = append(flat, tree.Conjuncts(arg)...)
		}
	}
	return tree.And(Distinct(flat))
}

func or(args []plan.Expr) plan.Expr {
	var flat []plan.Expr
	for _, arg := range args {
		if nested, ok := arg.(*plan.Or); ok {
			flat = append(flat, nested.Args...)
		} else if tree.IsBool(arg, true) {
			return arg
		} else if !tree.IsBool(arg, false) {
			flat = append(flat, arg)
		}
	}
	if len(flat) < 2 {
		return tree.Or(flat)
	}
	if factored := factor(flat); factored != nil {
		return factored
	}
	return tree.Or(gatherLists(flat))
}

// Distinct returns the conditions without repeats.
func Distinct(conditions []plan.Expr) []plan.Expr {
	if len(conditions) < 2 {
		return conditions
	}
	distinct := make([]plan.Expr, 0, len(conditions))
	for _, e := range conditions {
		if !tree.Lists(distinct[:min(len(distinct), maxCompared)], e) || plan.IsVolatile(e) {
			distinct = append(distinct, e)
		}
	}
	return distinct
}

// factor rewrites (a AND b) OR (a AND c) as a AND (b OR c). It returns nil if the branches
// have nothing in common.
func factor(branches []plan.Expr) plan.Expr {
	first := tree.Conjuncts(branches[0])
	common := tree.Keep(first[:min(len(first), maxCompared)], func(e plan.Expr) bool {
		return tree.All(branches[1:], func(branch plan.Expr) bool { return tree.Lists(tree.Conjuncts(branch), e) }) && tree.Harmless(e)
	})
	if len(common) == 0 {
		return nil
	}
	rests := tree.Map(branches, func(branch plan.Expr) plan.Expr {
		return tree.And(tree.Keep(tree.Conjuncts(branch), func(e plan.Expr) bool { return !tree.Lists(common, e) }))
	})
	return and(append(common, or(rests)))
}

// gatherLists rewrites x = 1 OR x = 2 as x IN (1, 2).
func gatherLists(branches []plan.Expr) []plan.Expr {
	var gathered []plan.Expr
	var last *plan.In // for the last of gathered, with a List of its own
	for _, branch := range branches {
		list := asList(branch)
		if last != nil && list != nil && plan.Equal(last.Arg, list.Arg) {
			last.List = append(last.List, list.List...)
			gathered[len(gathered)-1] = last
		} else {
			gathered, last = append(gathered, branch), list
		}
	}
	return gathered
}

// asList returns a new IN that means the same as e, or nil.
func asList(e plan.Expr) *plan.In {
	if in, ok := e.(*plan.In); ok && tree.Repeatable(in) {
		return &plan.In{Arg: in.Arg, List: slices.Clip(in.List)}
	}
	call := tree.Comparison(e)
	if call == nil || call.Fn.Name != "=" || !tree.IsConst(call.Args[1]) || !tree.Repeatable(call) {
		return nil
	}
	if t := call.Args[0].Type(); t.OID == call.Args[1].Type().OID && tree.Hashable(t, t) {
		return &plan.In{Arg: call.Args[0], List: []plan.Expr{call.Args[1]}}
	}
	return nil
}

// not returns the negation of e, moved as far inward as it goes.
func not(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.And:
		return or(tree.Map(e.Args, not))
	case *plan.Or:
		return and(tree.Map(e.Args, not))
	case *plan.IsNull:
		return &plan.IsNull{Arg: e.Arg, Negated: !e.Negated}
	case *plan.Const:
		if e.Value.Null {
			return e
		}
		return boolean(e.Value.Word == 0)
	}
	if inner := tree.Negated(e); inner != nil {
		return inner
	}
	if call := tree.Comparison(e); call != nil {
		if negated := tree.Negate(call); negated != nil {
			return negated
		}
	}
	return tree.Not(e)
}

// conjuncts flattens simplified conditions. If they cannot all be true, it returns only False.
func conjuncts(conditions []plan.Expr) []plan.Expr {
	all := and(tree.Map(conditions, truth))
	if tree.IsBool(all, true) {
		return nil
	}
	return tree.Conjuncts(all)
}

// truth simplifies e where NULL has the same effect as false.
func truth(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.Const:
		return boolean(tree.IsBool(e, true))
	case *plan.And:
		if mapped := tree.Map(e.Args, truth); !slices.Equal(mapped, e.Args) {
			return and(mapped)
		}
	case *plan.Or:
		if same := asNotDistinct(e); same != nil {
			return same
		}
		if mapped := tree.Map(e.Args, truth); !slices.Equal(mapped, e.Args) {
			return or(mapped)
		}
	case *plan.Coalesce:
		if len(e.Args) == 2 && tree.IsBool(e.Args[1], false) {
			return truth(e.Args[0])
		}
	}
	return e
}

// asNotDistinct recognizes a = b OR (a IS NULL AND b IS NULL), which a join can then hash.
func asNotDistinct(e *plan.Or) plan.Expr {
	if len(e.Args) != 2 {
		return nil
	}
	for i, arg := range e.Args {
		equal, nulls := tree.Comparison(arg), tree.Conjuncts(e.Args[1-i])
		isTested := func(side plan.Expr) bool {
			return tree.Lists(nulls, &plan.IsNull{Arg: side}) || tree.Lists(nulls, &plan.IsNull{Arg: tree.Bare(side)})
		}
		if equal != nil && equal.Fn.Name == "=" && len(nulls) == 2 && tree.Repeatable(equal) &&
			!plan.Equal(tree.Bare(equal.Args[0]), tree.Bare(equal.Args[1])) && tree.All(equal.Args, isTested) {
			return &plan.NotDistinct{Equal: equal}
		}
	}
	return nil
}
