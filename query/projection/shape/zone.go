package shape

import (
	"math"
	"slices"
	"strings"
	"time"

	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// zoning is how far a shape's expressions depend on the session's time zone.
type zoning uint8

const (
	zoneless zoning = iota
	namesUTC        // which a zone such as UTC+3 takes for an abbreviation of its own
	zoned
)

// Suits reports whether a session in the given zone computes the shape's expressions as its own does.
func (s *Shape) Suits(zone *time.Location) bool {
	own := s.Session.Format.Zone
	return s.zoning == zoneless || zone.String() == own.String() || s.zoning == namesUTC && !redefinesUTC(zone) && !redefinesUTC(own)
}

func redefinesUTC(zone *time.Location) bool {
	name := strings.ToUpper(zone.String())
	return strings.Contains(name, "UTC") && !strings.HasSuffix(name, "UTC")
}

func zoningOf(call *plan.Call) zoning {
	involved, name := append(plan.Types(call.Args), call.T), call.Fn.Name
	switch {
	case !slices.ContainsFunc(involved, hasZone):
		return zoneless
	case tree.Comparison(call) != nil || name == "-" && call.T.OID == types.IntervalOID:
		if involved[0].OID == involved[1].OID {
			return zoneless
		}
	case slices.Contains([]string{"date_bin", "greatest", "least", "isfinite", "to_timestamp"}, name):
		return zoneless
	case name == "timezone" && len(call.Args) == 2:
		return zoningBy(call.Args[0])
	case name == "date_trunc" && len(call.Args) == 3:
		return zoningBy(call.Args[2])
	}
	return zoned
}

func hasZone(t types.Type) bool {
	return t.OID == types.TimestamptzOID || t.OID == types.TimetzOID || t.IsArray() && hasZone(t.Element())
}

// zoningBy takes the name of a zone. An abbreviation is first looked for in the session's.
func zoningBy(name plan.Expr) zoning {
	switch text, _ := TextOf(name); {
	case strings.Contains(text, "/"):
		return zoneless
	case text == "utc":
		return namesUTC
	default:
		return zoned
	}
}

// TextOf returns a text constant in lower case.
func TextOf(e plan.Expr) (string, bool) {
	if constant, ok := e.(*plan.Const); ok && constant.T.IsText() {
		return strings.ToLower(string(constant.Value.Bytes)), true
	}
	return "", false
}

// evenSince returns the timestamptz from which a zone's clocks are only ever moved from one full hour to another.
func evenSince(zone *time.Location) int64 {
	const hour, settledYear = 60 * 60, 2100 // by when only yearly rules are left
	since := int64(math.MinInt64)
	for at := time.Date(1800, 1, 1, 0, 0, 0, 0, zone); ; {
		_, before := at.Zone()
		_, end := at.ZoneBounds()
		if end.IsZero() || at.Year() > settledYear {
			return since
		}
		_, after := end.Zone()
		if before != after && ((end.Unix()+int64(before))%hour != 0 || (after-before)%hour != 0) {
			if since = types.TimestampOf(end.Add(24 * time.Hour)); end.Year() >= settledYear {
				return math.MaxInt64
			}
		}
		at = end.Add(24 * time.Hour) // ZoneBounds stands still on the last day of a leap year
	}
}
