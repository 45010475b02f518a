// Package syntax reads what a parse tree says by its form alone, before any name is looked up.
package syntax

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Nowhere is the location of what has none.
const Nowhere int32 = -1

func content(n *pg.Node) protoreflect.Message {
	m := n.ProtoReflect()
	return m.Get(m.WhichOneof(m.Descriptor().Oneofs().Get(0))).Message()
}

// Kind returns the name that Postgres's parser has for a node.
func Kind(n *pg.Node) string { return string(content(n).Descriptor().Name()) }

// Location returns where an expression starts.
func Location(n *pg.Node) int32 {
	switch {
	case n.GetAExpr().GetLexpr() != nil:
		return Location(n.GetAExpr().Lexpr)
	case n.GetAIndirection() != nil:
		return Location(n.GetAIndirection().Arg)
	case n.GetTypeCast() != nil:
		return Leftmost(n.GetTypeCast().Location, Location(n.GetTypeCast().Arg))
	}
	if located, ok := content(n).Interface().(interface{ GetLocation() int32 }); ok {
		return located.GetLocation()
	}
	return Nowhere
}

// EndsInStar reports whether c, which may be nil, is * or name.*.
func EndsInStar(c *pg.ColumnRef) bool { return c != nil && c.Fields[len(c.Fields)-1].GetAStar() != nil }

// Feature names a kind of expression for a refusal.
func Feature(n *pg.Node) string {
	switch kind := Kind(n); {
	case strings.HasPrefix(kind, "Xml"):
		return "XML expressions"
	default:
		return "expressions of the kind " + kind
	}
}

// Decoration names the first part of a call that only an aggregate may have.
func Decoration(f *pg.FuncCall) string {
	switch {
	case f.AggStar:
		return strings.Join(Names(f.Funcname), ".") + "(*)"
	case f.AggDistinct:
		return "DISTINCT"
	case f.AggWithinGroup:
		return "WITHIN GROUP"
	case len(f.AggOrder) > 0:
		return "ORDER BY"
	case f.AggFilter != nil:
		return "FILTER"
	default:
		return ""
	}
}

// IsExpressionList reports whether s has nothing but a select list.
func IsExpressionList(s *pg.SelectStmt) bool {
	return len(s.GetTargetList()) > 0 && len(s.FromClause)+len(s.GroupClause)+len(s.WindowClause) == 0 && s.WhereClause == nil &&
		s.HavingClause == nil && s.LimitCount == nil && s.LimitOffset == nil && s.WithClause == nil && s.IntoClause == nil
}

// AsValues returns e with its row constructor made a single value, unless it is compared
// with nothing but row constructors, and so field by field.
func AsValues(e *pg.A_Expr) *pg.A_Expr {
	if e.Lexpr.GetRowExpr() == nil {
		return e
	}
	others := []*pg.Node{e.Rexpr}
	if list := e.Rexpr.GetList(); list != nil {
		others = list.Items
	}
	isFields := func(n *pg.Node) bool {
		return n.GetRowExpr() != nil || e.Kind == pg.A_Expr_Kind_AEXPR_OP && n.GetSubLink().GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK
	}
	if !slices.ContainsFunc(others, func(n *pg.Node) bool { return !isFields(n) }) {
		return e
	}
	value := &pg.Node{Node: &pg.Node_AIndirection{AIndirection: &pg.A_Indirection{Arg: e.Lexpr}}}
	return &pg.A_Expr{Kind: e.Kind, Name: e.Name, Lexpr: value, Rexpr: e.Rexpr, Location: e.Location}
}

// Append writes a syntax tree without its locations.
func Append(shape []byte, m protoreflect.Message) []byte {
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
				shape = append(Append(shape, v.List().Get(i).Message()), ',')
			}
		default:
			shape = Append(shape, v.Message())
		}
		shape = append(shape, ')')
		return true
	})
	return shape
}

// Leftmost returns the earlier of two locations, either of which may be Nowhere.
func Leftmost(a, b int32) int32 {
	if a == Nowhere || b != Nowhere && b < a {
		return b
	}
	return a
}
