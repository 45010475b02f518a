// Package plan is the tree that the binder makes, the optimizer rewrites and the executor
// runs. Trees are never modified: a rewrite makes new nodes, so a bound statement can be
// cached and shared.
package plan

import (
	"pilaster/internal/types"
	"pilaster/query/function"
)

// ColumnID names a column, uniquely within a statement.
type ColumnID int32

// Column is a value that a node puts out for each row.
type Column struct {
	ID   ColumnID
	Type types.Type
	Name string // for EXPLAIN
}

// Expr is a scalar expression.
type Expr interface{ Type() types.Type }

// Ref reads a column of the node's input or, until decorrelation, of an enclosing query.
type Ref struct{ Column Column }

// Const is a constant.
type Const struct {
	Value types.Value
	T     types.Type
}

// Param is a statement's parameter, counted from 0. The optimizer replaces it by its value.
type Param struct {
	Index int
	T     types.Type
}

// Call applies a scalar function, operator or cast. The comparisons are the functions
// named = <> < <= > >=, and NOT is the function named not.
type Call struct {
	Fn   *function.Function
	Args []Expr
	T    types.Type
	// Collation is the collation in force for text arguments.
	Collation types.Collation
}

// Relabel gives a value another type with the same representation, as varchar to text.
type Relabel struct {
	Arg Expr
	T   types.Type
}

// And is true if all its arguments are.
type And struct{ Args []Expr }

// Or is true if any of its arguments is.
type Or struct{ Args []Expr }

// IsNull is IS NULL or, if Negated, IS NOT NULL.
type IsNull struct {
	Arg     Expr
	Negated bool
}

// NotDistinct is IS NOT DISTINCT FROM: Equal, a call of =, with NULL equal to NULL.
type NotDistinct struct{ Equal *Call }

// Case evaluates, for each row, only the branch that it takes. Else is never nil.
type Case struct {
	Whens []When
	Else  Expr
	T     types.Type
}

// When is one branch of a Case.
type When struct{ If, Then Expr }

// Coalesce is its first argument that is not NULL. Later ones are not evaluated.
type Coalesce struct {
	Args []Expr
	T    types.Type
}

// In is Arg IN (List...). The items have Arg's type and refer to no column.
type In struct {
	Arg  Expr
	List []Expr
}

// Let computes Value once and makes it Column within Body. It serves BETWEEN, NULLIF and
// simple CASE, whose operand would otherwise be copied at every level of nesting.
type Let struct {
	Column Column
	Value  Expr
	Body   Expr
}

// SubqueryKind is how a subquery becomes a value.
type SubqueryKind uint8

// The kinds of subquery. NOT IN and ALL are the negation of an AnySubquery.
const (
	ScalarSubquery SubqueryKind = iota // Value of its only row, or NULL
	ExistsSubquery
	AnySubquery // the three-valued OR of Value over its rows
)

// Subquery is a query within an expression. The optimizer turns it into a join.
type Subquery struct {
	Kind  SubqueryKind
	Query Node
	// Value is evaluated on Query's rows, and may also refer to the outer query's columns,
	// as the comparison in x IN (...) does. It is nil for EXISTS.
	Value Expr
}

// Type implements Expr.
func (e *Ref) Type() types.Type { return e.Column.Type }

// Type implements Expr.
func (e *Const) Type() types.Type { return e.T }

// Type implements Expr.
func (e *Param) Type() types.Type { return e.T }

// Type implements Expr.
func (e *Call) Type() types.Type { return e.T }

// Type implements Expr.
func (e *Relabel) Type() types.Type { return e.T }

// Type implements Expr.
func (*And) Type() types.Type { return types.Bool }

// Type implements Expr.
func (*Or) Type() types.Type { return types.Bool }

// Type implements Expr.
func (*IsNull) Type() types.Type { return types.Bool }

// Type implements Expr.
func (*NotDistinct) Type() types.Type { return types.Bool }

// Type implements Expr.
func (e *Case) Type() types.Type { return e.T }

// Type implements Expr.
func (e *Coalesce) Type() types.Type { return e.T }

// Type implements Expr.
func (*In) Type() types.Type { return types.Bool }

// Type implements Expr.
func (e *Let) Type() types.Type { return e.Body.Type() }

// Type implements Expr.
func (e *Subquery) Type() types.Type {
	if e.Kind == ScalarSubquery {
		return e.Value.Type()
	}
	return types.Bool
}

// Types returns the type of each expression.
func Types(exprs []Expr) []types.Type {
	result := make([]types.Type, len(exprs))
	for i, e := range exprs {
		result[i] = e.Type()
	}
	return result
}
