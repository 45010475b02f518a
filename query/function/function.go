// Package function holds the built-in operators, functions and casts, each written once
// over vectors, and the signatures by which the binder chooses among them.
package function

import (
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function/collation"
)

// Function is one overload of a function or operator. An operator's name is its symbol.
type Function struct {
	Name string
	// Args and Result may be the pseudo-types Any, AnyElement, AnyNonArray and AnyEnum.
	// A Result of AnyElement or AnyEnum is the type of the first such argument.
	Args   []types.OID
	Result types.OID
	// Variadic lets the last argument repeat.
	Variadic   bool
	Volatility Volatility

	// SeesNulls is set if the function is not strict. A strict function gives NULL for
	// any NULL argument without being called.
	SeesNulls bool
	// Total is set if the function cannot fail, even on the word under a NULL. The
	// executor then passes those words instead of removing them, and the planner may
	// evaluate it on rows that the query would have skipped.
	Total bool
	// ReadsCatalog is set if the result depends on the database's objects or the server's state.
	ReadsCatalog bool
	// OrderSensitive marks an aggregate whose result shows the order of its rows.
	OrderSensitive bool
	// Unsorted, if set, may spare an aggregate WITHIN GROUP its sort. It returns an
	// accumulator that takes rows in any order, or nil.
	Unsorted func(call *Call, descending bool) Accumulator
	// Counted, if set, is the same aggregate for distinct values, with the number of each as a first argument.
	Counted *Function

	// Columns are the OUT parameters, if they have names. A column of type AnyElement has
	// the element type of the first argument.
	Columns []types.Field

	// Exactly one of these is set.
	Table     TableKernel
	Scalar    Kernel
	Set       SetKernel
	Aggregate func(call *Call) (Accumulator, error)
	Window    WindowKernel
}

// The pseudo-types of signatures.
const (
	Any           types.OID = 2276
	AnyArray      types.OID = 2277
	AnyElement    types.OID = 2283
	AnyNonArray   types.OID = 2776
	AnyEnum       types.OID = 3500
	AnyRange      types.OID = 3831
	AnyMultirange types.OID = 4537
)

// Volatility says when a function gives the same result for the same arguments.
type Volatility uint8

// The volatilities.
const (
	Stable   Volatility = iota // throughout a statement
	Volatile                   // never
)

// Session is what functions may know of the statement that calls them.
type Session struct {
	Format         types.Format
	StatementStart int64 // a timestamptz
	Database, User string
	BackendPID     int32
	// Setting returns a setting as SHOW prints it.
	Setting func(name string) (value string, ok bool)
	// SetSetting changes one, as set_config does.
	SetSetting   func(name, value string, local bool) error
	ResetSetting func(name string, local bool) error
	Random       *Generator
	// Guarded is set if the statement reads tables that have rows which its user must not learn of.
	Guarded bool
	// Done is closed when the statement is cancelled.
	Done <-chan struct{}
}

// Call is one place where a function is called, as one worker sees it.
type Call struct {
	Session *Session
	// Args and Result are the actual types. Text arguments carry the collation in force,
	// and the functions of Constrain find the modifier to enforce in Result.
	Args   []types.Type
	Result types.Type
	// Rows is the length of the batch at hand, which is never 0.
	Rows int
	// State is the kernel's own, kept from batch to batch: a compiled pattern, a buffer.
	State any

	zone     types.Zone
	row      Row
	searcher *collation.Searcher
	searches bool // the searcher has been chosen
}

// Kernel computes a scalar function for a batch. No argument is Codes. out arrives empty,
// with the result's class, and may borrow an argument's Heap.
type Kernel func(call *Call, args []*vector.Vector, out *vector.Vector) error

// SetKernel starts a set-returning function on one row of arguments, none of them NULL
// unless it SeesNulls. Each call of next appends at most limit values to out;
// appending none ends the set.
type SetKernel func(call *Call, args []types.Value) (next func(out *vector.Vector, limit int) error, err error)

// Accumulator computes an aggregate for many groups, numbered from 0, on one worker.
type Accumulator interface {
	// Resize makes room for n groups. It never shrinks.
	Resize(n int)
	// Update adds row i of args to groups[i]. The arguments are not Codes, and hold no
	// NULL unless the function SeesNulls. If there is only one group, groups is all zeros.
	Update(groups []int32, args []*vector.Vector) error
	// Merge adds group from[i] of other, made for the same call, to group to[i].
	// Several accumulators may merge from one at the same time. The pairs are taken in
	// order, and other may be the accumulator itself.
	Merge(other Accumulator, from, to []int32) error
	// Result appends the results of groups from..to to out, which arrives empty.
	// It may be called for different groups at the same time.
	Result(from, to int, out *vector.Vector) error
	// Size returns the bytes held.
	Size() int64
}

// WindowKernel sets out, which arrives empty, to a window function's result for each row.
// It may share the memory of an argument.
type WindowKernel func(call *Call, rows *WindowRows, out *vector.Vector) error

// WindowRows is some whole partitions, each in window order.
type WindowRows struct {
	Args []*vector.Vector // not Codes
	// Partition i is rows Partitions[i] up to Partitions[i+1]. Peers likewise divides the
	// partitions into runs of rows that sort the same.
	Partitions, Peers []int32
	Outside
	// Frames returns each row's frame, in one part or, where it leaves rows out, several.
	Frames func() ([]FramePart, error)
}

// Outside counts the rest of a partition of which only a stretch is at hand.
type Outside struct{ Before, RunsBefore, After int64 }

// Len returns the number of rows.
func (w *WindowRows) Len() int { return int(w.Partitions[len(w.Partitions)-1]) }

// FramePart is, for row i, the rows From[i] up to To[i], which may lie before it.
type FramePart struct{ From, To []int32 }

var registry = map[string][]*Function{}

// Register adds built-in functions. It is called only while packages initialize.
func Register(functions ...*Function) {
	for _, fn := range functions {
		registry[fn.Name] = append(registry[fn.Name], fn)
	}
}

// Overloads returns the functions or operators with the given name.
func Overloads(name string) []*Function { return registry[name] }
