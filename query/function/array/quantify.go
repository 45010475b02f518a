package array

import (
	"slices"
	"sync"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// Quantifier is x op ANY (array) or x op ALL (array).
type Quantifier struct {
	Operator *function.Function
	All      bool
	// Membership is set for = ANY and <> ALL, if x and the elements have one type with an EqualityKey.
	Membership bool
}

// Calls are compared by their function's address, so each is made once.
var quantified, quantifiers sync.Map

// Function returns the function of x and the array.
func (q Quantifier) Function() *function.Function {
	name, kernel := q.Operator.Name+" ANY", q.apply
	if q.All {
		name = q.Operator.Name + " ALL"
	}
	if q.Membership {
		kernel = function.Bools(q.lookUp)
	}
	fn, _ := quantified.LoadOrStore(q, syntax(name, kernel, function.IsNotStrict))
	quantifiers.Store(fn, q)
	return fn.(*function.Function)
}

// QuantifierOf undoes Quantifier.Function.
func QuantifierOf(fn *function.Function) (Quantifier, bool) {
	found, _ := quantifiers.Load(fn)
	q, ok := found.(Quantifier)
	return q, ok
}

func (q Quantifier) lookUp(r *function.Row) (bool, error) {
	w := start(r.Call)
	a, err := w.array(r, 1)
	switch {
	case err != nil:
		return false, err
	case r.IsNull(1), r.IsNull(0) && len(a.Items) > 0:
		return false, function.ErrNull
	case len(a.Items) == 0:
		return q.All, nil
	}
	if _, err = a.equalityKeys(r, 1); err != nil {
		return false, err
	}
	key, err := w.key(r, 0)
	switch {
	case err != nil:
		return false, err
	case a.has(key, 1):
		return !q.All, nil
	case a.hasNull():
		return false, function.ErrNull
	}
	return q.All, nil
}

// trial applies an operator to pairs of a row's subject and one of its array's elements.
type trial struct {
	Quantifier
	array argument
	calls []*function.Call // one, or one for each element of a constant array

	rows                      []int32
	subjects, elements, truth vector.Vector
	unknown                   []bool // for each row, whether a NULL took part
}

func (q Quantifier) apply(call *function.Call, args []*vector.Vector, out *vector.Vector) error {
	t := function.StateOf[trial](call)
	t.Quantifier, t.rows, t.unknown = q, t.rows[:0], append(t.unknown[:0], make([]bool, call.Rows)...)
	decided := function.AllocBools(out, call.Rows)
	clear(decided)
	try := t.tryEachRow
	if args[1].Const && !args[1].IsNull(0) {
		try = t.tryEachElement
	} else if q.comparesNumbers(call.Args[0], call.Args[1].Element()) {
		try = t.tryNumbers
	}
	if err := try(call, args, decided); err != nil {
		return err
	}
	for row, word := range decided {
		if decided[row] = word ^ function.Truth(q.All); word == 0 && t.unknown[row] {
			out.AllocNulls()[row] = true
		}
	}
	return nil
}

// tryEachElement lets the operator compile each element, such as a pattern, only once.
func (t *trial) tryEachElement(call *function.Call, args []*vector.Vector, decided []int64) error {
	if err := t.array.load(call.Args[1], args[1].Bytes(0)); err != nil {
		return err
	}
	for row := range decided {
		if t.unknown[row] = t.array.hasNull() || args[0].IsNull(row) && len(t.array.Items) > 0; !args[0].IsNull(row) {
			t.rows = append(t.rows, int32(row))
		}
	}
	element := call.Args[1].Element()
	for i, item := range t.array.Items {
		if item == nil || len(t.rows) == 0 {
			continue
		}
		value, err := types.ParseItem(element, item)
		if err != nil {
			return err
		}
		t.elements.Repeat(element.Class(), value, len(t.rows))
		t.elements.Const = true
		if err := t.try(call, i, args[0], decided); err != nil {
			return err
		}
		t.rows = slices.DeleteFunc(t.rows, func(row int32) bool { return decided[row] != 0 })
	}
	return nil
}

func (t *trial) tryEachRow(call *function.Call, args []*vector.Vector, decided []int64) error {
	element := call.Args[1].Element()
	t.elements.Reset(element.Class())
	for row := range decided {
		if t.unknown[row] = args[1].IsNull(row); t.unknown[row] {
			continue
		}
		err := t.array.load(call.Args[1], args[1].Bytes(row))
		for _, item := range t.array.Items {
			if item == nil || args[0].IsNull(row) {
				t.unknown[row] = true
			} else if err == nil {
				t.rows, err = append(t.rows, int32(row)), t.elements.AppendItem(element, item)
			}
		}
		if err == nil && len(t.rows) >= vector.BatchRows {
			err = t.try(call, 0, args[0], decided)
			t.rows = t.rows[:0]
			t.elements.Reset(element.Class())
		}
		if err != nil {
			return err
		}
	}
	return t.try(call, 0, args[0], decided)
}

// try applies the operator's nth call to the pending pairs.
func (t *trial) try(call *function.Call, n int, subjects *vector.Vector, decided []int64) error {
	if len(t.rows) == 0 {
		return nil
	}
	for len(t.calls) <= n {
		t.calls = append(t.calls, &function.Call{Session: call.Session, Args: []types.Type{call.Args[0], call.Args[1].Element()}, Result: types.Bool})
	}
	t.subjects.Gather(subjects, t.rows)
	t.subjects.DropNulls()
	t.truth.Reset(types.IntClass)
	t.calls[n].Rows = len(t.rows)
	if err := t.Operator.Scalar(t.calls[n], []*vector.Vector{&t.subjects, &t.elements}, &t.truth); err != nil {
		return err
	}
	for i, row := range t.rows {
		if t.truth.IsNull(i) {
			t.unknown[row] = true
		} else {
			decided[row] |= t.truth.Words[i] ^ function.Truth(t.All)
		}
	}
	return call.Interrupted()
}
