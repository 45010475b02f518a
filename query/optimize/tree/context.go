// Package tree holds what the optimizer's passes share: ways to rebuild plan trees, and
// the properties of a tree that decide whether a rewrite is sound.
package tree

import (
	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// Context is the state of one statement's planning. Nodes never change, so it remembers
// their properties by address.
type Context struct {
	Session *function.Session

	next    plan.ColumnID
	outputs map[plan.Node]Set
	free    map[plan.Node]Set
	err     error
}

// NewContext starts the planning of q.
func NewContext(q *plan.Query, session *function.Session) *Context {
	return &Context{Session: session, next: q.NextColumn, outputs: map[plan.Node]Set{}, free: map[plan.Node]Set{}}
}

// NewColumn returns a column that nothing defines yet.
func (c *Context) NewColumn(name string, t types.Type) plan.Column {
	c.next++
	return plan.Column{ID: c.next - 1, Type: t, Name: name}
}

// NewColumns returns a new column with the name and type of each one given.
func (c *Context) NewColumns(like []plan.Column) []plan.Column {
	return Map(like, func(column plan.Column) plan.Column { return c.NewColumn(column.Name, column.Type) })
}

// NewItem returns e as a new column.
func (c *Context) NewItem(name string, e plan.Expr) plan.Item {
	return plan.Item{Column: c.NewColumn(name, e.Type()), Expr: e}
}

// NextColumn is above every ColumnID in use.
func (c *Context) NextColumn() plan.ColumnID { return c.next }

// Fail makes the statement fail with err once the current pass ends. The first error counts.
func (c *Context) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Err returns the error given to Fail.
func (c *Context) Err() error { return c.err }

// Canceled is the panic by which planning leaves its recursion when the statement is cancelled.
type Canceled struct{}

// Poll panics with Canceled if the statement has been.
func (c *Context) Poll() {
	select {
	case <-c.Session.Done:
		panic(Canceled{})
	default:
	}
}

// Outputs returns the columns that n puts out.
func (c *Context) Outputs(n plan.Node) Set {
	c.Poll()
	outputs, ok := c.outputs[n]
	if !ok {
		outputs = SetOf(plan.Defined(n))
		for _, input := range plan.PassedInputs(n) {
			outputs = outputs.Union(c.Outputs(input))
		}
		c.outputs[n] = outputs
	}
	return outputs
}

// Free returns the columns of enclosing queries that n reads.
func (c *Context) Free(n plan.Node) Set {
	free, ok := c.free[n]
	if ok {
		return free
	}
	EachExpr(n, func(e plan.Expr) { free = free.Union(c.Reads(e)) })
	if scan, ok := n.(*plan.SharedScan); ok {
		free = c.Free(scan.Source.Input)
	}
	inputs := plan.Inputs(n)
	for _, input := range inputs {
		free = free.Union(c.Free(input))
	}
	for _, input := range inputs {
		free = free.Without(c.Outputs(input))
	}
	free = free.Without(c.Outputs(n))
	c.free[n] = free
	return free
}

// Reads returns the columns that e reads from outside itself, in its subqueries too.
func (c *Context) Reads(e plan.Expr) Set {
	var reads Set
	switch e := e.(type) {
	case *plan.Ref:
		return Set{e.Column.ID}
	case *plan.Let:
		return c.Reads(e.Body).Without(Set{e.Column.ID}).Union(c.Reads(e.Value))
	case *plan.Subquery:
		if e.Value != nil {
			reads = c.Reads(e.Value).Without(c.Outputs(e.Query))
		}
		return reads.Union(c.Free(e.Query))
	}
	for _, operand := range plan.Operands(e) {
		reads = reads.Union(c.Reads(operand))
	}
	return reads
}
