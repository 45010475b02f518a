package eval

import (
	"encoding/binary"
	"fmt"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// cell holds an expression's values for the batch at hand.
type cell struct {
	*vector.Vector
	id uint32 // within its scope
}

// scope is a list of steps that all run on the same rows.
type scope struct {
	session *function.Session
	outer   func(plan.Column) (*cell, error)
	imports []*imported
	columns map[plan.ColumnID]*cell
	known   map[signature]*cell
	steps   []func(rows int) error
	cells   uint32
	total   *int // steps, in all the scopes of the program
	// perEntry is set where the rows may already be the entries of a dictionary.
	perEntry bool
}

// imported is a column of the enclosing scope, cut down to this one's rows.
type imported struct {
	from, to *cell
	gathered vector.Vector
}

// signature identifies a constant or a call, so that it is computed once.
type signature struct {
	fn        *function.Function
	oid       types.OID
	mod       int32
	collation types.Collation
	null      bool
	argument  bool
	word      int64
	bytes     string
}

func newScope(session *function.Session, outer func(plan.Column) (*cell, error)) *scope {
	return &scope{session: session, outer: outer, columns: map[plan.ColumnID]*cell{}, known: map[signature]*cell{}, total: new(int)}
}

// run computes the scope for the selected rows of the enclosing one, or all if sel is nil.
func (s *scope) run(rows int, sel []int32) error {
	whole := sel == nil || len(sel) == rows
	for _, column := range s.imports {
		if whole {
			column.to.Vector = column.from.Vector
		} else {
			column.gathered.Gather(column.from.Vector, sel)
			column.to.Vector = &column.gathered
		}
	}
	if !whole {
		rows = len(sel)
	}
	for _, step := range s.steps {
		if err := step(rows); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) newCell() *cell {
	s.cells++
	return &cell{id: s.cells}
}

// step adds a step, and returns the cell that receives its result.
func (s *scope) step(compute func(rows int) (*vector.Vector, error)) *cell {
	result := s.newCell()
	*s.total++
	s.steps = append(s.steps, func(rows int) (err error) {
		result.Vector, err = compute(rows)
		return err
	})
	return result
}

func (s *scope) column(column plan.Column) (*cell, error) {
	if found := s.columns[column.ID]; found != nil {
		return found, nil
	}
	from, err := s.outer(column)
	if err != nil {
		return nil, err
	}
	to := s.newCell()
	s.imports = append(s.imports, &imported{from: from, to: to})
	s.columns[column.ID] = to
	return to, nil
}

func (s *scope) compile(e plan.Expr) (*cell, error) {
	switch e := e.(type) {
	case *plan.Ref:
		return s.column(e.Column)
	case *plan.Const:
		return s.constant(e, false), nil
	case *plan.Relabel:
		return s.compile(e.Arg)
	case *plan.IsNull:
		return s.isNull(e)
	}
	if column, ok := SoleColumn(e); ok && !s.perEntry && (column.Type.Class() == types.BytesClass || worthSpanning(e, column)) {
		return s.byDictionary(e, column)
	}
	switch e := e.(type) {
	case *plan.Call:
		args, err := s.arguments(e.Args)
		if err != nil {
			return nil, err
		}
		return s.call(e, args), nil
	case *plan.And:
		return s.connective(e.Args, 0)
	case *plan.Or:
		return s.connective(e.Args, 1)
	case *plan.NotDistinct:
		return s.notDistinct(e)
	case *plan.Case:
		return s.caseWhen(e)
	case *plan.Coalesce:
		return s.coalesce(e)
	case *plan.In:
		return s.in(e)
	case *plan.Let:
		value, err := s.compile(e.Value)
		if err != nil {
			return nil, err
		}
		s.columns[e.Column.ID] = value
		return s.compile(e.Body)
	default:
		return nil, fmt.Errorf("the plan holds an expression of kind %T, which cannot run", e)
	}
}

func (s *scope) compileEach(exprs []plan.Expr) ([]*cell, error) {
	cells := make([]*cell, len(exprs))
	for i, e := range exprs {
		var err error
		if cells[i], err = s.compile(e); err != nil {
			return nil, err
		}
	}
	return cells, nil
}

// arguments is compileEach for the arguments of a call, whose constants are marked Const.
// No other vector is, since the promise would not survive a CASE or a UNION.
func (s *scope) arguments(exprs []plan.Expr) ([]*cell, error) {
	cells := make([]*cell, len(exprs))
	for i, e := range exprs {
		var err error
		if constant, ok := Unlabelled(e).(*plan.Const); ok {
			cells[i] = s.constant(constant, true)
		} else if cells[i], err = s.compile(e); err != nil {
			return nil, err
		}
	}
	return cells, nil
}

// Unlabelled returns e without the Relabels around it.
func Unlabelled(e plan.Expr) plan.Expr {
	for {
		relabel, ok := e.(*plan.Relabel)
		if !ok {
			return e
		}
		e = relabel.Arg
	}
}

func (s *scope) constant(e *plan.Const, argument bool) *cell {
	key := signature{oid: e.T.OID, argument: argument, null: e.Value.Null, word: e.Value.Word, bytes: string(e.Value.Bytes)}
	if s.known[key] == nil {
		var longest, view vector.Vector
		s.known[key] = s.step(func(rows int) (*vector.Vector, error) {
			if longest.Len() < rows {
				longest.Repeat(e.T.Class(), e.Value, rows)
				longest.Const = argument
			}
			view.View(&longest, 0, rows)
			return &view, nil
		})
	}
	return s.known[key]
}

func callSignature(e *plan.Call, args []*cell) signature {
	var ids []byte
	for i, arg := range args {
		ids = binary.LittleEndian.AppendUint32(ids, arg.id)
		ids = binary.LittleEndian.AppendUint32(ids, uint32(e.Args[i].Type().OID))
	}
	return signature{fn: e.Fn, oid: e.T.OID, mod: e.T.Mod, collation: e.Collation, bytes: string(ids)}
}

// branch is an expression that runs on only some rows of a scope.
type branch struct {
	scope  *scope
	result *cell
}

func (s *scope) branch(e plan.Expr) (branch, error) {
	inner := newScope(s.session, s.column)
	inner.perEntry, inner.total = s.perEntry, s.total
	result, err := inner.compile(e)
	return branch{inner, result}, err
}

// eval returns a value for each selected row. There is at least one.
func (b branch) eval(rows int, sel []int32) (*vector.Vector, error) {
	err := b.scope.run(rows, sel)
	return b.result.Vector, err
}
