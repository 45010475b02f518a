package bind

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/resolve"
	"pilaster/query/bind/syntax"
	"pilaster/query/function"
	"pilaster/query/function/array"
	"pilaster/query/plan"
)

// rowFields binds the fields of a row constructor.
func (b *binder) rowFields(r *pg.RowExpr) []operand {
	fields := b.exprList(r.Args)
	if len(fields) > maxTargets {
		b.fail(r.Location, sqlerr.TooManyColumns, "ROW expressions can have at most %d entries", maxTargets)
	}
	return fields
}

func (b *binder) rowConstructor(r *pg.RowExpr) operand {
	values := b.rowFields(r)
	fields := make([]types.Field, len(values))
	for i := range values {
		if fields[i].Declared = b.domainOf(values[i].expr); values[i].untyped() {
			fields[i].Declared = types.UnknownOID
		}
		values[i] = b.anyType(values[i])
		fields[i].Name, fields[i].Type = "f"+strconv.Itoa(i+1), values[i].typ()
	}
	return rowOf(array.Row, types.RecordOf(fields), values, r.Location)
}

func rowOf(fn *function.Function, t types.Type, values []operand, at int32) operand {
	return operand{expr: &plan.Call{Fn: fn, Args: exprs(values), T: t}, at: at}
}

// castRow casts each field of a row constructor to that of a composite type.
func (b *binder) castRow(values []operand, t types.Type, at int32) operand {
	err := sqlerr.New(sqlerr.CannotCoerce, "cannot cast type record to %s", t)
	if len(values) < len(t.Fields()) {
		b.raise(at, err.WithDetail("Input has too few columns."))
	} else if len(values) > len(t.Fields()) {
		b.raise(at, err.WithDetail("Input has too many columns."))
	}
	for i, f := range t.Fields() {
		values[i] = b.cast(values[i], f.Type, at)
	}
	return rowOf(array.Row, t, values, at)
}

// castOperand binds and casts an expression. Constructors take their parts' types from the cast.
func (b *binder) castOperand(n *pg.Node, t types.Type, at int32) operand {
	switch {
	case n.GetAArrayExpr() != nil && t.IsArray() && !t.IsVector() && t.OID != types.RecordArrayOID:
		return b.arrayConstructor(n.GetAArrayExpr(), &t)
	case n.GetRowExpr() != nil && t.Fields() != nil:
		return b.castRow(b.rowFields(n.GetRowExpr()), t, at)
	}
	o := b.expr(n)
	if fields := inherited(o, t); fields != nil {
		return b.castRow(fields, t, at)
	}
	if call, ok := o.expr.(*plan.Call); ok && call.Fn == array.Row && t.Fields() != nil && o.typ().OID != t.OID {
		return b.castRow(mapped(call.Args, func(e plan.Expr) operand { return operand{expr: e, at: o.at} }), t, at)
	}
	if o.typ().IsRow() && t.OID == types.RecordOID || o.typ().OID == types.RecordArrayOID && t.OID == types.RecordArrayOID {
		return o
	}
	return b.cast(o, t, at)
}

// inherited returns the fields of a child table's row that its parent's type has, or nil if o is no such row.
func inherited(o operand, parent types.Type) (fields []operand) {
	call, ok := o.expr.(*plan.Call)
	if !ok || call.Fn != array.Row || call.T.OID == types.RecordOID || call.T.OID == parent.OID {
		return nil
	}
	for _, f := range parent.Fields() {
		i := slices.IndexFunc(call.T.Fields(), func(own types.Field) bool { return own.Name == f.Name })
		if i < 0 {
			return nil
		}
		fields = append(fields, fieldAt(o, i))
	}
	return fields
}

// rowType returns the composite type that a table defines.
func rowType(table *catalog.Table) types.Type {
	t := types.RecordOf(mapped(table.Columns, func(c catalog.Column) types.Field {
		return types.Field{Name: c.Name, Type: c.Type, Declared: c.Domain}
	}))
	if table.RowType != 0 {
		t.OID, t.Opaque.Category, t.Opaque.Array, t.Opaque.Name = table.RowType, 'C', table.RowArrayType, table.Name
		if table.Schema != "public" {
			t.Opaque.Name = table.QualifiedName()
		}
	}
	return t
}

// relationNamed returns the relation whose whole row c names.
func (b *binder) relationNamed(c *pg.ColumnRef) visibility {
	if syntax.EndsInStar(c) {
		return b.qualifier(c)
	}
	v, _ := b.findRelation("", syntax.Names(c.Fields)[0], c.Location)
	return v
}

// wholeRow binds a reference to a relation's row, which is NULL where an outer join made it up.
func (b *binder) wholeRow(v visibility, at int32) operand {
	b.needAllColumns(v.relation, at)
	values := mapped(v.fields, func(f field) operand { return b.use(v, f, at).operand })
	t := types.RecordOf(mapped(v.fields, func(f field) types.Field { return types.Field{Name: f.name, Type: f.typ()} }))
	switch {
	case v.table != nil:
		t = rowType(v.table)
	case v.viewType != 0:
		t = b.checked(b.typeByOID(v.viewType))
	case v.returns == nil || v.returns.OID == types.RecordOID:
	case v.returns.IsRow():
		t = *v.returns
	default:
		return values[0]
	}
	if v.optional == nil {
		return rowOf(array.Row, t, values, at)
	}
	if v.present == nil {
		var items []plan.Item
		column := b.define(&items, "present", truth(true))
		b.columns[column.ID] = columnInfo{level: v.optional.level, relation: v.relation, name: "*"}
		*v.optional.node, v.present = project(*v.optional.node, items), new(fieldFor(column))
	}
	return rowOf(array.OptionalRow, t, append(values, b.use(v, *v.present, at).operand), at)
}

