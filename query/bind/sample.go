package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// tableSample keeps each row by chance, which serves SYSTEM as well as BERNOULLI.
func (b *binder) tableSample(n *pg.RangeTableSample) source {
	from := b.fromItem(n.Relation)
	table, method := from.top.table, strings.TrimPrefix(strings.Join(names(n.Method), "."), "pg_catalog.")
	switch {
	case table == nil:
		b.fail(location(n.Relation), sqlerr.FeatureNotSupported, "TABLESAMPLE clause can only be applied to tables and materialized views")
	case method != "system" && method != "bernoulli":
		b.fail(n.Location, sqlerr.UndefinedObject, "tablesample method %s does not exist", method)
	case len(n.Args) != 1:
		b.fail(n.Location, sqlerr.InvalidTablesampleArgument, "tablesample method %s requires 1 argument, not %d", method, len(n.Args))
	}
	argument := func(n *pg.Node, t types.Type, construct string) plan.Expr {
		return b.rowIndependent(n, inFromFunction, func(o operand) operand { return b.require(o, t, construct) }).expr
	}
	test := &plan.Call{Fn: function.Sample, Args: []plan.Expr{argument(n.Args[0], types.Float4, "TABLESAMPLE")}, T: types.Bool}
	if n.Repeatable == nil {
		b.volatileCalls++
	} else {
		test.Fn, test.Args = function.RepeatableSample, append(test.Args, argument(n.Repeatable, types.Float8, "REPEATABLE"))
		for ordinal, f := range from.top.fields {
			if len(table.Key) == 0 || slices.Contains(table.Key, ordinal) {
				test.Args = append(test.Args, f.expr)
			}
		}
	}
	from.node = filter(from.node, []plan.Expr{test})
	return from
}
