package bind

import (
	"encoding/binary"
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"pilaster/query/plan"
)

// identity numbers expressions so that two have the same one exactly if they are written
// the same. Unlike plan.Equal, it sees past the fresh columns of a Let or a subquery, and
// it lets GROUP BY and ORDER BY find their matches in linear time.
type identity int32

type identities struct {
	byExpr     map[plan.Expr]identity
	byShape    map[string]identity
	letValues  map[plan.ColumnID]plan.Expr
	subqueries map[plan.Node]*pg.Node
	// subqueryColumns gives the position of each result of a subquery within an expression.
	subqueryColumns map[plan.ColumnID]int
}

func newIdentities() identities {
	return identities{map[plan.Expr]identity{}, map[string]identity{}, map[plan.ColumnID]plan.Expr{}, map[plan.Node]*pg.Node{}, map[plan.ColumnID]int{}}
}

func (ids *identities) identify(e plan.Expr) identity {
	if e == nil {
		return 0
	}
	id, known := ids.byExpr[e]
	if !known {
		id = ids.intern(ids.shape(e))
		ids.byExpr[e] = id
	}
	return id
}

func (ids *identities) intern(shape []byte) identity {
	id, known := ids.byShape[string(shape)]
	if !known {
		id = identity(len(ids.byShape) + 1)
		ids.byShape[string(shape)] = id
	}
	return id
}

func (ids *identities) shape(e plan.Expr) []byte {
	t := e.Type()
	shape := fmt.Appendf(nil, "%T %d %d %s ", e, t.OID, t.Mod, t.Collation)
	switch e := e.(type) {
	case *plan.Ref:
		if value := ids.letValues[e.Column.ID]; value != nil {
			return ids.appendAll(append(shape, "let "...), value)
		}
		if position, ok := ids.subqueryColumns[e.Column.ID]; ok {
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
		shape = appendSyntax(fmt.Append(shape, e.Kind), ids.subqueries[e.Query].ProtoReflect())
	}
	return ids.appendAll(shape, plan.Operands(e)...)
}

func (ids *identities) appendAll(shape []byte, list ...plan.Expr) []byte {
	shape = binary.LittleEndian.AppendUint32(shape, uint32(len(list)))
	for _, e := range list {
		shape = binary.LittleEndian.AppendUint32(shape, uint32(ids.identify(e)))
	}
	return shape
}

// appendSyntax writes a syntax tree without its locations.
func appendSyntax(shape []byte, m protoreflect.Message) []byte {
	m.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if f.Name() == "location" {
			return true
		}
		shape = fmt.Appendf(shape, "%d(", f.Number())
		switch {
		case f.Message() == nil:
			shape = fmt.Appendf(shape, "%q", v.String())
		case f.IsList():
			for i := range v.List().Len() {
				shape = append(appendSyntax(shape, v.List().Get(i).Message()), ',')
			}
		default:
			shape = appendSyntax(shape, v.Message())
		}
		shape = append(shape, ')')
		return true
	})
	return shape
}
