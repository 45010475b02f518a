// Package narrow spares a join most pairs of rows where its keys, if it has any, leave many.
//
// It indexes the built rows for a condition that is not a plain equality: a range, an OR of
// equalities, or membership in an array. That is done only once testing every pair has proved
// costly, and is given up if it fails, so it adds no error of its own.
package narrow

import (
	"slices"

	"pilaster/internal/vector"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/hashtable"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// Join is the built side of a join, and what its pairs must satisfy.
type Join struct {
	Conditions   []plan.Expr
	Nearest      *plan.Nearest // or nil
	Keyed        bool
	Built, Probe []plan.ColumnID // the first columns of each side's batches
	Rows         *vector.Batch
	Groups       *hashtable.Index // of Rows, by the join's keys
	Session      *function.Session
	// Hold accounts for more memory, and fails if the work must stop.
	Hold func(bytes int64) error
}

// Index is what all workers share.
type Index struct {
	// Rest are the conditions that candidates must still be tested for.
	Rest []plan.Expr

	join      *Join
	probes    []plan.Expr // what is looked up for a streamed row
	pairCost  int
	newSearch func() (func() search, error) // builds the index when first called
}

// search finds candidates for the rows of one batch after another.
type search interface {
	start(probes []*vector.Vector) error
	candidates(row int, group int32) []int32
}

// New returns nil if no condition lends itself.
func New(j *Join) *Index {
	if !j.Keyed {
		if x := newEqualities(j); x != nil {
			return x
		}
	}
	if j.Groups.Starts == nil {
		return nil
	}
	return newBand(j)
}

// readsOnly reports whether e reads some of the columns, and no others.
func readsOnly(e plan.Expr, columns []plan.ColumnID) bool {
	only := !plan.IsConstant(e)
	plan.EachRef(e, func(column plan.Column) { only = only && slices.Contains(columns, column.ID) })
	return only
}

// sides returns the operands of a call as one of the built side and one of the streamed.
func (j *Join) sides(e plan.Expr) (call *plan.Call, built, probe plan.Expr, ok bool) {
	if call, ok = e.(*plan.Call); ok && len(call.Args) == 2 && !plan.IsVolatile(call) {
		for i, built := range call.Args {
			if probe := call.Args[1-i]; readsOnly(built, j.Built) && readsOnly(probe, j.Probe) {
				return call, built, probe, true
			}
		}
	}
	return nil, nil, nil, false
}

// eachBuilt computes e for the built rows, a batch at a time.
func (j *Join) eachBuilt(e plan.Expr, visit func(first int, values *vector.Vector) error) error {
	program, err := eval.Compile(e, j.Built, j.Session)
	var views vector.Scratch
	for from := 0; from < j.Rows.Rows && err == nil; from += vector.BatchRows {
		var values *vector.Vector
		if values, err = program.Eval(views.View(j.Rows.Columns, from, min(from+vector.BatchRows, j.Rows.Rows))); err == nil {
			err = visit(from, values)
		}
	}
	return err
}

// Finder is one worker's use of an Index.
type Finder struct {
	*Index
	excess  int // the cost of the pairs so far, less that of indexing and searching
	probing *eval.Program
	search  search
	failed  bool
}

// Costs, in tests of one pair.
const (
	setupCost = 4096
	rowCost   = 8
	arrayCost = 16
)

// NewFinder returns a Finder, or nil if x is nil.
func (x *Index) NewFinder() *Finder {
	if x == nil {
		return nil
	}
	return &Finder{Index: x, excess: -setupCost - rowCost*x.join.Rows.Rows}
}

// Start reports whether Candidates serves a batch, whose rows have the given groups.
func (f *Finder) Start(batch *vector.Batch, groups []int32) bool {
	if f == nil || f.failed || f.search == nil && !f.begin(groups) {
		return false
	}
	probes, err := f.probing.EvalAll(batch, nil)
	return err == nil && f.search.start(probes) == nil
}

func (f *Finder) begin(groups []int32) bool {
	for _, group := range groups {
		if group >= 0 {
			f.excess += f.pairCost*len(f.join.Groups.Members(group)) - rowCost
		}
	}
	if f.excess < 0 {
		return false
	}
	create, err := f.newSearch()
	if err == nil {
		f.search = create()
		f.probing, err = eval.CompileAll(nil, f.probes, f.join.Probe, f.join.Session)
	}
	f.failed = err != nil
	return !f.failed
}

// Candidates returns those members of its group that a row may match, valid until the next call.
func (f *Finder) Candidates(row int, group int32) []int32 { return f.search.candidates(row, group) }
