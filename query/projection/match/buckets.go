package match

import (
	"cmp"
	"slices"
	"strings"

	"pilaster/internal/types"
	"pilaster/query/exec/eval"
	"pilaster/query/optimize/simplify"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/shape"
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

// reading is a date_trunc, an extract or a cast to date.
type reading struct {
	*plan.Call
	// time is what it reads, before a date is made a timestamp.
	time plan.Expr
	unit string
}

// readingOf returns nil if e is none.
func readingOf(e plan.Expr) *reading {
	call, ok := e.(*plan.Call)
	if !ok || len(call.Args) == 0 {
		return nil
	}
	r := &reading{Call: call, time: call.Args[len(call.Args)-1], unit: "day"}
	if cast, ok := r.time.(*plan.Call); ok && tree.IsCast(cast) && cast.Args[0].Type().OID == types.DateOID && tree.IsDateTime(cast.T) {
		r.time = cast.Args[0]
	}
	if !tree.IsCast(call) || call.T.OID != types.DateOID {
		r.unit, ok = shape.TextOf(call.Args[0])
		ok = ok && len(call.Args) == 2 && slices.Contains([]string{"date_trunc", "extract", "date_part"}, call.Fn.Name)
	}
	if !ok || !tree.IsDateTime(r.time.Type()) {
		return nil
	}
	return r
}

func (r *reading) argument() types.Type { return r.Args[len(r.Args)-1].Type() }

func (r *reading) truncates() bool {
	return (r.Fn.Name == "date_trunc" || tree.IsCast(r.Call)) && periods[r.unit] != nil
}

func (r *reading) withinDay() bool { return r.unit == "hour" || r.unit == "minute" }

// bucketOf is readingOf, where the date of a truncation counts as that.
func bucketOf(key plan.Expr) *reading {
	r := readingOf(key)
	if r != nil && tree.IsCast(r.Call) {
		if inner := readingOf(r.time); inner != nil && inner.truncates() && !inner.withinDay() {
			return inner
		}
	}
	return r
}

// byBuckets computes e, which reads a time that is not stored, from a stored key that is a period of it. It returns nil if none tells.
func (a *attempt) byBuckets(e plan.Expr) plan.Expr {
	for _, key := range a.computed {
		bucket := bucketOf(key.Expr)
		if bucket == nil || !tree.ReadsAny(bucket.time, a.absent) || !bucket.truncates() && bucket.unit != "year" {
			continue
		}
		derived := cmp.Or(coarsen(e, bucket, key.Column), a.bound(e, bucket.time, key))
		if derived == nil {
			continue
		}
		if bucket.withinDay() && bucket.argument().OID == types.TimestamptzOID {
			a.result.Hours = append(a.result.Hours, tree.Position(a.result.Scan.Columns, key.Column.ID))
		}
		return derived
	}
	return nil
}

// coarsen has e read the start of a period in place of the time, if that gives the same.
func coarsen(e plan.Expr, bucket *reading, key plan.Column) plan.Expr {
	own := readingOf(e)
	if own == nil || !bucket.truncates() || !slices.Contains(periods[bucket.unit], own.unit) ||
		own.argument().OID != bucket.argument().OID || !plan.Equal(own.time, bucket.time) {
		return nil
	}
	start := tree.Cast(tree.Ref(key), types.Of(own.argument().OID))
	return plan.WithOperands(own.Call, append(slices.Clone(own.Args[:len(own.Args)-1]), start))
}

// replace returns e with another expression wherever it has old.
func replace(e, old, other plan.Expr) plan.Expr {
	if plan.Equal(e, old) {
		return other
	}
	return plan.MapOperands(e, func(e plan.Expr) plan.Expr { return replace(e, old, other) })
}

// bound rewrites a comparison of a time with a constant that lies at the edge of a period.
func (a *attempt) bound(e, time plan.Expr, key plan.Item) plan.Expr {
	call, t := tree.Comparison(e), time.Type()
	if call == nil || !plan.Equal(call.Args[0], time) || call.Args[1].Type().OID != t.OID {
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
	if t.OID == types.TimestamptzOID {
		if _, steady := simplify.SteadyOffset(a.Context.Session.Format.Zone, edge); !steady {
			return nil
		}
	}
	at := func(word int64) plan.Expr { return replace(key.Expr, time, tree.Word(t, word)) }
	if begins, err := eval.Constant(tree.Compare("<", at(edge-1), at(edge), ""), a.Context.Session); err != nil || begins.Null || begins.Word == 0 {
		return nil
	}
	first, err := eval.Constant(at(edge), a.Context.Session)
	if err != nil {
		return nil
	}
	return tree.Compare(op, tree.Ref(key.Column), &plan.Const{Value: first, T: key.Column.Type}, "")
}
