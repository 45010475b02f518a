package estimate

import (
	"cmp"
	"strings"

	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// spannedDays is a guess at the time that a table covers.
const spannedDays = 3 * 365

// The counts of values by unit, for times that are cut to it and for the unit's own field.
var (
	bucketCounts = map[string]float64{
		"year": 4, "quarter": spannedDays / 90, "month": spannedDays / 30, "week": spannedDays / 7,
		"day": spannedDays, "hour": spannedDays * 24, "minute": spannedDays * 24 * 60,
	}
	fieldCounts = map[string]float64{
		"year": 4, "isoyear": 4, "quarter": 4, "month": 12, "week": 53, "day": 31, "doy": 366, "dow": 7, "isodow": 7, "hour": 24, "minute": 60,
	}
)

// coarseValues returns how many values e takes, if it makes a time coarser, and otherwise 0.
func coarseValues(e plan.Expr) float64 {
	call, ok := e.(*plan.Call)
	if !ok || len(call.Args) == 0 {
		return 0
	}
	unit, named := call.Args[0].(*plan.Const)
	switch name := call.Fn.Name; {
	case named && name == "date_trunc":
		return bucketCounts[strings.ToLower(string(unit.Value.Bytes))]
	case named && (name == "extract" || name == "date_part"):
		return fieldCounts[strings.ToLower(string(unit.Value.Bytes))]
	case !tree.IsCast(call):
		return 0
	case call.T.OID == types.DateOID:
		return cmp.Or(coarseValues(call.Args[0]), spannedDays)
	default:
		return coarseValues(call.Args[0])
	}
}
