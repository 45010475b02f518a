package exec

import (
	"cmp"
	"slices"

	"pilaster/internal/vector"
	"pilaster/query/exec/grouping"
	"pilaster/query/plan"
)

// A call on DISTINCT values, whose order does not matter, first has its arguments grouped along
// with the keys. All workers share in merging those, and then give the call each value once.

// withoutDistinct returns spec with such calls as plain ones, and for each of them, the spec of that grouping.
func withoutDistinct(spec grouping.Spec) (*grouping.Spec, []*grouping.Spec) {
	values := make([]*grouping.Spec, len(spec.Calls))
	spec.Calls = slices.Clone(spec.Calls)
	for i, call := range spec.Calls {
		if call.Distinct && len(grouping.Order(call)) == 0 {
			spec.Calls[i].Distinct = false
			values[i] = &grouping.Spec{Keys: slices.Concat(spec.Keys, plan.Types(call.Args)), Carried: spec.Carried, Session: spec.Session, Check: spec.Check}
		}
	}
	return &spec, values
}

// addDistinct notes the arguments of a call for the rows with the given keys and carried values.
func (a *aggregator) addDistinct(call int, grouped, args []*vector.Vector) error {
	keys := len(a.spec.Keys)
	a.columns = append(append(append(a.columns[:0], grouped[:keys]...), args...), grouped[keys:]...)
	_, err := a.distinct[call].Assign(a.columns, args[0].Len())
	return err
}

// feedDistinct gives a call its values, once all have been noted.
func (r *run) feedDistinct(workers *local[aggregator], call int, values *grouping.Spec, held *reservation) error {
	var partial []*grouping.Groups
	for _, a := range workers.used() {
		partial = append(partial, a.distinct[call])
	}
	positions := make([]int, len(values.Keys)+len(values.Carried))
	for i := range positions {
		positions[i] = i
	}
	return r.emitGroups(partial, positions, held, workers.consumer(func(a *aggregator, _ int, batch *vector.Batch) error {
		keys := len(a.spec.Keys)
		a.columns = append(append(a.columns[:0], batch.Columns[:keys]...), batch.Columns[len(values.Keys):]...)
		set, err := a.setFor(a.columns)
		if err != nil {
			return err
		}
		groups, err := set.Assign(a.columns, batch.Rows)
		if err == nil {
			err = set.Update(call, groups, batch.Columns[keys:len(values.Keys)])
		}
		return cmp.Or(err, held.track(&a.reserved, a.size()))
	}))
}
