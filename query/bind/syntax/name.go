package syntax

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// ColumnName returns the name of a result column without an alias. A weak one, as that of a
// type, yields to the next cast around it. subqueries gives the names of scalar subqueries.
func ColumnName(node *pg.Node, subqueries map[*pg.SubLink]string) (name string, strong bool) {
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return lastName(n.ColumnRef.Fields), true
	case *pg.Node_AIndirection:
		if name = lastName(n.AIndirection.Indirection); name == "" {
			return ColumnName(n.AIndirection.Arg, subqueries)
		}
		return name, true
	case *pg.Node_AArrayExpr:
		return "array", true
	case *pg.Node_RowExpr:
		return "row", true
	case *pg.Node_FuncCall:
		return lastName(n.FuncCall.Funcname), true
	case *pg.Node_CollateClause:
		return ColumnName(n.CollateClause.Arg, subqueries)
	case *pg.Node_TypeCast:
		if name, strong = ColumnName(n.TypeCast.Arg, subqueries); !strong {
			name = lastName(n.TypeCast.TypeName.Names)
		}
		return name, strong
	case *pg.Node_CaseExpr:
		if name, strong = ColumnName(n.CaseExpr.Defresult, subqueries); !strong {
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
		return ValueFunctionName(n.SqlvalueFunction), true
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
		if name, ok := subqueries[n.SubLink]; ok {
			return name, true
		}
	}
	if name := jsonColumnName(node); name != "" {
		return name, true
	}
	return "?column?", false
}

// jsonColumnName returns the name of the result of a JSON expression, or "".
func jsonColumnName(node *pg.Node) string {
	if node == nil {
		return ""
	}
	if f := node.GetJsonFuncExpr(); f != nil {
		return strings.ToLower(strings.TrimSuffix(f.Op.String(), "_OP"))
	}
	return map[string]string{
		"JsonObjectConstructor": "json_object", "JsonArrayConstructor": "json_array", "JsonArrayQueryConstructor": "json_array",
		"JsonArrayAgg": "json_arrayagg", "JsonObjectAgg": "json_objectagg",
		"JsonScalarExpr": "json_scalar", "JsonParseExpr": "json", "JsonSerializeExpr": "json_serialize",
	}[Kind(node)]
}

// ValueFunctionName returns the name of a function that is written without brackets.
func ValueFunctionName(f *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(f.Op.String(), "SVFOP_"), "_N"))
}

// lastName returns the last of some parts that is a name, not a subscript or a star.
func lastName(parts []*pg.Node) (name string) {
	for _, part := range parts {
		name = cmp.Or(part.GetString_().GetSval(), name)
	}
	return name
}

// Names returns the parts of a dotted name, or a list of names.
func Names(nodes []*pg.Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		if names[i] = n.GetString_().GetSval(); n.GetAStar() != nil {
			names[i] = "*"
		}
	}
	return names
}
