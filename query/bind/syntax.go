package bind

import (
	"cmp"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func content(n *pg.Node) protoreflect.Message {
	m := n.ProtoReflect()
	return m.Get(m.WhichOneof(m.Descriptor().Oneofs().Get(0))).Message()
}

// kindOf returns the name that Postgres's parser has for a node.
func kindOf(n *pg.Node) string { return string(content(n).Descriptor().Name()) }

// location returns where an expression starts.
func location(n *pg.Node) int32 {
	switch {
	case n.GetAExpr().GetLexpr() != nil:
		return location(n.GetAExpr().Lexpr)
	case n.GetAIndirection() != nil:
		return location(n.GetAIndirection().Arg)
	case n.GetTypeCast() != nil:
		return start(n.GetTypeCast().Location, operand{at: location(n.GetTypeCast().Arg)})
	}
	if located, ok := content(n).Interface().(interface{ GetLocation() int32 }); ok {
		return located.GetLocation()
	}
	return nowhere
}

func valuesColumnName(i int) string { return "column" + strconv.Itoa(i+1) }

// lastName returns the last of some parts that is a name, not a subscript or a star.
func lastName(parts []*pg.Node) (name string) {
	for _, part := range parts {
		name = cmp.Or(part.GetString_().GetSval(), name)
	}
	return name
}

// columnName returns the name of a result column without an alias. A weak one, as that of a
// type, yields to the next cast around it.
func (b *binder) columnName(node *pg.Node) (name string, strong bool) {
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return lastName(n.ColumnRef.Fields), true
	case *pg.Node_AIndirection:
		if name = lastName(n.AIndirection.Indirection); name == "" {
			return b.columnName(n.AIndirection.Arg)
		}
		return name, true
	case *pg.Node_AArrayExpr:
		return "array", true
	case *pg.Node_RowExpr:
		return "row", true
	case *pg.Node_FuncCall:
		return lastName(n.FuncCall.Funcname), true
	case *pg.Node_CollateClause:
		return b.columnName(n.CollateClause.Arg)
	case *pg.Node_TypeCast:
		if name, strong = b.columnName(n.TypeCast.Arg); !strong {
			name = lastName(n.TypeCast.TypeName.Names)
		}
		return name, strong
	case *pg.Node_CaseExpr:
		if name, strong = b.columnName(n.CaseExpr.Defresult); !strong {
			name = "case"
		}
		return name, strong
	case *pg.Node_CoalesceExpr:
		return "coalesce", true
	case *pg.Node_GroupingFunc:
		return "grouping", true
	case *pg.Node_MinMaxExpr:
		return strings.ToLower(strings.TrimPrefix(n.MinMaxExpr.Op.String(), "IS_")), true
	case *pg.Node_SqlvalueFunction:
		return valueFunctionName(n.SqlvalueFunction), true
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif", true
		}
	case *pg.Node_SubLink:
		if n.SubLink.SubLinkType == pg.SubLinkType_EXISTS_SUBLINK {
			return "exists", true
		}
		if n.SubLink.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK {
			return "array", true
		}
		if name, ok := b.subqueryNames[n.SubLink]; ok {
			return name, true
		}
	}
	if name := jsonColumnName(node); name != "" {
		return name, true
	}
	return "?column?", false
}
