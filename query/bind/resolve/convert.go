package resolve

import "pilaster/internal/types"

// Context is where a conversion is asked for. Each allows all that those before it do.
type Context uint8

// The contexts of a conversion.
const (
	Implicit Context = iota
	Assignment
	Explicit
)

// Method is how Postgres converts between two types.
type Method uint8

// The methods of conversion.
const (
	Impossible Method = iota
	Relabeling
	ByFunction
	ThroughText
)

const stringCategory = 'S'

// Conversion returns how a value of one type becomes another in the given context.
func Conversion(from, to types.Type, context Context) Method {
	if from.OID == to.OID {
		return Relabeling
	}
	if cast, listed := builtins().casts[[2]types.OID{from.OID, to.OID}]; listed {
		switch {
		case cast.context == 'e' && context < Explicit, cast.context == 'a' && context < Assignment:
			return Impossible
		case cast.method == 'b':
			return Relabeling
		case cast.method == 'i':
			return ThroughText
		default:
			return ByFunction
		}
	}
	fromElement, fromArray := elementOf(from)
	toElement, toArray := elementOf(to)
	switch {
	case fromArray && toArray && !to.IsVector() && Conversion(fromElement, toElement, context) != Impossible:
		return ByFunction
	case from.IsCaseless() && (to.OID == types.TextOID || to.OID == types.VarcharOID),
		from.IsRow() && to.OID == types.RecordOID, fromArray && fromElement.IsRow() && to.OID == types.RecordArrayOID:
		return Relabeling
	case from.OID == types.UnknownOID,
		context >= Assignment && infoOf(to).Category == stringCategory,
		context == Explicit && infoOf(from).Category == stringCategory:
		return ThroughText
	default:
		return Impossible
	}
}

func converts(from, to types.Type) bool { return Conversion(from, to, Implicit) != Impossible }

// Common chooses the type for the branches of a UNION, CASE or the like. If two are of
// different categories, it returns the choice so far and the index of the misfit, else -1.
// Some of the types may still have no implicit conversion to the result.
func Common(list []types.Type) (common types.Type, misfit int) {
	common = types.Unknown
	for i, t := range list {
		if t.OID == common.OID && !types.SameShape(t, common) {
			common, _ = types.ByOID(t.OID)
		}
		if t.OID == types.UnknownOID || t.OID == common.OID {
			continue
		}
		switch chosen := infoOf(common); {
		case common.OID == types.UnknownOID:
			common = t
		case infoOf(t).Category != chosen.Category:
			return common, i
		case !chosen.Preferred && converts(common, t) && !converts(t, common):
			common = t
		}
	}
	if common.OID == types.UnknownOID {
		return types.Text, -1
	}
	common.Mod, common.Collation = -1, ""
	return common, -1
}

// Unify returns the common type if every type in the list converts to it implicitly.
func Unify(list []types.Type) (types.Type, bool) {
	common, misfit := Common(list)
	for _, t := range list {
		if !converts(t, common) {
			return common, false
		}
	}
	return common, misfit < 0
}
