package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/syntax"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// fromCall is one function of a FROM item.
type fromCall struct {
	node        *pg.Node
	definitions []*pg.Node // its column definition list

	alone bool // it is all of its FROM item

	value   operand
	rows    plan.Node // of a set-returning function that is written in SQL, on which value is computed
	set     *computation
	outName string // of its only OUT parameter
	defined bool   // the definitions, or its OUT parameters, gave it its fields
}

// functionRelation binds functions in FROM, which see the items before them.
func (b *binder) functionRelation(n *pg.RangeFunction) source {
	l := b.level
	l.clause, l.lateral = inFromFunction, true
	calls := b.fromCalls(n)
	for _, call := range calls {
		call.alone = len(calls) == 1 && !n.Ordinality
		b.bindFromCall(call)
	}
	l.lateral, l.fromCall = false, nil
	r := &relation{}
	r.name, _ = syntax.ColumnName(calls[0].node, b.subqueryNames)

	var before, after []plan.Item
	expand := &plan.Expand{}
	expands := slices.ContainsFunc(calls, func(call *fromCall) bool { return call.set != nil })
	for _, call := range calls {
		switch t := call.value.typ(); {
		case call.rows != nil:
		case call.set != nil:
			expand.Calls = append(expand.Calls, b.setItems(call.set, &before)...)
		case expands:
			once := &plan.Call{Fn: function.Once, Args: []plan.Expr{ref(b.define(&before, "value", call.value.expr))}, T: t}
			call.value.expr = ref(b.define(&expand.Calls, "value", once))
		default:
			call.value.expr = ref(b.define(&before, "value", call.value.expr))
		}
		name, _ := syntax.ColumnName(call.node, b.subqueryNames)
		if len(calls) == 1 {
			name = cmp.Or(n.Alias.GetAliasname(), name)
		}
		r.fields = append(r.fields, b.callColumns(call.value, cmp.Or(call.outName, name), &after)...)
	}
	if len(calls) == 1 && !n.Ordinality {
		r.returns = new(calls[0].value.typ())
	}
	if n.Ordinality && expands {
		expand.Ordinality = new(b.newColumn("ordinality", types.Int8))
		r.fields = append(r.fields, fieldFor(*expand.Ordinality))
	} else if n.Ordinality {
		r.fields = append(r.fields, fieldFor(b.define(&before, "ordinality", integer(types.Int8, 1))))
	}
	node := project(cmp.Or(calls[0].rows, oneRow()), before)
	if expands {
		expand.Input, node = node, expand
	}
	return b.addRelation(project(node, after), r, n.Alias)
}

