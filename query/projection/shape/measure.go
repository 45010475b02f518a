package shape

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/function/aggregate"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// The aggregates that a projection stores.
const (
	Count = "count"
	Sum   = "sum"
	Min   = "min"
	Max   = "max"
)

// Measure is a stored aggregate.
type Measure struct {
	Name string
	Arg  plan.Expr // nil for count(*)
	// Ties makes a Min or a Max the number of rows that have that value, so that deleting one of many changes nothing else.
	Ties bool
	// Counter is, for a Sum, what counts the rows that it adds up.
	Counter plan.Expr
}

// Args returns its argument, if it has one.
func (m Measure) Args() []plan.Expr {
	if m.Arg == nil {
		return nil
	}
	return []plan.Expr{m.Arg}
}

// Function returns the aggregate that computes it.
func (m Measure) Function() *function.Function {
	switch {
	case m.Arg == nil:
		return tree.Builtin(m.Name)
	case m.Ties && m.Name == Min:
		return aggregate.MinTies
	case m.Ties:
		return aggregate.MaxTies
	case m.Arg.Type().IsEnum():
		return tree.Overload(m.Name, types.Type{OID: function.AnyEnum})
	default:
		return tree.Overload(m.Name, m.Arg.Type())
	}
}

// Type returns the type of its values.
func (m Measure) Type() types.Type {
	if (m.Name == Min || m.Name == Max) && !m.Ties {
		return m.Arg.Type()
	}
	if t := m.Function().Result; m.Name != Sum || t != m.Arg.Type().OID || t == types.NumericOID {
		return types.Of(t)
	}
	return m.Arg.Type()
}

// Index returns the position of a measure among others, or -1.
func (m Measure) Index(among []Measure) int {
	return slices.IndexFunc(among, func(other Measure) bool {
		return m.Name == other.Name && m.Ties == other.Ties && plan.Equal(m.Arg, other.Arg)
	})
}

// booleanExtremes are stored as integers, whose ties can be counted.
var booleanExtremes = map[string]string{"bool_and": Min, "every": Min, "bool_or": Max}

// PartsOf returns the measures from which a call can be computed: its own, or the sum and the count of an average.
// It returns nil if there are none.
func PartsOf(c *tree.Context, call plan.AggregateCall, anchor plan.Node) []Measure {
	name := call.Fn.Name
	if len(call.Args) > 1 || len(call.OrderBy) > 0 || call.Distinct && name != Min && name != Max {
		return nil
	}
	arg := tree.True
	if len(call.Args) == 1 {
		arg = call.Args[0]
	}
	if name == "avg" && call.Column.Type.OID == types.Float8OID {
		arg = tree.Cast(arg, types.Float8)
	}
	result := call.Fn.Result
	if extreme, ok := booleanExtremes[name]; ok {
		name, arg, result = extreme, tree.Cast(arg, types.Int4), types.Int4OID
	}
	if call.Filter != nil {
		arg = tree.When(call.Filter, arg)
	}
	count := Measure{Name: Count}
	if !tree.Harmless(arg) || !c.NeverNull(arg, anchor) {
		count.Arg = arg
	}
	sum := Measure{Name: Sum, Arg: arg, Counter: count.Arg}
	switch {
	case name == Count:
		return []Measure{count}
	case name == Sum:
		return []Measure{sum}
	case name == "avg" && call.Column.Type.OID != types.IntervalOID:
		return []Measure{sum, count}
	case (name == Min || name == Max) && tree.Compare("<", arg, arg, "") != nil && (arg.Type().IsEnum() || result == arg.Type().OID):
		return []Measure{{Name: name, Arg: arg}}
	default:
		return nil
	}
}

// addMeasure also adds those that it takes to keep m right when rows go.
func (d *definer) addMeasure(m Measure) {
	if m.Index(d.Measures) >= 0 {
		return
	}
	d.Measures = append(d.Measures, m)
	switch {
	case m.Name == Sum:
		d.addMeasure(Measure{Name: Count, Arg: m.Counter})
		if scale, ok := m.GreatestScale(); ok {
			d.addMeasure(scale)
		}
	case m.Name != Count && Exact(m.Arg) && (m.Arg.Type().Class() == types.IntClass || m.Arg.Type().Class() == types.DecimalClass):
		m.Ties = true
		d.addMeasure(m)
	}
}

// GreatestScale returns the measure that decides how many decimals a sum of numerics has, if those may differ.
func (m Measure) GreatestScale() (Measure, bool) {
	if m.Name != Sum || m.Arg.Type().OID != types.NumericOID || Exact(m.Arg) {
		return Measure{}, false
	}
	scale := &plan.Call{Fn: tree.Overload("scale", types.Numeric), Args: m.Args(), T: types.Int4}
	return Measure{Name: Max, Arg: scale}, true
}