// optionalSide is the input of an outer join for which the join may put NULLs.
type optionalSide struct {
	node  *plan.Node
	level *level
}

// markOptional notes the innermost outer join that may make up the rows of some relations.
func (b *binder) markOptional(relations []*relation, side *plan.Node) {
	for _, r := range relations {
		if r.optional == nil {
			r.optional = &optionalSide{node: side, level: b.level}
		}
	}
}

// indirection binds subscripts and field selections, but for a last .*
func (b *binder) indirection(e *pg.A_Indirection, steps []*pg.Node) (o operand) {
	if c := e.Arg.GetColumnRef(); c == nil {
		o = b.expr(e.Arg)
	} else if f, isColumn := b.findColumn(c); isColumn {
		o = f.operand
	} else if v := b.relationNamed(c); len(steps) > 0 && len(v.lookup(steps[0].GetString_().GetSval())) > 0 {
		for _, each := range v.fields { // Postgres asks for the right to the whole row
			plan.EachRef(each.expr, b.noteUse)
		}
		f, _ = b.fieldOf(v.relation, steps[0].GetString_().Sval, c.Location)
		o, steps = b.use(v, f, c.Location).operand, steps[1:]
	} else {
		o = b.wholeRow(v, c.Location)
	}
	for len(steps) > 0 {
		var indexes []*pg.A_Indices
		for ; len(steps) > 0 && steps[0].GetAIndices() != nil; steps = steps[1:] {
			indexes = append(indexes, steps[0].GetAIndices())
		}
		switch {
		case len(indexes) > 0:
			o = b.subscripted(o, indexes)
		case steps[0].GetAStar() != nil:
			b.fail(o.at, sqlerr.FeatureNotSupported, `row expansion via "*" is not supported here`)
		default:
			o, steps = b.selectField(o, steps[0].GetString_().Sval), steps[1:]
		}
	}
	return o
}

func (b *binder) selectField(o operand, name string) operand {
	t := o.typ()
	isNamed := func(f types.Field) bool { return f.Name == name }
	switch i := slices.IndexFunc(t.Fields(), isNamed); {
	case i >= 0 && slices.ContainsFunc(t.Fields()[i+1:], isNamed):
		b.fail(o.at, sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
	case i >= 0:
		return fieldAt(o, i)
	case b.isFunctionOf(name, t):
		arg := b.standFor(o.expr)
		return b.expr(pg.MakeFuncCallNode([]*pg.Node{pg.MakeStrNode(name)}, []*pg.Node{arg}, o.at))
	case !t.IsRow():
		b.fail(o.at, sqlerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, resolve.Name(t))
	case t.OID == types.RecordOID:
		b.fail(o.at, sqlerr.UndefinedColumn, `could not identify column "%s" in record data type`, name)
	}
	b.fail(o.at, sqlerr.UndefinedColumn, `column "%s" not found in data type %s`, name, t)
	return operand{}
}

// isFieldCall reports whether a call such as city(address) may select a field.
func isFieldCall(f *pg.FuncCall, name string, args []operand) bool {
	return len(args) == 1 && syntax.Decoration(f) == "" && f.Over == nil &&
		slices.ContainsFunc(args[0].typ().Fields(), func(field types.Field) bool { return field.Name == name })
}

// isFunctionOf reports whether Postgres would take x.name, for an x without such a field, to be name(x).
func (b *binder) isFunctionOf(name string, t types.Type) bool {
	_, err := resolve.FunctionAmong(signaturesOf(b.scope().Routines("", name, nil), true), true, name, []types.Type{t}, nil)
	return err == nil
}

func fieldAt(o operand, i int) operand {
	if call, ok := o.expr.(*plan.Call); ok && array.IsRow(call.Fn) {
		return operand{expr: call.Args[i], at: o.at}
	}
	args := []plan.Expr{o.expr, integer(types.Int4, int64(i))}
	return operand{expr: &plan.Call{Fn: array.Field, Args: args, T: o.typ().Fields()[i].Type}, at: o.at}
}

// expansion returns the columns that n stands for in a list, if it ends in a star.
func (b *binder) expansion(n *pg.Node) ([]field, bool) {
	if c := n.GetColumnRef(); syntax.EndsInStar(c) {
		return b.expandStar(c), true
	}
	steps := n.GetAIndirection().GetIndirection()
	if len(steps) == 0 || steps[len(steps)-1].GetAStar() == nil {
		return nil, false
	}
	o := b.indirection(n.GetAIndirection(), steps[:len(steps)-1])
	if t := o.typ(); !t.IsRow() {
		b.fail(nowhere, sqlerr.WrongObjectType, "type %s is not composite", resolve.Name(t))
	} else if t.Fields() == nil {
		b.fail(nowhere, sqlerr.WrongObjectType, "record type has not been registered")
	}
	fields := make([]field, len(o.typ().Fields()))
	for i, f := range o.typ().Fields() {
		fields[i] = field{name: f.Name, operand: fieldAt(o, i)}
	}
	return fields, true
}

// rowNullTest tests whether all fields of a row value are NULL or, if negated, none is.
func rowNullTest(row plan.Expr, negated bool) plan.Expr {
	call := &plan.Call{Fn: array.AllFieldsNull, Args: []plan.Expr{row}, T: types.Bool}
	if negated {
		call.Fn = array.NoFieldNull
	}
	return &plan.Coalesce{Args: []plan.Expr{call, truth(!negated)}, T: types.Bool}
}
