package setting

import (
	"math"
	"strings"
	"time"

	"pilaster/internal/types"
	"pilaster/safets/history"
)

// assignMoment fixes a time such as 'yesterday' or '10 minutes ago' as it is when it is set.
func assignMoment(v *Values, name, value string) (string, error) {
	text := strings.TrimSpace(value)
	if v.AsOf = (time.Time{}); text == "" {
		return "", nil
	}
	now, format := time.Now(), v.Format
	format.Now = types.TimestampOf(now)
	parsed, err := types.ParseText(types.Timestamptz, []byte(text), &format)
	switch span, spanErr := types.ParseText(types.Interval, []byte(text), &format); {
	case spanErr == nil && (text[0] == '-' || strings.HasSuffix(strings.ToLower(text), "ago")):
		const century = 36525
		interval := types.DecodeInterval(span.Bytes)
		if days := math.Abs(float64(interval.Months))*31 + math.Abs(float64(interval.Days)) + math.Abs(float64(interval.Micros))/864e8; days > century {
			return "", invalid(name, value).WithDetail("The interval is out of range.")
		}
		v.AsOf = now.AddDate(0, int(interval.Months), int(interval.Days)).Add(time.Duration(interval.Micros) * time.Microsecond)
	case err != nil:
		return "", invalid(name, value).WithDetail("%v.", err).WithHint("Write a timestamp such as '2030-01-31 12:00+00', or an interval such as '10 minutes ago'.")
	default:
		v.AsOf = time.Unix(types.EpochUnixSeconds+parsed.Word/1e6, parsed.Word%1e6*1e3)
	}
	if v.AsOf = v.AsOf.Round(0).Truncate(time.Microsecond).UTC(); v.AsOf.Year() < 1900 || v.AsOf.Year() > 9999 {
		return "", invalid(name, value).WithDetail("The time is out of range.")
	}
	return history.Format(v.AsOf), nil
}
