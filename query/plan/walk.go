package plan

import "slices"

// Operands returns the expressions directly within e. Those of a Subquery's Query are not
// among them.
func Operands(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		return e.Args
	case *Relabel:
		return []Expr{e.Arg}
	case *And:
		return e.Args
	case *Or:
		return e.Args
	case *IsNull:
		return []Expr{e.Arg}
	case *NotDistinct:
		return e.Equal.Args
	case *Case:
		operands := make([]Expr, 0, 2*len(e.Whens)+1)
		for _, when := range e.Whens {
			operands = append(operands, when.If, when.Then)
		}
		return append(operands, e.Else)
	case *Coalesce:
		return e.Args
	case *In:
		return append([]Expr{e.Arg}, e.List...)
	case *Let:
		return []Expr{e.Value, e.Body}
	case *Subquery:
		if e.Value != nil {
			return []Expr{e.Value}
		}
	}
	return nil
}

// WithOperands returns a copy of e with other operands, in the order of Operands.
func WithOperands(e Expr, operands []Expr) Expr {
	switch e := e.(type) {
	case *Call:
		return &Call{Fn: e.Fn, Args: operands, T: e.T, Collation: e.Collation}
	case *Relabel:
		return &Relabel{Arg: operands[0], T: e.T}
	case *And:
		return &And{Args: operands}
	case *Or:
		return &Or{Args: operands}
	case *IsNull:
		return &IsNull{Arg: operands[0], Negated: e.Negated}
	case *NotDistinct:
		equal := *e.Equal
		equal.Args = operands
		return &NotDistinct{Equal: &equal}
	case *Case:
		whens := make([]When, len(e.Whens))
		for i := range whens {
			whens[i] = When{If: operands[2*i], Then: operands[2*i+1]}
		}
		return &Case{Whens: whens, Else: operands[len(operands)-1], T: e.T}
	case *Coalesce:
		return &Coalesce{Args: operands, T: e.T}
	case *In:
		return &In{Arg: operands[0], List: operands[1:]}
	case *Let:
		return &Let{Column: e.Column, Value: operands[0], Body: operands[1]}
	case *Subquery:
		if e.Value != nil {
			return &Subquery{Kind: e.Kind, Query: e.Query, Value: operands[0]}
		}
	}
	return e
}

// MapOperands returns e with each operand passed through f, or e itself if none changes.
func MapOperands(e Expr, f func(Expr) Expr) Expr {
	operands := Operands(e)
	var mapped []Expr
	for i, operand := range operands {
		if next := f(operand); next != operand {
			if mapped == nil {
				mapped = slices.Clone(operands)
			}
			mapped[i] = next
		}
	}
	if mapped == nil {
		return e
	}
	return WithOperands(e, mapped)
}

// Contains reports whether e or an expression within it satisfies match.
func Contains(e Expr, match func(Expr) bool) bool {
	return match(e) || slices.ContainsFunc(Operands(e), func(operand Expr) bool { return Contains(operand, match) })
}

// EachRef calls visit for each column that e reads, other than those that a Let within it
// defines. It does not enter a Subquery's Query.
func EachRef(e Expr, visit func(Column)) {
	switch e := e.(type) {
	case *Ref:
		visit(e.Column)
	case *Let:
		EachRef(e.Value, visit)
		EachRef(e.Body, func(column Column) {
			if column.ID != e.Column.ID {
				visit(column)
			}
		})
	default:
		for _, operand := range Operands(e) {
			EachRef(operand, visit)
		}
	}
}

// CanFail reports whether evaluating e might raise an error.
func CanFail(e Expr) bool {
	return Contains(e, func(e Expr) bool {
		_, subquery := e.(*Subquery)
		call, ok := e.(*Call)
		return subquery || ok && !call.Fn.Total
	})
}

// Inputs returns the nodes directly beneath n. The source of a SharedScan is not one.
func Inputs(n Node) []Node {
	switch n := n.(type) {
	case *Filter:
		return []Node{n.Input}
	case *Project:
		return []Node{n.Input}
	case *Expand:
		return []Node{n.Input}
	case *Join:
		return []Node{n.Left, n.Right}
	case *Aggregate:
		return []Node{n.Input}
	case *Sort:
		return []Node{n.Input}
	case *Limit:
		return []Node{n.Input}
	case *Barrier:
		return []Node{n.Input}
	case *Recursion:
		return n.Inputs
	case *Union:
		return n.Inputs
	case *Window:
		return []Node{n.Input}
	default:
		return nil
	}
}

// Defined returns the columns that n itself brings into being.
func Defined(n Node) []Column {
	var columns []Column
	addItems := func(items []Item) {
		for _, item := range items {
			columns = append(columns, item.Column)
		}
	}
	switch n := n.(type) {
	case *Scan:
		return n.Columns
	case *SystemScan:
		return n.Columns
	case *Values:
		return n.Columns
	case *Recursion:
		return n.Columns
	case *WorkScan:
		return n.Columns
	case *Union:
		return n.Columns
	case *SharedScan:
		return n.Columns
	case *Project:
		addItems(n.Items)
	case *Expand:
		addItems(n.Calls)
		if n.Ordinality != nil {
			columns = append(columns, *n.Ordinality)
		}
	case *Join:
		if n.Kind == MarkJoin {
			return []Column{n.Mark}
		}
	case *Aggregate:
		addItems(n.Keys)
		addItems(n.Carried)
		for _, call := range n.Calls {
			columns = append(columns, call.Column)
		}
	case *Window:
		for _, call := range n.Calls {
			columns = append(columns, call.Column)
		}
	}
	return columns
}

// PassedInputs returns the inputs whose columns n puts out as well.
func PassedInputs(n Node) []Node {
	switch n := n.(type) {
	case *Aggregate, *Union, *Recursion:
		return nil
	case *Join:
		if n.Kind >= SemiJoin {
			return []Node{n.Left}
		}
	}
	return Inputs(n)
}

// Outputs returns the columns that n puts out.
func Outputs(n Node) []Column { return appendOutputs(nil, n) }

func appendOutputs(columns []Column, n Node) []Column {
	for _, input := range PassedInputs(n) {
		columns = appendOutputs(columns, input)
	}
	return append(columns, Defined(n)...)
}

// IsConstant reports whether e, which may be nil, reads no column and holds no subquery.
func IsConstant(e Expr) bool {
	reads := false
	EachRef(e, func(Column) { reads = true })
	return !reads && !Contains(e, func(e Expr) bool { return is[*Subquery](e, nil) })
}