func (b *binder) bindFromCall(call *fromCall) {
	l := b.level
	l.fromCall = call
	call.value = b.typed(b.expr(call.node))
	if sets := l.pending(setKind); len(sets) > 0 {
		if call.set = sets[len(sets)-1]; len(sets) > 1 || call.set.at != call.node.GetFuncCall().GetLocation() {
			b.fail(sets[0].at, sqlerr.FeatureNotSupported, "set-returning functions must appear at top level of FROM")
		}
	}
	l.computations, l.computed = nil, nil
	switch t := call.value.typ(); {
	case len(call.definitions) == 0:
		if t.OID == types.RecordOID && !call.defined {
			b.fail(call.value.at, sqlerr.SyntaxError, `a column definition list is required for functions returning "record"`)
		}
	case t.OID != types.RecordOID:
		b.fail(call.definitions[0].GetColumnDef().Location, sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
	case !call.defined:
		b.defineColumns(call)
	}
}

// defineColumns gives a record that a function passes on, as unnest does, the type in the definition list.
func (b *binder) defineColumns(call *fromCall) {
	t := b.definedType(call.definitions)
	if known := call.value.typ(); known.Fields() == nil {
		b.raise(call.value.at, types.ErrUnknownFields)
	} else if !types.SameShape(known, t) {
		b.fail(nowhere, sqlerr.DatatypeMismatch, "function return row and query-specified return row do not match")
	}
	if call.set == nil {
		call.value.expr = &plan.Relabel{Arg: call.value.expr, T: t}
		return
	}
	call.set.column.Type, call.set.call.T = t, t
	call.value.expr = ref(call.set.column)
}

func (b *binder) definedType(definitions []*pg.Node) types.Type {
	if len(definitions) > maxTargets {
		b.fail(nowhere, sqlerr.TooManyColumns, "column definition lists can have at most %d entries", maxTargets)
	}
	var fields []types.Field
	for _, n := range definitions {
		d := n.GetColumnDef()
		if slices.ContainsFunc(fields, func(f types.Field) bool { return f.Name == d.Colname }) {
			b.fail(nowhere, sqlerr.DuplicateColumn, `column name "%s" specified more than once`, d.Colname)
		}
		fields = append(fields, types.Field{Name: d.Colname, Type: b.withDefaultCollation(b.typeName(d.TypeName))})
	}
	return types.RecordOf(fields)
}

// callColumns returns a column for each field of a function's result, or for the result itself.
func (b *binder) callColumns(value operand, name string, items *[]plan.Item) (fields []field) {
	add := func(name string, o operand) {
		if _, isColumn := o.expr.(*plan.Ref); !isColumn {
			o.expr = ref(b.define(items, name, o.expr))
		}
		fields = append(fields, field{name: name, operand: operand{expr: o.expr, at: nowhere}})
	}
	if !value.typ().IsRow() {
		add(name, value)
	}
	for i, f := range value.typ().Fields() {
		add(f.Name, fieldAt(value, i))
	}
	return fields
}

// resultType completes the type of a call that returns a record, from the function's OUT
// parameters or from the column definition list in FROM.
func (b *binder) resultType(c *invocation, fn *function.Function) types.Type {
	t, from := c.match.Result, b.level.fromCall
	if from == nil || from.node.GetFuncCall() != c.syntax {
		from = &fromCall{}
	}
	switch {
	case len(fn.Columns) == 1:
		from.outName = fn.Columns[0].Name
	case len(fn.Columns) > 1 && len(from.definitions) > 0:
		b.fail(c.syntax.Location, sqlerr.SyntaxError, "a column definition list is redundant for a function with OUT parameters")
	case len(fn.Columns) > 1:
		from.defined = true
		return types.RecordOf(mapped(fn.Columns, func(f types.Field) types.Field {
			if f.Type.OID == function.AnyElement {
				f.Type = c.args[0].typ().Element()
				f.Type.Mod = -1
			}
			f.Type, _ = b.derived(f.Type, c.args)
			return f
		}))
	case t.OID != types.RecordOID || fn.Name == "unnest":
	case len(from.definitions) > 0:
		from.defined = true
		return b.definedType(from.definitions)
	case from.node == nil && t.Fields() == nil && !slices.ContainsFunc(c.args, func(o operand) bool { return o.typ().Contains(types.Type.IsRow) }):
		b.unsupported(c.syntax.Location, "calling %s without a column definition list", fn.Name)
	}
	return t
}

// fromCalls lists the calls of a FROM item. unnest(a, b) is short for two.
func (b *binder) fromCalls(n *pg.RangeFunction) (calls []*fromCall) {
	for _, entry := range n.Functions {
		node, definitions := entry.GetList().Items[0], entry.GetList().Items[1].GetList().GetItems()
		call := node.GetFuncCall()
		if len(call.GetArgs()) < 2 || !slices.Equal(syntax.Names(call.Funcname), []string{"unnest"}) || len(definitions) > 0 {
			calls = append(calls, &fromCall{node: node, definitions: definitions})
			continue
		}
		for _, arg := range call.Args {
			calls = append(calls, &fromCall{node: pg.MakeFuncCallNode(call.Funcname, []*pg.Node{arg}, call.Location)})
		}
	}
	if len(n.Coldeflist) == 0 {
		return calls
	}
	if len(calls) > 1 || len(calls[0].definitions) > 0 || n.Ordinality {
		b.raise(n.Coldeflist[0].GetColumnDef().Location, sqlerr.New(sqlerr.SyntaxError, "a column definition list must belong to one function, without ORDINALITY").
			WithHint("Put a separate column definition list for each function inside ROWS FROM()."))
	}
	calls[0].definitions = n.Coldeflist
	return calls
}
