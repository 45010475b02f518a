package pushdown

import (
	"slices"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// maxDerived bounds the conditions that one join derives from its equalities.
const maxDerived = 64

// implied returns conditions on the given columns alone that follow from those of the
// conditions that are ORs: (a1 AND b1) OR (a2 AND b2) implies a1 OR a2.
func (p *pusher) implied(conditions []plan.Expr, columns tree.Set) (implied []plan.Expr) {
	for _, e := range conditions {
		if _, ok := e.(*plan.Or); ok {
			if weaker := restrict(e, columns); weaker != nil {
				implied = append(implied, p.simplifier.Conditions(weaker)...)
			}
		}
	}
	return implied
}

// restrict returns a condition that is true whenever e is and reads only columns, or nil.
func restrict(e plan.Expr, columns tree.Set) plan.Expr {
	var parts []plan.Expr
	switch e := e.(type) {
	case *plan.And:
		for _, arg := range e.Args {
			if part := restrict(arg, columns); part != nil {
				parts = append(parts, part)
			}
		}
		if len(parts) > 0 {
			return tree.And(parts)
		}
	case *plan.Or:
		for _, arg := range e.Args {
			part := restrict(arg, columns)
			if part == nil {
				return nil
			}
			parts = append(parts, part)
		}
		return tree.Or(parts)
	default:
		if tree.Harmless(e) && tree.ReadsOnly(e, columns) {
			return e
		}
	}
	return nil
}

// rangeColumn returns the column that e compares with constants. Such a condition treats
// equal values alike.
func rangeColumn(e plan.Expr) (plan.Column, bool) {
	if in, ok := e.(*plan.In); ok && tree.All(in.List, tree.IsConst) {
		return tree.BareColumn(in.Arg)
	}
	if call := tree.Comparison(e); call != nil && tree.IsConst(call.Args[1]) {
		return tree.BareColumn(call.Args[0])
	}
	return plan.Column{}, false
}

// transitive returns the new conditions that follow from a = b, where the conditions or the
// filters within inputs compare a with constants.
func (p *pusher) transitive(conditions []plan.Expr, inputs ...plan.Node) []plan.Expr {
	var pairs [][2]plan.Column
	for _, e := range conditions {
		if a, b, ok := tree.EqualColumns(e); ok {
			pairs = append(pairs, [2]plan.Column{a, b}, [2]plan.Column{b, a})
		}
	}
	var facts []plan.Expr
	for _, pair := range pairs {
		facts = appendRanges(facts, conditions, pair[0].ID)
		for _, input := range inputs {
			facts = p.appendKnownRanges(facts, input, pair[0].ID)
		}
	}
	given := len(facts)
	for i := 0; i < len(facts) && len(facts) < given+maxDerived; i++ {
		column, _ := rangeColumn(facts[i])
		for _, pair := range pairs {
			if pair[0].ID == column.ID {
				facts = appendRanges(facts, p.transfer(facts[i], pair[1]), pair[1].ID)
			}
		}
	}
	return facts[given:]
}

// transfer returns fact, a comparison with constants, as it applies to an equal column.
func (p *pusher) transfer(fact plan.Expr, column plan.Column) []plan.Expr {
	operands := slices.Clone(plan.Operands(fact))
	t := operands[0].Type()
	if call := tree.Comparison(fact); call != nil && t.IsInteger() {
		if moved := tree.Compare(call.Fn.Name, tree.Ref(column), operands[1], ""); moved != nil {
			return p.simplifier.Conditions(moved)
		}
	}
	if t.OID != column.Type.OID && !t.IsText() {
		return nil
	}
	if operands[0] = tree.Ref(column); t.IsText() {
		operands[0] = tree.As(operands[0], t)
	}
	return []plan.Expr{plan.WithOperands(fact, operands)}
}

func appendRanges(facts, conditions []plan.Expr, id plan.ColumnID) []plan.Expr {
	for _, e := range conditions {
		if column, ok := rangeColumn(e); ok && column.ID == id && !tree.Lists(facts, e) {
			facts = append(facts, e)
		}
	}
	return facts
}

// appendKnownRanges adds the comparisons of a column with constants that all rows of n satisfy.
func (p *pusher) appendKnownRanges(facts []plan.Expr, n plan.Node, id plan.ColumnID) []plan.Expr {
	if !p.Outputs(n).Has(id) {
		return facts
	}
	inputs := plan.PassedInputs(n)
	switch n := n.(type) {
	case *plan.Scan:
		return appendRanges(facts, n.Filter, id)
	case *plan.Filter:
		facts = appendRanges(facts, n.Conditions, id)
	case *plan.Join:
		switch n.Kind {
		case plan.InnerJoin:
			facts = appendRanges(facts, n.Conditions, id)
		case plan.FullJoin:
			return facts
		default:
			inputs = inputs[:1]
		}
	}
	for _, input := range inputs {
		facts = p.appendKnownRanges(facts, input, id)
	}
	return facts
}
