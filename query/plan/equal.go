package plan

import (
	"bytes"
	"slices"

	"pilaster/internal/types"
	"pilaster/query/function"
)

// Equal reports whether a and b are written the same. Subqueries are equal only to themselves.
func Equal(a, b Expr) bool {
	return a == b || a != nil && b != nil && sameOperator(a, b) && slices.EqualFunc(Operands(a), Operands(b), Equal)
}

func sameOperator(a, b Expr) bool {
	switch a := a.(type) {
	case *Ref:
		return is(b, func(b *Ref) bool { return a.Column.ID == b.Column.ID })
	case *Const:
		return is(b, func(b *Const) bool {
			return sameType(a.T, b.T) && a.Value.Null == b.Value.Null && a.Value.Word == b.Value.Word &&
				bytes.Equal(a.Value.Bytes, b.Value.Bytes)
		})
	case *Param:
		return is(b, func(b *Param) bool { return a.Index == b.Index })
	case *Call:
		return is(b, func(b *Call) bool { return a.Fn == b.Fn && sameType(a.T, b.T) && a.Collation == b.Collation })
	case *Relabel:
		return is(b, func(b *Relabel) bool { return sameType(a.T, b.T) })
	case *IsNull:
		return is(b, func(b *IsNull) bool { return a.Negated == b.Negated })
	case *NotDistinct:
		return is(b, func(b *NotDistinct) bool { return a.Equal.Fn == b.Equal.Fn })
	case *Let:
		return is(b, func(b *Let) bool { return a.Column.ID == b.Column.ID })
	case *And:
		return is[*And](b, nil)
	case *Or:
		return is[*Or](b, nil)
	case *Case:
		return is[*Case](b, nil)
	case *Coalesce:
		return is[*Coalesce](b, nil)
	case *In:
		return is[*In](b, nil)
	default:
		return false
	}
}

func is[T Expr](e Expr, test func(T) bool) bool {
	typed, ok := e.(T)
	return ok && (test == nil || test(typed))
}

func sameType(a, b types.Type) bool {
	return a.OID == b.OID && a.Mod == b.Mod && a.Collation == b.Collation
}

// IsVolatile reports whether e may give different results for the same row.
func IsVolatile(e Expr) bool {
	return Contains(e, func(e Expr) bool {
		return is(e, func(call *Call) bool { return call.Fn.Volatility == function.Volatile })
	})
}
