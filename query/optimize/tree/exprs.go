package tree

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// The boolean constants.
var (
	True  plan.Expr = &plan.Const{Value: types.BoolValue(true), T: types.Bool}
	False plan.Expr = &plan.Const{Value: types.BoolValue(false), T: types.Bool}
)

// Null returns the NULL of type t.
func Null(t types.Type) plan.Expr { return &plan.Const{Value: types.Null, T: t} }

// Word returns a constant of an IntClass type.
func Word(t types.Type, word int64) plan.Expr {
	return &plan.Const{Value: types.Value{Word: word}, T: t}
}

// Ref returns a reference to column.
func Ref(column plan.Column) plan.Expr { return &plan.Ref{Column: column} }

// Not returns the negation of e.
func Not(e plan.Expr) plan.Expr {
	return &plan.Call{Fn: function.Not, Args: []plan.Expr{e}, T: types.Bool}
}

// Negated returns x if e is NOT x, and otherwise nil.
func Negated(e plan.Expr) plan.Expr {
	if call, ok := e.(*plan.Call); ok && call.Fn == function.Not {
		return call.Args[0]
	}
	return nil
}

// When returns e where condition is true, and NULL without evaluating e elsewhere.
func When(condition, e plan.Expr) plan.Expr {
	return &plan.Case{Whens: []plan.When{{If: condition, Then: e}}, Else: Null(e.Type()), T: e.Type()}
}

// IsConst reports whether e is a constant.
func IsConst(e plan.Expr) bool {
	_, ok := e.(*plan.Const)
	return ok
}

// IsNull reports whether e is the constant NULL.
func IsNull(e plan.Expr) bool {
	constant, ok := e.(*plan.Const)
	return ok && constant.Value.Null
}

// IsBool reports whether e, a boolean expression, is the given constant.
func IsBool(e plan.Expr, value bool) bool {
	constant, ok := e.(*plan.Const)
	return ok && !constant.Value.Null && (constant.Value.Word != 0) == value
}

// IntConst returns the value of e, an expression of an IntClass type, if it is a constant
// and not NULL.
func IntConst(e plan.Expr) (int64, bool) {
	if constant, ok := e.(*plan.Const); ok {
		return constant.Value.Word, !constant.Value.Null
	}
	return 0, false
}

// Conjuncts returns the expressions of which e is the AND.
func Conjuncts(e plan.Expr) []plan.Expr {
	if and, ok := e.(*plan.And); ok {
		return slices.Clip(and.Args)
	}
	return []plan.Expr{e}
}

// And returns the AND of any number of expressions.
func And(args []plan.Expr) plan.Expr {
	switch len(args) {
	case 0:
		return True
	case 1:
		return args[0]
	default:
		return &plan.And{Args: args}
	}
}

// Or returns the OR of any number of expressions.
func Or(args []plan.Expr) plan.Expr {
	switch len(args) {
	case 0:
		return False
	case 1:
		return args[0]
	default:
		return &plan.Or{Args: args}
	}
}

// Lists reports whether list holds an expression written as e is.
func Lists(list []plan.Expr, e plan.Expr) bool {
	return slices.ContainsFunc(list, func(other plan.Expr) bool { return plan.Equal(other, e) })
}

// HasSubquery reports whether e holds a subquery.
func HasSubquery(e plan.Expr) bool {
	return plan.Contains(e, func(e plan.Expr) bool {
		_, ok := e.(*plan.Subquery)
		return ok
	})
}

// Repeatable reports whether e may be copied, or evaluated at another point of the plan.
func Repeatable(e plan.Expr) bool { return !plan.IsVolatile(e) && !HasSubquery(e) }

// ReadsAny reports whether e, which holds no subquery, reads one of the columns.
func ReadsAny(e plan.Expr, columns Set) (reads bool) {
	plan.EachRef(e, func(column plan.Column) { reads = reads || columns.Has(column.ID) })
	return reads
}

// ReadsOnly reports whether e, which holds no subquery, reads no other columns than these.
func ReadsOnly(e plan.Expr, columns Set) bool {
	only := true
	plan.EachRef(e, func(column plan.Column) { only = only && columns.Has(column.ID) })
	return only
}

// SameType reports whether a and b are one type, modifier and collation included.
func SameType(a, b types.Type) bool {
	return a.OID == b.OID && a.Mod == b.Mod && a.Collation == b.Collation
}

// As returns e with type t, which has the same representation.
func As(e plan.Expr, t types.Type) plan.Expr {
	if relabel, ok := e.(*plan.Relabel); ok {
		e = relabel.Arg
	}
	if SameType(e.Type(), t) {
		return e
	}
	if constant, ok := e.(*plan.Const); ok {
		return &plan.Const{Value: constant.Value, T: t}
	}
	return &plan.Relabel{Arg: e, T: t}
}

// IsCast reports whether call converts its one argument to another type.
func IsCast(call *plan.Call) bool {
	if len(call.Args) != 1 {
		return false
	}
	cast, _, _ := function.Cast(call.Args[0].Type(), call.T)
	return cast == call.Fn
}

// Builtin returns the function of that name that takes no arguments.
func Builtin(name string) *function.Function {
	overloads := function.Overloads(name)
	return overloads[slices.IndexFunc(overloads, func(fn *function.Function) bool { return len(fn.Args) == 0 })]
}

// Counts reports whether fn is one of the aggregates that give 0, not NULL, for no rows.
func Counts(fn *function.Function) bool { return fn.Name == "count" || fn.Name == "regr_count" }

// CountFromZero prepares the calls of an Aggregate for the nullable side of an outer join.
// Above the join, items give the original columns their value for no rows.
func (c *Context) CountFromZero(calls []plan.AggregateCall) (renamed []plan.AggregateCall, items []plan.Item) {
	renamed = Map(calls, func(call plan.AggregateCall) plan.AggregateCall {
		if Counts(call.Fn) {
			original := call.Column
			call.Column = c.NewColumn(original.Name, original.Type)
			orZero := &plan.Coalesce{Args: []plan.Expr{Ref(call.Column), Word(original.Type, 0)}, T: original.Type}
			items = append(items, plan.Item{Column: original, Expr: orZero})
		}
		return call
	})
	return renamed, items
}

// Overload returns the aggregate of that name for an argument of type t, which must exist.
func Overload(name string, t types.Type) *function.Function {
	overloads := function.Overloads(name)
	return overloads[slices.IndexFunc(overloads, func(fn *function.Function) bool {
		return len(fn.Args) == 1 && (fn.Args[0] == function.Any || fn.Args[0] == t.OID)
	})]
}

// Cast converts e to t, for which there must be a function unless it has that type.
func Cast(e plan.Expr, t types.Type) plan.Expr {
	if e.Type().OID == t.OID {
		return e
	}
	fn, _, _ := function.Cast(e.Type(), t)
	return &plan.Call{Fn: fn, Args: []plan.Expr{e}, T: t}
}
