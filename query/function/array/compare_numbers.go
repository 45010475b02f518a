package array

import (
	"cmp"
	"math"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// relations says whether each operator holds if its left side is less, equal or greater.
var relations = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, "=": {false, true, false},
	"<>": {true, false, true}, ">=": {false, true, true}, ">": {false, false, true},
}

// comparesNumbers reports whether tryNumbers can stand in for the operator.
func (q Quantifier) comparesNumbers(subject, element types.Type) bool {
	_, compares := relations[q.Operator.Name]
	return compares && (subject.IsInteger() && element.IsInteger() || subject.Class() == types.FloatClass && element.Class() == types.FloatClass)
}

// tryNumbers parses a row's elements only until one decides it.
func (t *trial) tryNumbers(call *function.Call, args []*vector.Vector, decided []int64) error {
	element, holds := call.Args[1].Element(), relations[t.Operator.Name]
	floats := element.Class() == types.FloatClass
	for row := range decided {
		if t.unknown[row] = args[1].IsNull(row); t.unknown[row] {
			continue
		}
		if err := t.array.load(call.Args[1], args[1].Bytes(row)); err != nil {
			return err
		}
		subject := args[0].Words[row]
		for _, item := range t.array.Items {
			if item == nil || args[0].IsNull(row) {
				t.unknown[row] = true
				continue
			}
			word, err := types.ParseItemWord(element, item)
			if err != nil {
				return err
			}
			order := cmp.Compare(subject, word)
			if floats { // cmp puts NaN first, and Postgres last
				order = cmp.Compare(-math.Float64frombits(uint64(word)), -math.Float64frombits(uint64(subject)))
			}
			if holds[order+1] != t.All {
				decided[row] = 1
				break
			}
		}
	}
	return call.Interrupted()
}
