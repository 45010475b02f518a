package setting

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
)

func invalid(name, value string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, name, value)
}

func unsupported(name, value, supported string) error {
	return sqlerr.Unsupported("%s = '%s'", name, value).WithHint("Use '%s'.", supported)
}

// then adds an effect to a check.
func (assign assignFunc) then(effect func(v *Values, value string)) assignFunc {
	return func(v *Values, name, value string) (string, error) {
		value, err := assign(v, name, value)
		if err == nil {
			effect(v, value)
		}
		return value, err
	}
}

// only refuses every valid value but one.
func (assign assignFunc) only(supported string) assignFunc {
	return func(v *Values, name, value string) (string, error) {
		value, err := assign(v, name, value)
		if err == nil && value != supported {
			err = unsupported(name, value, supported)
		}
		return value, err
	}
}

func anything(_ *Values, _, value string) (string, error) { return value, nil }

var boolean assignFunc = func(_ *Values, name, value string) (string, error) {
	if truth, err := types.ParseText(types.Bool, []byte(value), types.DefaultFormat); err == nil && value == strings.TrimSpace(value) {
		return [...]string{"off", "on"}[truth.Word], nil
	}
	return "", sqlerr.New(sqlerr.InvalidParameterValue, `parameter "%s" requires a Boolean value`, name)
}

func enum(choices ...string) assignFunc {
	return func(_ *Values, name, value string) (string, error) {
		if choice := strings.ToLower(value); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", invalid(name, value).WithHint("Available values: %s.", strings.Join(choices, ", "))
	}
}

// unit is a suffix, and how many of a setting's base unit it stands for.
type unit struct {
	suffix string
	size   float64
}

// Units are listed largest first.
var (
	milliseconds = []unit{{"d", 86_400_000}, {"h", 3_600_000}, {"min", 60_000}, {"s", 1000}, {"ms", 1}, {"us", 0.001}}
	kilobytes    = []unit{{"TB", 1 << 30}, {"GB", 1 << 20}, {"MB", 1 << 10}, {"kB", 1}, {"B", 1.0 / 1024}}
)

var quantity = regexp.MustCompile(`^\s*([+-]?(?:0[xX][[:xdigit:]]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))\s*([a-zA-Z]*)\s*$`)

// integer accepts a number from low to high, in any of the units. effect may be nil.
func integer(units []unit, low, high int, effect func(v *Values, n int)) assignFunc {
	return func(v *Values, name, value string) (string, error) {
		number, ok := parseQuantity(value, units)
		if !ok || math.Abs(number) > math.MaxInt32 {
			return "", invalid(name, value)
		}
		n := int(number)
		if n < low || n > high {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, `%d is outside the valid range for parameter "%s" (%d .. %d)`, n, name, low, high)
		}
		if effect != nil {
			effect(v, n)
		}
		for _, u := range units {
			if n > 0 && n%int(u.size) == 0 {
				return strconv.Itoa(n/int(u.size)) + u.suffix, nil
			}
		}
		return strconv.Itoa(n), nil
	}
}

// parseQuantity returns a whole number of base units.
func parseQuantity(text string, units []unit) (float64, bool) {
	match := quantity.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(match[1], 64)
	if whole, wholeErr := strconv.ParseInt(match[1], 0, 64); wholeErr == nil {
		number, err = float64(whole), nil // octal and hexadecimal too
	}
	if match[2] != "" {
		i := slices.IndexFunc(units, func(u unit) bool { return u.suffix == match[2] })
		if i < 0 {
			return 0, false
		}
		number *= units[i].size
		if i+1 < len(units) { // a fraction rounds to the next smaller unit
			number = math.RoundToEven(number/units[i+1].size) * units[i+1].size
		}
	}
	return math.RoundToEven(number), err == nil
}
