package explain

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// SQL prints an expression without a Let or a subquery so that it binds, as a rule, to the same.
func SQL(e plan.Expr, name func(plan.Column) string) string {
	return (&printer{format: types.DefaultFormat, name: name}).expr(e)
}

func (p *printer) item(item plan.Item) string { return p.expr(item.Expr) }

func (p *printer) list(exprs []plan.Expr, separator string) string {
	return "(" + strings.Join(tree.Map(exprs, p.expr), separator) + ")"
}

func columnName(column plan.Column) string { return cmp.Or(column.Name, fmt.Sprint("#", column.ID)) }

func (p *printer) expr(e plan.Expr) string {
	switch e := e.(type) {
	case *plan.Ref:
		if p.name != nil {
			return p.name(e.Column)
		}
		return columnName(e.Column)
	case *plan.Const:
		return p.constant(e)
	case *plan.Relabel:
		return p.expr(e.Arg)
	case *plan.Call:
		return p.call(e)
	case *plan.And:
		return p.list(e.Args, " AND ")
	case *plan.Or:
		return p.list(e.Args, " OR ")
	case *plan.IsNull:
		if e.Negated {
			return "(" + p.expr(e.Arg) + " IS NOT NULL)"
		}
		return "(" + p.expr(e.Arg) + " IS NULL)"
	case *plan.NotDistinct:
		return p.list(e.Equal.Args, " IS NOT DISTINCT FROM ")
	case *plan.Case:
		whens := tree.Map(e.Whens, func(when plan.When) string { return "WHEN " + p.expr(when.If) + " THEN " + p.expr(when.Then) })
		return "CASE " + strings.Join(whens, " ") + " ELSE " + p.expr(e.Else) + " END"
	case *plan.Coalesce:
		return "COALESCE" + p.list(e.Args, ", ")
	case *plan.In:
		return "(" + p.expr(e.Arg) + " IN " + p.list(e.List, ", ") + ")"
	case *plan.Let:
		return "(" + p.expr(e.Body) + " WITH " + columnName(e.Column) + " = " + p.expr(e.Value) + ")"
	default:
		return fmt.Sprintf("%T", e)
	}
}

func (p *printer) constant(e *plan.Const) string {
	if e.Value.Null {
		return "NULL"
	}
	if e.T.OID == types.BoolOID {
		return fmt.Sprint(e.Value.Word != 0)
	}
	text := string(types.AppendText(nil, e.T, e.Value, p.format))
	if e.T.Category() == 'N' {
		return text
	}
	if text = "'" + strings.ReplaceAll(text, "'", "''") + "'"; p.name != nil && !e.T.IsText() {
		return text + "::" + e.T.String()
	}
	return text
}

func (p *printer) call(e *plan.Call) string {
	name := e.Fn.Name
	switch {
	case tree.IsCast(e):
		return p.expr(e.Args[0]) + "::" + e.T.String()
	case tree.Negated(e) != nil:
		return "(NOT " + p.expr(e.Args[0]) + ")"
	case len(e.Args) == 2 && !strings.ContainsFunc(name, unicode.IsLetter):
		return p.list(e.Args, " "+name+" ")
	case name == "extract" && p.name != nil:
		return name + p.list(e.Args, " FROM ")
	default:
		return name + p.list(e.Args, ", ")
	}
}

func (p *printer) aggregateCall(call plan.AggregateCall) string {
	args := cmp.Or(strings.Join(tree.Map(call.Args, p.expr), ", "), "*")
	if call.Distinct {
		args = "DISTINCT " + args
	}
	if len(call.OrderBy) > 0 {
		args += " ORDER BY " + strings.Join(tree.Map(call.OrderBy, p.sortKey), ", ")
	}
	text := call.Fn.Name + "(" + args + ")"
	if call.Filter != nil {
		text += " FILTER (WHERE " + p.expr(call.Filter) + ")"
	}
	return text
}

func (p *printer) sortKey(key plan.SortKey) string {
	text := p.expr(key.Expr)
	if key.Descending {
		text += " DESC"
	}
	switch {
	case key.NullsFirst == key.Descending:
		return text
	case key.NullsFirst:
		return text + " NULLS FIRST"
	default:
		return text + " NULLS LAST"
	}
}
