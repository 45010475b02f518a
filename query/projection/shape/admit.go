package shape

import (
	"slices"
	"strings"
	"unicode"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// settled are the functions whose results depend on their arguments alone, or also on the time zone.
var settled = strings.Fields(`not date_trunc date_part extract date_bin timezone date abs round floor ceil ceiling trunc mod div sign
	sqrt power ln log exp width_bucket greatest least lower upper length char_length octet_length substr substring left right btrim ltrim
	rtrim split_part replace strpos position starts_with md5 jsonb_extract_path jsonb_extract_path_text jsonb_typeof jsonb_array_length
	json_extract_path json_extract_path_text cardinality array_length`)

// admit refuses an expression that may give another result later, or in another session.
func (s *Shape) admit(e plan.Expr) (err error) {
	plan.Contains(e, func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.Subquery, *plan.Param:
			err = refuse("a subquery or a parameter")
		case *plan.Call:
			if !isSettled(e) {
				err = sqlerr.Unsupported("a projection that calls %s", e.Fn.Name).
					WithDetail("Its result might depend on the session or the clock.")
			}
			s.Zoned = s.Zoned || readsZone(e)
		}
		return err != nil
	})
	return err
}

func isSettled(call *plan.Call) bool {
	switch name := call.Fn.Name; {
	case call.Fn.ReadsCatalog || plan.IsVolatile(call):
		return false
	case tree.IsCast(call):
		from, to := call.Args[0].Type(), call.T
		if from.IsText() || to.IsText() {
			return printsPlainly(from) && (printsPlainly(to) || to.Class() == types.FloatClass)
		}
		return isArithmetic(from) && isArithmetic(to) || tree.IsDateTime(from) && tree.IsDateTime(to)
	case name == "||":
		return tree.All(plan.Types(call.Args), printsPlainly)
	default:
		return !strings.ContainsFunc(name, unicode.IsLetter) || slices.Contains(settled, name)
	}
}

func printsPlainly(t types.Type) bool {
	return t.IsText() || t.IsInteger() || t.IsEnum() || t.OID == types.NumericOID || t.OID == types.BoolOID || t.OID == types.UUIDOID
}

func isArithmetic(t types.Type) bool {
	return t.IsInteger() || t.Class() == types.FloatClass || t.OID == types.NumericOID || t.OID == types.BoolOID
}

func readsZone(call *plan.Call) bool {
	involved := append(plan.Types(call.Args), call.T)
	zoned := func(t types.Type) bool { return t.OID == types.TimestamptzOID || t.OID == types.TimetzOID }
	if tree.Comparison(call) != nil || call.Fn.Name == "-" && call.T.OID == types.IntervalOID {
		return involved[0].OID != involved[1].OID && slices.ContainsFunc(involved, zoned)
	}
	return slices.ContainsFunc(involved, zoned)
}

// wholeFields are those of a date or a time that have no fraction.
var wholeFields = strings.Fields("year isoyear quarter month week day doy dow isodow hour minute decade century")

// Exact reports whether equal values of e cannot be told apart.
func Exact(e plan.Expr) bool {
	if t := e.Type(); t.OID == types.NumericOID {
		_, fixed := FixedScale(e)
		return fixed
	}
	return tree.EqualMeansSame(e.Type()) || e.Type().IsEnum() || isWholeField(e)
}

func isWholeField(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	if !ok || call.Fn.Name != "extract" && call.Fn.Name != "date_part" {
		return false
	}
	field, ok := call.Args[0].(*plan.Const)
	return ok && slices.Contains(wholeFields, strings.ToLower(string(field.Value.Bytes)))
}

// FixedScale returns the scale of a number, if all its finite values have the same.
func FixedScale(e plan.Expr) (scale int32, ok bool) {
	t := e.Type()
	if t.IsInteger() || isWholeField(e) {
		return 0, true
	}
	if t.OID != types.NumericOID {
		return 0, false
	}
	if t.Mod >= 0 {
		_, scale = types.NumericMod(t.Mod)
		return max(scale, 0), true
	}
	switch e := e.(type) {
	case *plan.Const:
		if !e.Value.Null {
			return types.DecodeDecimal(e.Value.Bytes).Scale(), true
		}
	case *plan.Relabel:
		return FixedScale(e.Arg)
	case *plan.Case:
		if len(e.Whens) == 1 && tree.IsNull(e.Else) {
			return FixedScale(e.Whens[0].Then)
		}
	case *plan.Call:
		return callScale(e)
	}
	return 0, false
}

func callScale(call *plan.Call) (scale int32, ok bool) {
	name := call.Fn.Name
	if len(call.Args) == 1 && slices.Contains([]string{"floor", "ceil", "ceiling", "round", "trunc"}, name) {
		return 0, true
	}
	if name != "+" && name != "-" && name != "*" && name != "abs" && !tree.IsCast(call) {
		return 0, false
	}
	for _, arg := range call.Args {
		own, ok := FixedScale(arg)
		switch {
		case !ok:
			return 0, false
		case name == "*":
			scale += own
		default:
			scale = max(scale, own)
		}
	}
	return scale, true
}
