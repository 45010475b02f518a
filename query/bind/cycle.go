package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/syntax"
	"pilaster/query/plan"
)

// tracking adds the columns of SEARCH and CYCLE clauses to both terms of a recursive query.
type tracking struct {
	*binder
	cte   *cte
	union *plan.Union
	names []string // of the union's columns
}

// track returns the fields that it adds to the union.
func (b *binder) track(c *cte, union *plan.Union, fields []field) (added []field) {
	fields = slices.Clone(fields)
	b.rename(fields, c.syntax.Aliascolnames, "WITH query", c.syntax.Ctename, c.syntax.Location)
	t := &tracking{b, c, union, mapped(fields, func(f field) string { return f.name })}
	if search := c.syntax.SearchClause; search != nil {
		t.search(search)
	}
	if cycle := c.syntax.CycleClause; cycle != nil {
		t.cycle(cycle)
	}
	return mapped(union.Columns[len(fields):], fieldFor)
}

// standFor returns syntax that binds to e.
func (b *binder) standFor(e plan.Expr) *pg.Node {
	n := pg.MakeParamRefNode(0, nowhere)
	b.standIns[n] = operand{expr: e, at: nowhere}
	return n
}

// row returns the row of the named columns in one term, after any leading fields.
func (t *tracking) row(term int, columns []*pg.Node, at int32, fields ...*pg.Node) *pg.Node {
	for _, name := range syntax.Names(columns) {
		i := slices.Index(t.names, name)
		if i < 0 {
			t.fail(at, sqlerr.SyntaxError, `column "%s" not in WITH query column list`, name)
		}
		fields = append(fields, t.standFor(ref(t.union.Sources[term][i])))
	}
	return &pg.Node{Node: &pg.Node_RowExpr{RowExpr: &pg.RowExpr{Args: fields, RowFormat: pg.CoercionForm_COERCE_EXPLICIT_CALL, Location: at}}}
}

// add adds a column. step gives its value from the one in the row that the step started from.
func (t *tracking) add(name string, at int32, seed plan.Expr, step func(last plan.Expr) plan.Expr) {
	if slices.Contains(t.names, name) {
		t.fail(at, sqlerr.SyntaxError, `column name "%s" already used in WITH query column list`, name)
	}
	scan, last := t.cte.recursion.scan, t.newColumn(name, seed.Type())
	scan.Columns = append(scan.Columns, last)
	if !slices.ContainsFunc(plan.Outputs(t.union.Inputs[1]), func(c plan.Column) bool { return c.ID == last.ID }) {
		t.unsupported(at, "SEARCH or CYCLE where the recursive term groups its rows, or reads the query through another")
	}
	for term, value := range []plan.Expr{seed, step(ref(last))} {
		var items []plan.Item
		t.union.Sources[term] = append(t.union.Sources[term], t.define(&items, name, value))
		t.union.Inputs[term] = project(t.union.Inputs[term], items)
	}
	t.names, t.union.Columns = append(t.names, name), append(t.union.Columns, t.newColumn(name, seed.Type()))
}

// path returns the seed and the step of an array of the rows that led to one.
func (t *tracking) path(columns []*pg.Node, at int32) (plan.Expr, func(plan.Expr) plan.Expr) {
	only := func(term int) plan.Expr {
		return t.arrayConstructor(&pg.A_ArrayExpr{Elements: []*pg.Node{t.row(term, columns, at)}, Location: at}, nil).expr
	}
	return only(0), func(last plan.Expr) plan.Expr { return t.apply("||", last, only(1)) }
}

func (t *tracking) search(s *pg.CTESearchClause) {
	if !s.SearchBreadthFirst {
		seed, step := t.path(s.SearchColList, s.Location)
		t.add(s.SearchSeqColumn, s.Location, seed, step)
		return
	}
	atDepth := func(term int, depth plan.Expr) plan.Expr {
		return t.expr(t.row(term, s.SearchColList, s.Location, t.standFor(depth))).expr
	}
	t.add(s.SearchSeqColumn, s.Location, atDepth(0, integer(types.Int8, 0)), func(last plan.Expr) plan.Expr {
		return atDepth(1, t.apply("+", fieldAt(operand{expr: last}, 0).expr, integer(types.Int8, 1)))
	})
}

func (t *tracking) cycle(c *pg.CTECycleClause) {
	marks, _ := t.unify(t.exprList([]*pg.Node{c.CycleMarkValue, c.CycleMarkDefault}), "CYCLE")
	seed, step := t.path(c.CycleColList, c.Location)
	t.add(c.CyclePathColumn, c.Location, seed, step)
	scan := t.cte.recursion.scan
	path := t.standFor(ref(scan.Columns[len(scan.Columns)-1]))
	t.add(c.CycleMarkColumn, c.Location, marks[1].expr, func(last plan.Expr) plan.Expr {
		t.union.Inputs[1] = filter(t.union.Inputs[1], []plan.Expr{t.apply("<>", last, marks[0].expr)})
		met := pg.MakeAExprNode(pg.A_Expr_Kind_AEXPR_OP_ANY, []*pg.Node{pg.MakeStrNode("=")}, t.row(1, c.CycleColList, c.Location), path, c.Location)
		return choose(t.expr(met).expr, marks[0].expr, marks[1].expr)
	})
	// The mark needs the path, but comes before it.
	for _, columns := range [][]plan.Column{scan.Columns, t.union.Columns, t.union.Sources[0], t.union.Sources[1]} {
		slices.Reverse(columns[len(columns)-2:])
	}
}
