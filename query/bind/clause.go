package bind

import (
	"pilaster/internal/sqlerr"
	"pilaster/query/plan"
)

// clause is the part of a query that is being bound.
type clause uint8

const (
	inSelectList clause = iota
	inOrderBy
	inDistinctOn
	inGroupBy
	inHaving
	inWhere
	inJoinCondition
	inFromSubquery
	inFromFunction
	inFilter
	inValues
	inLimit
	inOffset
	inWindowDefinition
	inRangeOffset
	inRowsOffset
	inGroupsOffset
)

// callKind is a kind of call that an operator of its own computes. As a set, it is those
// that a clause allows.
type callKind uint8

const (
	aggregateKind callKind = 1 << iota
	windowKind
	setKind
)

var clauses = [...]struct {
	name   string
	allows callKind
}{
	inSelectList:       {"SELECT", aggregateKind | windowKind | setKind},
	inOrderBy:          {"ORDER BY", aggregateKind | windowKind | setKind},
	inDistinctOn:       {"DISTINCT ON", aggregateKind | windowKind | setKind},
	inGroupBy:          {"GROUP BY", setKind},
	inHaving:           {"HAVING", aggregateKind},
	inWhere:            {"WHERE", 0},
	inJoinCondition:    {"JOIN conditions", 0},
	inFromSubquery:     {"FROM clause of their own query level", 0},
	inFromFunction:     {"functions in FROM", setKind},
	inFilter:           {"FILTER", 0},
	inValues:           {"VALUES", 0},
	inLimit:            {"LIMIT", 0},
	inOffset:           {"OFFSET", 0},
	inWindowDefinition: {"window definitions", aggregateKind},
	inRangeOffset:      {"window RANGE", 0},
	inRowsOffset:       {"window ROWS", 0},
	inGroupsOffset:     {"window GROUPS", 0},
}

func (c clause) String() string { return clauses[c].name }

func (b *binder) checkAllowed(c *computation, in clause) {
	if clauses[in].allows&c.kind != 0 {
		return
	}
	switch {
	case c.kind == windowKind:
		b.fail(c.at, sqlerr.WindowingError, "window functions are not allowed in %s", in)
	case c.kind == setKind && in == inWindowDefinition:
		b.unsupported(c.at, "set-returning functions in %s", in)
	case c.kind == setKind:
		b.fail(c.at, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", in)
	case c.fn == nil:
		b.fail(c.at, sqlerr.GroupingError, "grouping operations are not allowed in %s", in)
	default:
		b.fail(c.at, sqlerr.GroupingError, "aggregate functions are not allowed in %s", in)
	}
}

// checkAllowedIn checks an entry of the select list that another clause refers to.
func (b *binder) checkAllowedIn(e plan.Expr, in clause) {
	b.eachColumn(e, func(r *plan.Ref) {
		if c := b.computationOf(r); c != nil && b.ownerOf(r) == b.level {
			b.checkAllowed(c, in)
			for _, arg := range c.args {
				b.checkAllowedIn(arg, in)
			}
		}
	})
}
