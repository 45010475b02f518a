package function

import (
	"maps"
	"slices"
	"strings"

	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Trait sets a property of a function that is being defined.
type Trait func(*Function)

// IsTotal sets Function.Total.
func IsTotal(fn *Function) { fn.Total = true }

// IsVolatile makes a function Volatile.
func IsVolatile(fn *Function) { fn.Volatility = Volatile }

// IsNotStrict sets Function.SeesNulls.
func IsNotStrict(fn *Function) { fn.SeesNulls = true }

// Define registers a scalar function under a signature such as
//
//	substr substring (text int4 int4?) text
//
// Every name gets it. Arguments marked ? may be left out from the end, and a last one
// marked ... repeats. The result may be OUT parameters, as in key:text value:json.
func Define(signature string, kernel Kernel, traits ...Trait) {
	define(signature, Function{Scalar: kernel}, traits)
}

// DefineEach calls Define for each of the listed types, which stands in for T.
func DefineEach(list, signature string, kernel Kernel, traits ...Trait) {
	for name := range strings.FieldsSeq(list) {
		Define(strings.ReplaceAll(signature, "T", name), kernel, traits...)
	}
}

// DefineSet is Define for a set-returning function.
func DefineSet(signature string, kernel SetKernel, traits ...Trait) {
	define(signature, Function{Set: kernel}, traits)
}

// DefineTable is Define for a set-returning function with several columns.
func DefineTable(signature string, kernel TableKernel, traits ...Trait) {
	define(signature, Function{Table: kernel}, traits)
}

func define(signature string, template Function, traits []Trait) {
	names, rest, _ := strings.Cut(signature, "(")
	args, result, _ := strings.Cut(rest, ") ")
	for column := range strings.FieldsSeq(result) {
		if name, typeName, ok := strings.Cut(column, ":"); ok {
			t, _ := types.ByOID(oidNamed(typeName))
			template.Columns, result = append(template.Columns, types.Field{Name: name, Type: t}), typeName
		}
	}
	if template.Result = oidNamed(result); len(template.Columns) > 1 {
		template.Result = types.RecordOID
	}
	for _, trait := range traits {
		trait(&template)
	}
	register := func() {
		for name := range strings.FieldsSeq(names) {
			fn := template
			fn.Name = name
			Register(&fn)
		}
	}
	for arg := range strings.FieldsSeq(args) {
		arg, optional := strings.CutSuffix(arg, "?")
		if optional {
			register()
		}
		arg, template.Variadic = strings.CutSuffix(arg, "...")
		template.Args = append(template.Args[:len(template.Args):len(template.Args)], oidNamed(arg))
	}
	register()
}

func oidNamed(name string) types.OID {
	if t, ok := types.Builtin(name); ok {
		return t.OID
	}
	panic("function: a signature names the unknown type " + name)
}

// Names returns the name of every registered function and operator, in order.
func Names() []string { return slices.Sorted(maps.Keys(registry)) }

// Operator returns the binary operator for exactly these types, or nil if there is none.
func Operator(name string, left, right types.Type) *Function {
	want := [2]types.OID{left.OID, right.OID}
	if (left.IsEnum() || left.IsCaseless()) && left.OID == right.OID {
		want = [2]types.OID{AnyEnum, AnyEnum}
	} else if left.IsArray() && left.OID == right.OID {
		want = [2]types.OID{AnyArray, AnyArray}
	} else if left.Subtype().OID != 0 && left.OID == right.OID {
		want = [2]types.OID{AnyRange, AnyRange}
	} else if left.Range().OID != 0 && left.OID == right.OID {
		want = [2]types.OID{AnyMultirange, AnyMultirange}
	} else if left.OID == cidrOID && right.OID == cidrOID {
		want = [2]types.OID{inetOID, inetOID}
	} else if left.IsRow() && right.IsRow() {
		want = [2]types.OID{types.RecordOID, types.RecordOID}
	}
	for _, fn := range registry[name] {
		if len(fn.Args) == 2 && [2]types.OID(fn.Args) == want {
			return fn
		}
	}
	return nil
}

// Not is logical negation.
var Not = &Function{
	Name: "not", Args: []types.OID{types.BoolOID}, Result: types.BoolOID, Total: true,
	Scalar: func(call *Call, args []*vector.Vector, out *vector.Vector) error {
		truths := AllocBools(out, call.Rows)
		for i, word := range args[0].Words[:len(truths)] {
			truths[i] = ^word & 1
		}
		return nil
	},
}
