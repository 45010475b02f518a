package tree

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/function/collation"
	"pilaster/query/plan"
)

// Leakproof reports whether e can tell nothing of a row but its result: it has no effect, and no value makes it fail.
// That is stricter than Harmless, for which an overflow does not count.
func Leakproof(e plan.Expr) bool {
	return Repeatable(e) && !plan.CanFail(e) && !plan.Contains(e, func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.In:
			return !comparesSurely(e.Arg.Type(), e.Arg.Type().Collation, false)
		case *plan.NotDistinct:
			return !Leakproof(e.Equal)
		}
		call := Comparison(e)
		return call != nil && slices.ContainsFunc(call.Args, func(arg plan.Expr) bool {
			return !comparesSurely(arg.Type(), call.Collation, call.Fn.Name != "=" && call.Fn.Name != "<>")
		})
	})
}

// comparesSurely is false where a comparison may refuse a value, as a collation does a character that it has not learned.
func comparesSurely(t types.Type, c types.Collation, ordered bool) bool {
	switch {
	case t.IsText() && ordered:
		keys, err := collation.Order(c)
		return keys == nil && err == nil
	case t.IsText():
		return collation.IsDeterministic(c)
	case t.IsEnum():
		return !ordered
	}
	return t.Opaque == nil || t.OID == types.ObjectIDOID
}
