package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/syntax"
	"pilaster/query/function"
	"pilaster/query/function/bitstring"
	"pilaster/query/plan"
)

// operand is a bound expression. A string literal, NULL or parameter has the type unknown
// until its context gives it one.
type operand struct {
	expr plan.Expr
	at   int32 // where it starts
	hold hold
}

func (o operand) typ() types.Type { return o.expr.Type() }

func (o operand) untyped() bool { return o.typ().OID == types.UnknownOID }

func (f field) column() plan.Column { return f.expr.(*plan.Ref).Column }

func exprs(list []operand) []plan.Expr {
	return mapped(list, func(o operand) plan.Expr { return o.expr })
}

func typesOf(list []operand) []types.Type { return mapped(list, operand.typ) }

// start returns the leftmost of a location and those of some operands.
func start(at int32, list ...operand) int32 {
	for _, o := range list {
		at = syntax.Leftmost(at, o.at)
	}
	return at
}

func integer(t types.Type, n int64) plan.Expr { return &plan.Const{Value: types.Value{Word: n}, T: t} }

func truth(value bool) plan.Expr { return &plan.Const{Value: types.BoolValue(value), T: types.Bool} }

func null(t types.Type) plan.Expr { return &plan.Const{Value: types.Null, T: t} }

func textConstant(text string, t types.Type) plan.Expr {
	return &plan.Const{Value: types.Value{Bytes: []byte(text)}, T: t}
}

func literal(text string, at int32) operand {
	return operand{expr: textConstant(text, types.Unknown), at: at}
}

func not(e plan.Expr) plan.Expr {
	return &plan.Call{Fn: function.Not, Args: []plan.Expr{e}, T: types.Bool}
}

func and(args ...plan.Expr) plan.Expr {
	if len(args) == 1 {
		return args[0]
	}
	return &plan.And{Args: args}
}

func or(args ...plan.Expr) plan.Expr {
	if len(args) == 1 {
		return args[0]
	}
	return &plan.Or{Args: args}
}

func choose(condition, then, otherwise plan.Expr) plan.Expr {
	return &plan.Case{Whens: []plan.When{{If: condition, Then: then}}, Else: otherwise, T: then.Type()}
}

// sharing lets body use each operand many times, while it is computed once.
func (b *binder) sharing(list []operand, body func([]operand) plan.Expr) plan.Expr {
	var items []plan.Item
	list = slices.Clone(list)
	for i, o := range list {
		switch o.expr.(type) {
		case *plan.Ref, *plan.Const, *plan.Param:
		default:
			column := b.define(&items, "value", o.expr)
			b.ids.LetValues[column.ID], list[i].expr = o.expr, ref(column)
		}
	}
	e := body(list)
	for _, item := range slices.Backward(items) {
		e = &plan.Let{Column: item.Column, Value: item.Expr, Body: e}
	}
	return e
}

func (b *binder) constant(c *pg.A_Const) operand {
	o := operand{at: c.Location}
	switch v := c.Val.(type) {
	case *pg.A_Const_Ival:
		o.expr = integer(types.Int4, int64(v.Ival.Ival))
	case *pg.A_Const_Fval:
		o.expr = b.number(v.Fval.Fval, c.Location)
	case *pg.A_Const_Boolval:
		o.expr = truth(v.Boolval.Boolval)
	case *pg.A_Const_Sval:
		return literal(v.Sval.Sval, c.Location)
	case *pg.A_Const_Bsval:
		return b.convert(literal(v.Bsval.Bsval, c.Location), bitstring.Bit)
	default:
		o.expr = null(types.Unknown)
	}
	return o
}

// number gives a numeric literal the first type that holds it.
func (b *binder) number(text string, at int32) plan.Expr {
	var err error
	for _, t := range []types.Type{types.Int4, types.Int8, types.Numeric} {
		var value types.Value
		if value, err = types.ParseText(t, []byte(text), b.env.Format); err == nil {
			return &plan.Const{Value: value, T: t}
		}
	}
	b.raise(at, err)
	return nil
}

func (b *binder) declareParams() {
	for _, oid := range b.env.ParamTypes {
		t := types.Unknown
		if oid != 0 {
			t = b.typeByOID(oid)
		}
		b.params = append(b.params, b.withDefaultCollation(t))
	}
}

func (b *binder) param(p *pg.ParamRef) operand {
	number := int(p.Number)
	if b.expanding != nil {
		return b.numberedParam(number)
	}
	if number < 1 || number > maxParameters || b.env.NoParams {
		b.fail(p.Location, sqlerr.UndefinedParameter, "there is no parameter $%d", number)
	}
	for len(b.params) < number {
		b.params = append(b.params, types.Unknown)
	}
	o := operand{expr: &plan.Param{Index: number - 1, T: b.params[number-1]}, at: p.Location}
	if o.untyped() {
		b.untypedParams = append(b.untypedParams, o)
	}
	return o
}

// inferParam gives an untyped parameter the type that its context asks for.
func (b *binder) inferParam(p *plan.Param, t types.Type, at int32) {
	if known := b.params[p.Index]; known.OID != types.UnknownOID && known.OID != t.OID {
		b.raise(at, sqlerr.New(sqlerr.AmbiguousParameter, "inconsistent types deduced for parameter $%d", p.Index+1).
			WithDetail("%s versus %s", known, t))
	}
	b.params[p.Index], p.T = t, t
}

func (b *binder) checkParams() {
	const message = "could not determine data type of parameter $%d"
	for _, o := range b.untypedParams {
		if i := o.expr.(*plan.Param).Index; o.untyped() && b.params[i].OID != types.UnknownOID {
			b.fail(o.at, sqlerr.AmbiguousParameter, message, i+1)
		}
	}
	for i, t := range b.params {
		if t.OID == types.UnknownOID {
			b.fail(nowhere, sqlerr.IndeterminateDatatype, message, i+1)
		}
		if !t.HasInput() {
			b.unsupported(nowhere, "parameters of type %s", t)
		}
	}
}
