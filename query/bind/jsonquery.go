package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/jsontable"
	"pilaster/query/bind/resolve"
	"pilaster/query/function/json"
)

var jsonGoals = map[pg.JsonExprOp]struct {
	goal      json.Goal
	result    types.Type
	behaviors string
}{
	pg.JsonExprOp_JSON_EXISTS_OP: {json.Existence, types.Bool, "ERROR TRUE FALSE UNKNOWN"},
	pg.JsonExprOp_JSON_VALUE_OP:  {json.Scalar, types.Text, "ERROR NULL DEFAULT"},
	pg.JsonExprOp_JSON_QUERY_OP:  {json.Document, json.JSONB, "ERROR NULL EMPTY_ARRAY EMPTY_OBJECT DEFAULT"},
}

// jsonQuery binds JSON_EXISTS, JSON_VALUE or JSON_QUERY.
func (b *binder) jsonQuery(f *pg.JsonFuncExpr) operand {
	kind := jsonGoals[f.Op]
	raises := func(behavior *pg.JsonBehavior) bool {
		return behavior.GetBtype() == pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR
	}
	q := json.Query{
		Goal: kind.goal, RaisesEmpty: raises(f.OnEmpty), RaisesFailure: raises(f.OnError), OmitsQuotes: f.Quotes == pg.JsonQuotes_JS_QUOTES_OMIT,
		WrapsAlways: f.Wrapper == pg.JsonWrapper_JSW_UNCONDITIONAL, WrapsSeveral: f.Wrapper == pg.JsonWrapper_JSW_CONDITIONAL,
	}
	switch {
	case q.OmitsQuotes && (q.WrapsAlways || q.WrapsSeveral):
		b.fail(f.Location, sqlerr.SyntaxError, "SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used")
	case q.Goal == json.Scalar && isFormatted(f.Output.GetReturning().GetFormat()):
		b.fail(f.Location, sqlerr.SyntaxError, "cannot specify FORMAT JSON in RETURNING clause of JSON_VALUE()")
	}
	context, path := b.jsonDocument(f.ContextItem, json.JSONB), b.expr(f.Pathspec)
	if resolve.Conversion(path.typ(), json.Path, resolve.Explicit) == resolve.Impossible {
		b.fail(path.at, sqlerr.DatatypeMismatch, "JSON path expression must be of type jsonpath, not of type %s", resolve.Name(path.typ()))
	}
	t := b.jsonReturning(f.Output, kind.result)
	if !t.HasInput() {
		b.unsupported(f.Location, "returning type %s from JSON", t)
	}
	args := []operand{context, b.convert(path, json.Path), b.jsonBehavior(f, f.OnEmpty, t), b.jsonBehavior(f, f.OnError, t)}
	for _, n := range f.Passing {
		variable := n.GetJsonArgument()
		args = append(args, b.typed(literal(variable.Name, nowhere)), b.jsonValue(variable.Val))
	}
	o := b.call(q.Function(), t, args, f.Location)
	o.expr, o.hold = relabel(o.expr, b.withDefaultCollation(t)), implicitly
	return o
}

func (b *binder) jsonTable(table *pg.JsonTable) source {
	allowed := []pg.JsonBehaviorType{pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR, pg.JsonBehaviorType_JSON_BEHAVIOR_EMPTY, pg.JsonBehaviorType_JSON_BEHAVIOR_EMPTY_ARRAY}
	if table.OnError != nil && !slices.Contains(allowed, table.OnError.Btype) {
		b.raise(table.OnError.Location, sqlerr.New(sqlerr.SyntaxError, "invalid ON ERROR behavior").
			WithDetail("Only EMPTY [ ARRAY ] or ERROR is allowed in the top-level ON ERROR clause."))
	}
	item, err := jsontable.Rewrite(table, func(name *pg.TypeName) bool {
		t := b.typeName(name)
		return t.OID == json.JSON.OID || t.OID == json.JSONB.OID || t.IsArray() || t.IsRow()
	})
	b.check(table.Location, err)
	return b.fromItem(item)
}

// jsonBehavior returns the value that ON EMPTY or ON ERROR gives: a t, or a jsonb that is converted once it is needed.
func (b *binder) jsonBehavior(f *pg.JsonFuncExpr, behavior *pg.JsonBehavior, t types.Type) operand {
	kind, name := jsonGoals[f.Op], strings.TrimPrefix(behavior.GetBtype().String(), "JSON_BEHAVIOR_")
	if behavior != nil && !slices.Contains(strings.Fields(kind.behaviors), name) {
		b.raise(behavior.Location, sqlerr.New(sqlerr.SyntaxError, "invalid ON EMPTY or ON ERROR behavior").
			WithDetail("Only these are allowed here: %s.", strings.NewReplacer(" ", ", ", "_", " ").Replace(kind.behaviors)))
	}
	switch {
	case name == "DEFAULT":
		o := b.expr(behavior.Expr)
		if readsColumns(o.expr) {
			b.fail(o.at, sqlerr.DatatypeMismatch, "DEFAULT expression must not contain column references")
		}
		if o.typ().OID == json.JSONB.OID {
			return o
		}
		return b.cast(o, t, o.at)
	case name == "TRUE", name == "FALSE", behavior == nil && kind.goal == json.Existence:
		return operand{expr: truth(name == "TRUE"), at: nowhere}
	case name == "EMPTY_ARRAY":
		return b.convert(literal("[]", nowhere), json.JSONB)
	case name == "EMPTY_OBJECT":
		return b.convert(literal("{}", nowhere), json.JSONB)
	}
	return operand{expr: null(t), at: nowhere}
}
