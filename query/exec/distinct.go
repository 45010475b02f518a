package exec

import (
	"cmp"
	"slices"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/grouping"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// distinctCall is a call that gets each value once: one with DISTINCT, or one that can take a
// count with each value. Its arguments are first grouped along with the keys, so that all
// workers share in merging them.
type distinctCall struct {
	// values has the keys and the arguments as its keys. It carries what the aggregation does, and the sort keys.
	values *grouping.Spec
	// grouped and inputs are the positions there of the aggregation's keys and carried values, and of the call's inputs.
	grouped, inputs []int
}

// withoutDistinct returns spec with such calls as plain ones, and for each call, nil or how its values are found.
func withoutDistinct(spec grouping.Spec) (*grouping.Spec, []*distinctCall) {
	distinct := make([]*distinctCall, len(spec.Calls))
	spec.Calls = slices.Clone(spec.Calls)
	for i := range spec.Calls {
		if call := &spec.Calls[i]; call.Distinct || call.Fn.Counted != nil && len(call.OrderBy) > 0 {
			distinct[i] = makePlain(call, &spec)
		}
	}
	return &spec, distinct
}

func makePlain(call *plan.AggregateCall, spec *grouping.Spec) *distinctCall {
	inputs, args := plan.Types(grouping.Inputs(*call)), len(call.Args)
	d := &distinctCall{values: &grouping.Spec{
		Keys: slices.Concat(spec.Keys, inputs[:args]), Carried: slices.Concat(spec.Carried, inputs[args:]), Session: spec.Session, Check: spec.Check,
	}}
	next := 0
	take := func(n int) (positions []int) {
		for ; len(positions) < n; next++ {
			positions = append(positions, next)
		}
		return positions
	}
	keys, arguments, carried, order := take(len(spec.Keys)), take(args), take(len(spec.Carried)), take(len(call.OrderBy))
	if len(order) == 0 && len(grouping.Order(*call)) > 0 {
		call.OrderBy, order = grouping.Order(*call), arguments
	}
	if !call.Distinct {
		count := plan.AggregateCall{Column: plan.Column{Type: types.Int8}, Fn: countRows()}
		d.values.Calls, arguments = []plan.AggregateCall{count}, append(take(1), arguments...)
		call.Fn, call.Args = call.Fn.Counted, append([]plan.Expr{&plan.Ref{Column: count.Column}}, call.Args...)
	}
	call.Distinct, d.grouped, d.inputs = false, slices.Concat(keys, carried), slices.Concat(arguments, order)
	return d
}

func countRows() *function.Function {
	overloads := function.Overloads("count")
	return overloads[slices.IndexFunc(overloads, func(fn *function.Function) bool { return len(fn.Args) == 0 })]
}

// addDistinct notes the inputs of a call for the rows with the given keys and carried values.
func (a *aggregator) addDistinct(call int, grouped, inputs []*vector.Vector) error {
	keys, args := len(a.spec.Keys), len(a.calls[call].Args)
	a.columns = append(append(append(append(a.columns[:0], grouped[:keys]...), inputs[:args]...), grouped[keys:]...), inputs[args:]...)
	groups, err := a.distinct[call].Assign(a.columns, inputs[0].Len())
	if err != nil || a.calls[call].Distinct {
		return err
	}
	return a.distinct[call].Update(0, groups, nil)
}

// feedDistinct gives a call its values, once all have been noted.
func (r *run) feedDistinct(workers *local[aggregator], call int, d *distinctCall, held *reservation) error {
	var partial []*grouping.Groups
	for _, a := range workers.used() {
		partial = append(partial, a.distinct[call])
	}
	return r.emitGroups(partial, slices.Concat(d.grouped, d.inputs), held, workers.consumer(func(a *aggregator, _ int, batch *vector.Batch) error {
		grouped, inputs := batch.Columns[:len(d.grouped)], batch.Columns[len(d.grouped):]
		set, err := a.setFor(grouped)
		if err != nil {
			return err
		}
		groups, err := set.Assign(grouped, batch.Rows)
		if err == nil {
			err = set.Update(call, groups, inputs)
		}
		return cmp.Or(err, held.track(&a.reserved, a.size()))
	}))
}
