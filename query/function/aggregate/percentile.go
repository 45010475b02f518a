package aggregate

import (
	"bytes"
	"math"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// ranking is one group's values in order.
type ranking interface {
	len() int
	at(rank int) types.Value
}

// percentile picks the value at a fraction of a ranking of values of type t.
type percentile func(t types.Type, values ranking, fraction float64) (types.Value, error)

func discrete(_ types.Type, values ranking, fraction float64) (types.Value, error) {
	return values.at(max(int(math.Ceil(fraction*float64(values.len())))-1, 0)), nil
}

func continuous(t types.Type, values ranking, fraction float64) (types.Value, error) {
	place := fraction * float64(values.len()-1)
	low, share := values.at(int(place)), place-math.Floor(place)
	if share == 0 {
		return low, nil
	}
	high := values.at(int(place) + 1)
	if t.Class() == types.FloatClass {
		from, to := math.Float64frombits(uint64(low.Word)), math.Float64frombits(uint64(high.Word))
		return types.Value{Word: vector.FloatWord(from + float64(share*(to-from)))}, nil
	}
	first := types.DecodeInterval(low.Bytes)
	between, err := types.DecodeInterval(high.Bytes).Sub(first)
	if err == nil {
		between, err = between.Mul(share)
	}
	if err == nil {
		between, err = between.Add(first)
	}
	return types.Value{Bytes: between.Encode(nil)}, err
}

// appendTo applies pick to a group's fraction, or to each of its array of them.
func (pick percentile) appendTo(out *vector.Vector, call *function.Call, fractions types.Value, values ranking) error {
	one := func(value types.Value) (types.Value, error) {
		fraction := math.Float64frombits(uint64(value.Word))
		if fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
			return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction)
		}
		return pick(call.Args[1], values, fraction)
	}
	if !call.Args[0].IsArray() {
		value, err := one(fractions)
		out.AppendValue(value)
		return err
	}
	var array types.Array
	err := array.Read(call.Args[0], fractions.Bytes)
	for i, item := range array.Items {
		if item == nil {
			continue
		}
		value, err := types.ParseItem(types.Float8, item)
		if err == nil {
			value, err = one(value)
		}
		if err != nil {
			return err
		}
		array.Items[i] = types.AppendItem([]byte{}, call.Args[1], value)
	}
	out.AppendHeapTail(array.Append(out.Heap, call.Result))
	return err
}

func ownValue(v *vector.Vector, row int) types.Value {
	value := v.Value(row)
	value.Bytes = bytes.Clone(value.Bytes)
	return value
}
