package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/plan"
)

func (b *binder) setOperation(s *pg.SelectStmt) result {
	construct := strings.TrimPrefix(s.Op.String(), "SETOP_")
	isUnion := s.Op == pg.SetOperation_SETOP_UNION
	sides := [2]result{b.query(s.Larg, true)}
	self := b.startRecursion(s, sides[0])
	if sides[1] = b.query(s.Rarg, true); self.isRecursive() {
		sides[0].union, sides[1].union = nil, nil // each stays one term
	}
	if c := b.binding; c.isRecursive() && !isUnion {
		for i, side := range sides {
			if (s.All || i == 1 && s.Op == pg.SetOperation_SETOP_EXCEPT) && plan.ReadsWork(side.node, c.recursion.work) {
				b.misplacedReference(c.syntax.Ctename, c.recursion.at, "within "+construct)
			}
		}
	}
	if len(sides[0].fields) != len(sides[1].fields) {
		at := nowhere
		if len(sides[1].fields) > 0 {
			at = sides[1].fields[0].at
		}
		b.fail(at, sqlerr.SyntaxError, "each %s query must have the same number of columns", construct)
	}

	union := &plan.Union{}
	var fields []field
	var converted [2][]plan.Expr
	for i, left := range sides[0].fields {
		pair, common := b.unify([]operand{left.operand, sides[1].fields[i].operand}, construct)
		if !isUnion || !s.All {
			if common.hold == conflicting {
				b.raise(pair[1].at, sqlerr.New(sqlerr.CollationMismatch, `collation mismatch between implicit collations "%s" and "%s"`,
					collationName(pair[0].typ().Collation), collationName(pair[1].typ().Collation)).
					WithHint("You can choose the collation by applying the COLLATE clause to one or both expressions."))
			}
			b.groupable(common)
		}
		converted[0], converted[1] = append(converted[0], pair[0].expr), append(converted[1], pair[1].expr)
		column := b.newColumn(left.name, common.typ())
		b.columns[column.ID].domain = b.commonDomain(exprs(pair)...)
		common.expr, common.hold = ref(column), common.hold.outside()
		union.Columns, fields = append(union.Columns, column), append(fields, field{name: left.name, operand: common})
	}
	for i, side := range sides {
		unconverted := slices.EqualFunc(side.fields, converted[i], func(f field, e plan.Expr) bool { return f.expr == e })
		if isUnion && side.union != nil && unconverted && (!s.All || side.node == plan.Node(side.union)) {
			union.Inputs, union.Sources = append(union.Inputs, side.union.Inputs...), append(union.Sources, side.union.Sources...)
			continue
		}
		if !isUnion {
			converted[i] = append(converted[i], truth(i == 0))
		}
		b.addBranch(union, side.node, converted[i])
	}
	switch {
	case self.isRecursive():
		return b.finishRecursion(self, union, fields, s)
	case !isUnion:
		return result{node: b.compareCounts(union, fields, s), fields: fields}
	case s.All:
		return result{node: union, fields: fields, union: union}
	default:
		return result{node: b.distinct(union, fields), fields: fields, union: union}
	}
}

func (b *binder) addBranch(union *plan.Union, node plan.Node, values []plan.Expr) {
	var items []plan.Item
	union.Sources = append(union.Sources, mapped(values, func(e plan.Expr) plan.Column {
		if r, ok := e.(*plan.Ref); ok {
			return r.Column
		}
		return b.define(&items, "value", e)
	}))
	union.Inputs = append(union.Inputs, project(node, items))
}

// compareCounts computes INTERSECT or EXCEPT from how often each row is on either side.
// The branches of union have one more column, which is true on the left.
func (b *binder) compareCounts(union *plan.Union, fields []field, s *pg.SelectStmt) plan.Node {
	onLeft := b.newColumn("left", types.Bool)
	union.Columns = append(union.Columns, onLeft)
	groups := b.distinct(union, fields)
	count := func(name string, where plan.Expr) plan.Expr {
		call := plan.AggregateCall{Column: b.newColumn(name, types.Int8), Fn: b.builtin("count"), Filter: where}
		groups.Calls = append(groups.Calls, call)
		return ref(call.Column)
	}
	left, right := count("left_rows", ref(onLeft)), count("right_rows", not(ref(onLeft)))
	zero := integer(types.Int8, 0)
	intersect := s.Op == pg.SetOperation_SETOP_INTERSECT
	var copies plan.Expr
	switch {
	case intersect && !s.All:
		return filter(groups, []plan.Expr{b.apply(">", left, zero), b.apply(">", right, zero)})
	case !s.All:
		return filter(groups, []plan.Expr{b.apply("=", right, zero)})
	case intersect:
		copies = choose(b.apply("<", left, right), left, right)
	default:
		copies = b.apply("-", left, right)
	}
	expand := &plan.Expand{Input: groups}
	series := &plan.Call{Fn: b.builtin("generate_series", types.Int8, types.Int8), Args: []plan.Expr{integer(types.Int8, 1), copies}, T: types.Int8}
	b.define(&expand.Calls, "copy", series)
	return expand
}
