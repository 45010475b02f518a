package setting

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"pilaster/internal/types"
)

const maxZoneSeconds = 168*3600 - 1

// assignTimeZone takes a zone's name, a POSIX rule, or an offset east as hours or an interval.
func assignTimeZone(v *Values, name, value string) (string, error) {
	rule := value
	if seconds, ok := zoneOffset(value); ok {
		if !(math.Abs(seconds) <= maxZoneSeconds) {
			return "", invalid(name, value).WithDetail("UTC timezone offset is out of range.")
		}
		rule = offsetRule(int(seconds))
	}
	zone, ok := types.LoadZone(rule)
	if !ok {
		return "", invalid(name, value)
	}
	v.Format.Zone = zone
	return zone.String(), nil
}

func zoneOffset(value string) (seconds float64, ok bool) {
	text, isInterval := strings.CutPrefix(strings.ToLower(value), "interval")
	if !isInterval {
		hours, err := strconv.ParseFloat(value, 64)
		return hours * 3600, err == nil
	}
	parsed, err := types.ParseText(types.Interval, []byte(strings.Trim(text, "' ")), types.DefaultFormat)
	interval := types.DecodeInterval(parsed.Bytes)
	return float64(interval.Micros / types.MicrosPerSecond), err == nil && interval.Months == 0 && interval.Days == 0
}

// offsetRule returns the POSIX rule of a fixed offset, such as <+05:30>-05:30.
func offsetRule(seconds int) string {
	east, west := "+", "-"
	if seconds < 0 {
		east, west, seconds = west, east, -seconds
	}
	offset := fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	offset = strings.TrimSuffix(strings.TrimSuffix(offset, ":00"), ":00")
	return "<" + east + offset + ">" + west + offset
}
