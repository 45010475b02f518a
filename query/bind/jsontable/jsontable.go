// Package jsontable writes JSON_TABLE as the lateral subquery that it amounts to.
package jsontable

import (
	"cmp"
	"encoding/json"
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
)

// rewriter names what it makes with spaces, which keeps those names apart from the query's.
type rewriter struct {
	table      *pg.JsonTable
	isDocument func(*pg.TypeName) bool
	made       int
	taken      map[string]bool
	err        error
}

// output is a column of the table, under the name that it has within the subquery.
type output struct{ name, inner string }

// Rewrite returns the FROM item. isDocument tells the types that take any JSON, not only a scalar.
func Rewrite(table *pg.JsonTable, isDocument func(*pg.TypeName) bool) (*pg.Node, error) {
	r := &rewriter{table: table, isDocument: isDocument, taken: map[string]bool{}}
	rows, outputs := r.rows(table.ContextItem, table.Pathspec, table.Columns)
	for i, o := range outputs {
		rows.TargetList[i].GetResTarget().Name = o.name
	}
	return subquery(rows, cmp.Or(table.Alias, &pg.Alias{Aliasname: "json_table"})), r.err
}

func subquery(s *pg.SelectStmt, alias *pg.Alias) *pg.Node {
	query := &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: s}}
	return &pg.Node{Node: &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{Lateral: true, Subquery: query, Alias: alias}}}
}

func (r *rewriter) newName() string {
	r.made++
	return fmt.Sprint("json table ", r.made)
}

func (r *rewriter) claim(name string) {
	if r.taken[name] && name != "" {
		r.err = sqlerr.New(sqlerr.DuplicateAlias, "duplicate JSON_TABLE column or path name: %s", name)
	}
	r.taken[name] = true
}

func reference(name string) *pg.Node {
	return pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(name)}, -1)
}

func join(kind pg.JoinType, left, right *pg.Node, on bool) *pg.Node {
	condition := &pg.A_Const{Val: &pg.A_Const_Boolval{Boolval: &pg.Boolean{Boolval: on}}, Location: -1}
	return pg.MakeJoinExprNode(kind, left, right, &pg.Node{Node: &pg.Node_AConst{AConst: condition}})
}

func cast(e *pg.Node, t *pg.TypeName) *pg.Node {
	return &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: e, TypeName: t, Location: -1}}}
}

var integer = &pg.TypeName{Names: []*pg.Node{pg.MakeStrNode("pg_catalog"), pg.MakeStrNode("int4")}, Typemod: -1, Location: -1}

func (r *rewriter) query(f *pg.JsonFuncExpr) *pg.Node {
	f.Passing, f.Location = r.table.Passing, r.table.Location
	return &pg.Node{Node: &pg.Node_JsonFuncExpr{JsonFuncExpr: f}}
}

// rows returns a row for each match of a path, joined with those of the nested paths.
func (r *rewriter) rows(context *pg.JsonValueExpr, path *pg.JsonTablePathSpec, columns []*pg.Node) (*pg.SelectStmt, []output) {
	r.claim(path.Name)
	matches := &pg.JsonFuncExpr{Op: pg.JsonExprOp_JSON_QUERY_OP, ContextItem: context, Pathspec: path.String_, Wrapper: pg.JsonWrapper_JSW_UNCONDITIONAL}
	if r.table.OnError.GetBtype() == pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR {
		matches.OnError = r.table.OnError
	}
	itemName, number := r.newName(), r.newName()
	item := &pg.JsonValueExpr{RawExpr: reference(itemName)}
	elements := pg.MakeFuncCallNode([]*pg.Node{pg.MakeStrNode("pg_catalog"), pg.MakeStrNode("jsonb_array_elements")}, []*pg.Node{r.query(matches)}, -1)
	from := &pg.Node{Node: &pg.Node_RangeFunction{RangeFunction: &pg.RangeFunction{
		Ordinality: true, Functions: []*pg.Node{pg.MakeListNode([]*pg.Node{elements, {}})},
		Alias: &pg.Alias{Aliasname: r.newName(), Colnames: []*pg.Node{pg.MakeStrNode(itemName), pg.MakeStrNode(number)}},
	}}}

	s := &pg.SelectStmt{Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT}
	var outputs, nestedOutputs []output
	add := func(o output, value *pg.Node) {
		outputs, s.TargetList = append(outputs, o), append(s.TargetList, pg.MakeResTargetNodeWithNameAndVal(o.inner, value, -1))
	}
	var nested *pg.Node
	for _, n := range columns {
		c := n.GetJsonTableColumn()
		if r.claim(c.Name); c.Coltype != pg.JsonTableColumnType_JTC_NESTED {
			add(output{c.Name, r.newName()}, r.value(c, item, number))
			continue
		}
		rows, own := r.rows(item, c.Pathspec, c.Columns)
		sibling := subquery(rows, &pg.Alias{Aliasname: r.newName()})
		if nestedOutputs = append(nestedOutputs, own...); nested != nil {
			sibling = join(pg.JoinType_JOIN_FULL, nested, sibling, false)
		}
		nested = sibling
	}
	for _, o := range nestedOutputs {
		add(o, reference(o.inner))
	}
	if nested != nil {
		from = join(pg.JoinType_JOIN_LEFT, from, nested, true)
	}
	s.FromClause = []*pg.Node{from}
	return s, outputs
}

func (r *rewriter) value(c *pg.JsonTableColumn, item *pg.JsonValueExpr, number string) *pg.Node {
	if c.Coltype == pg.JsonTableColumnType_JTC_FOR_ORDINALITY {
		return cast(reference(number), integer)
	}
	key, _ := json.Marshal(c.Name) // a string always has a form
	f := &pg.JsonFuncExpr{
		Op: pg.JsonExprOp_JSON_VALUE_OP, ContextItem: item, OnEmpty: c.OnEmpty, OnError: c.OnError, Wrapper: c.Wrapper, Quotes: c.Quotes,
		Pathspec: cmp.Or(c.Pathspec.GetString_(), pg.MakeAConstStrNode("$."+string(key), c.Location)),
		Output:   &pg.JsonOutput{TypeName: c.TypeName, Returning: &pg.JsonReturning{Format: c.Format}},
	}
	switch {
	case c.Coltype == pg.JsonTableColumnType_JTC_EXISTS:
		f.Op, f.Output = pg.JsonExprOp_JSON_EXISTS_OP, nil
		return cast(r.query(f), c.TypeName)
	case c.Coltype == pg.JsonTableColumnType_JTC_FORMATTED || r.isDocument(c.TypeName) ||
		c.Quotes > pg.JsonQuotes_JS_QUOTES_UNSPEC || c.Wrapper != pg.JsonWrapper_JSW_UNSPEC:
		f.Op = pg.JsonExprOp_JSON_QUERY_OP
	}
	return r.query(f)
}
