package resolve

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function/bitstring"
)

// Limits and encodings of type modifiers.
const (
	modHeader           = 4
	maxCharacters       = 10 << 20
	maxNumericPrecision = 1000
	allIntervalFields   = 0x7fff
	allIntervalDigits   = 0xffff
)

// MaxSecondDigits is the greatest precision of a time.
const MaxSecondDigits = 6

// Modifier returns the atttypmod that a list such as the (10, 2) of numeric(10, 2) gives t. The list is not empty.
func Modifier(t types.Type, list []*pg.Node) (int32, error) {
	values := make([]int32, len(list))
	for i, n := range list {
		var text string
		switch c, fields := n.GetAConst(), n.GetColumnRef().GetFields(); {
		case c.GetIval() != nil:
			values[i] = c.GetIval().Ival
			continue
		case c.GetFval() != nil || c.GetSval() != nil:
			text = c.GetFval().GetFval() + c.GetSval().GetSval()
		case len(fields) == 1:
			text = fields[0].GetString_().GetSval()
		default:
			return 0, sqlerr.New(sqlerr.SyntaxError, "type modifiers must be simple constants or identifiers")
		}
		value, err := types.ParseWord(types.Int4, []byte(text), types.DefaultFormat)
		if err != nil {
			return 0, err
		}
		values[i] = int32(value)
	}
	return encodeModifier(t, values)
}

func encodeModifier(t types.Type, values []int32) (_ int32, err error) {
	demand := func(ok bool, format string, args ...any) {
		if !ok && err == nil {
			err = sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
		}
	}
	first, rest := values[0], values[1:]
	switch t.OID {
	case types.VarcharOID, types.BpcharOID:
		name := strings.TrimPrefix(t.TypeName(), "bp")
		demand(len(rest) == 0, "invalid type modifier")
		demand(first >= 1, "length for type %s must be at least 1", name)
		demand(first <= maxCharacters, "length for type %s cannot exceed %d", name, maxCharacters)
		return first + modHeader, err
	case types.NumericOID:
		scale := append(rest, 0)[0]
		demand(len(rest) <= 1, "invalid NUMERIC type modifier")
		demand(first >= 1 && first <= maxNumericPrecision, "NUMERIC precision %d must be between 1 and %d", first, maxNumericPrecision)
		demand(scale >= -maxNumericPrecision && scale <= maxNumericPrecision,
			"NUMERIC scale %d must be between %d and %d", scale, -maxNumericPrecision, maxNumericPrecision)
		return (first<<16 | scale&0x7ff) + modHeader, err
	case types.TimeOID, types.TimetzOID, types.TimestampOID, types.TimestamptzOID:
		demand(len(rest) == 0, "invalid type modifier")
		demand(first >= 0, "%s(%d) precision must not be negative", strings.ToUpper(t.TypeName()), first)
		return min(first, MaxSecondDigits), err
	case types.IntervalOID:
		digits := int32(allIntervalDigits)
		if len(rest) > 0 {
			demand(rest[0] >= 0, "INTERVAL(%d) precision must not be negative", rest[0])
			digits = min(rest[0], MaxSecondDigits)
		}
		mod := first<<16 | digits
		named := types.Type{OID: t.OID, Mod: first<<16 | allIntervalDigits}.String() != t.String()
		demand(len(rest) <= 1 && first == first&allIntervalFields && (named || first == allIntervalFields), "invalid INTERVAL type modifier")
		if first == allIntervalFields && len(rest) == 0 {
			return -1, err
		}
		return mod, err
	}
	if bitstring.Is(t) {
		demand(len(rest) == 0, "invalid type modifier")
		demand(first >= 1 && first <= 8*maxCharacters, "length for type %s must be from 1 to %d", t.TypeName(), 8*maxCharacters)
		return first, err
	}
	if IsForeign(t) || t.IsArray() {
		return 0, sqlerr.Unsupported("modifiers on type %s", t)
	}
	return 0, sqlerr.New(sqlerr.SyntaxError, `type modifier is not allowed for type "%s"`, t.TypeName())
}
