package match

import (
	"slices"
	"strings"

	"pilaster/internal/types"
	"pilaster/query/exec/eval"
	"pilaster/query/optimize/simplify"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// periods lists, for each unit, the coarser ones and the fields that do not change within it.
var periods = func() map[string][]string {
	periods, within := map[string][]string{"week": strings.Fields("week isoyear")}, []string(nil)
	for _, units := range []string{"year decade century", "quarter", "month", "day week isoyear dow isodow doy", "hour", "minute"} {
		within = slices.Concat(within, strings.Fields(units))
		periods[strings.Fields(units)[0]] = within
	}
	return periods
}()

// calendarCall takes apart a date_trunc, an extract or a cast to date, of a column or of a date column made a timestamp.
func calendarCall(e plan.Expr) (call *plan.Call, column plan.Column, unit string) {
	call, ok := e.(*plan.Call)
	if !ok || len(call.Args) == 0 {
		return nil, column, ""
	}
	arg := call.Args[len(call.Args)-1]
	if cast, ok := arg.(*plan.Call); ok && tree.IsCast(cast) && cast.Args[0].Type().OID == types.DateOID && tree.IsDateTime(cast.T) {
		arg = cast.Args[0]
	}
	ref, ok := arg.(*plan.Ref)
	if !ok || !tree.IsDateTime(ref.Type()) {
		return nil, column, ""
	}
	if tree.IsCast(call) && call.T.OID == types.DateOID {
		return call, ref.Column, "day"
	}
	field, ok := call.Args[0].(*plan.Const)
	if !ok || len(call.Args) != 2 || !slices.Contains([]string{"date_trunc", "extract", "date_part"}, call.Fn.Name) {
		return nil, column, ""
	}
	return call, ref.Column, strings.ToLower(string(field.Value.Bytes))
}

// byBuckets computes e, which reads a time that is not stored, from a stored key that is a period of it. It returns nil if none tells.
func (a *attempt) byBuckets(e plan.Expr) plan.Expr {
	for _, key := range a.computed {
		bucket, column, unit := calendarCall(key.Expr)
		if bucket == nil || !a.absent.Has(column.ID) {
			continue
		}
		truncates := bucket.Fn.Name == "date_trunc"
		if call, own, wanted := calendarCall(e); call != nil && truncates && own.ID == column.ID && slices.Contains(periods[unit], wanted) {
			if last := len(call.Args) - 1; call.Args[last].Type().OID == bucket.T.OID {
				return plan.WithOperands(call, append(slices.Clone(call.Args[:last]), tree.Ref(key.Column)))
			}
		}
		if ascends := truncates && periods[unit] != nil || tree.IsCast(bucket) || unit == "year"; ascends {
			if bound := a.bound(e, column, key); bound != nil {
				return bound
			}
		}
	}
	return nil
}

// bound rewrites a comparison of a time with a constant that lies at the edge of a period.
func (a *attempt) bound(e plan.Expr, column plan.Column, key plan.Item) plan.Expr {
	call := tree.Comparison(e)
	if call == nil || !plan.Equal(call.Args[0], tree.Ref(column)) || call.Args[1].Type().OID != column.Type.OID {
		return nil
	}
	edge, ok := tree.IntConst(call.Args[1])
	const farthest = 1 << 62 // from the infinities
	op := map[string]string{"<": "<", "<=": "<", ">=": ">=", ">": ">="}[call.Fn.Name]
	if !ok || op == "" || edge < -farthest || edge > farthest {
		return nil
	}
	if op != call.Fn.Name {
		edge++
	}
	if column.Type.OID == types.TimestamptzOID {
		if _, steady := simplify.SteadyOffset(a.Context.Session.Format.Zone, edge); !steady {
			return nil
		}
	}
	at := func(time int64) plan.Expr {
		return tree.Bindings{column.ID: tree.Word(column.Type, time)}.Apply(key.Expr)
	}
	if begins, err := eval.Constant(tree.Compare("<", at(edge-1), at(edge), ""), a.Context.Session); err != nil || begins.Null || begins.Word == 0 {
		return nil
	}
	first, err := eval.Constant(at(edge), a.Context.Session)
	if err != nil {
		return nil
	}
	return tree.Compare(op, tree.Ref(key.Column), &plan.Const{Value: first, T: key.Column.Type}, "")
}
