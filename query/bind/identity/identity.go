// Package identity numbers expressions so that two have the same number exactly if they are
// written the same. Unlike plan.Equal, it sees past the fresh columns of a Let or a subquery,
// and it lets GROUP BY and ORDER BY find their matches in linear time.
package identity

import (
	"encoding/binary"
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/query/bind/syntax"
	"pilaster/query/plan"
)

// ID is the number of an expression.
type ID int32

// Table numbers the expressions of one statement. The binder fills its exported maps.
type Table struct {
	LetValues  map[plan.ColumnID]plan.Expr
	Subqueries map[plan.Node]*pg.Node
	// SubqueryColumns gives the position of each result of a subquery within an expression.
	SubqueryColumns map[plan.ColumnID]int

	byExpr  map[plan.Expr]ID
	byShape map[string]ID
}

// New returns an empty table.
func New() *Table {
	return &Table{map[plan.ColumnID]plan.Expr{}, map[plan.Node]*pg.Node{}, map[plan.ColumnID]int{}, map[plan.Expr]ID{}, map[string]ID{}}
}

// Of returns the number of e, which may be nil.
func (ids *Table) Of(e plan.Expr) ID {
	if e == nil {
		return 0
	}
	id, known := ids.byExpr[e]
	if !known {
		id = ids.Intern(ids.shape(e))
		ids.byExpr[e] = id
	}
	return id
}

// Intern returns the number of whatever the bytes describe.
func (ids *Table) Intern(shape []byte) ID {
	id, known := ids.byShape[string(shape)]
	if !known {
		id = ID(len(ids.byShape) + 1)
		ids.byShape[string(shape)] = id
	}
	return id
}

func (ids *Table) shape(e plan.Expr) []byte {
	t := e.Type()
	shape := fmt.Appendf(nil, "%T %d %d %s ", e, t.OID, t.Mod, t.Collation)
	switch e := e.(type) {
	case *plan.Ref:
		if value := ids.LetValues[e.Column.ID]; value != nil {
			return ids.AppendAll(append(shape, "let "...), value)
		}
		if position, ok := ids.SubqueryColumns[e.Column.ID]; ok {
			return fmt.Append(shape, "result ", position)
		}
		return fmt.Append(shape, e.Column.ID)
	case *plan.Const:
		return fmt.Appendf(shape, "%t %d %s", e.Value.Null, e.Value.Word, e.Value.Bytes)
	case *plan.Param:
		return fmt.Append(shape, e.Index)
	case *plan.Call:
		shape = fmt.Appendf(shape, "%p %s ", e.Fn, e.Collation)
	case *plan.IsNull:
		shape = fmt.Append(shape, e.Negated)
	case *plan.Subquery:
		shape = syntax.Append(fmt.Append(shape, e.Kind), ids.Subqueries[e.Query].ProtoReflect())
	}
	return ids.AppendAll(shape, plan.Operands(e)...)
}

// AppendAll adds some expressions to a description.
func (ids *Table) AppendAll(shape []byte, list ...plan.Expr) []byte {
	shape = binary.LittleEndian.AppendUint32(shape, uint32(len(list)))
	for _, e := range list {
		shape = binary.LittleEndian.AppendUint32(shape, uint32(ids.Of(e)))
	}
	return shape
}
