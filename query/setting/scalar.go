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

var switches = map[string]string{"true": "on", "yes": "on", "1": "on", "false": "off", "no": "off", "0": "off"}

func enum(choices ...string) assignFunc {
	return func(_ *Values, name, value string) (string, error) {
		choice := strings.ToLower(value)
		if meant, ok := switches[choice]; ok {
			choice = meant
		}
		if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, choice) }); i >= 0 {
			return choices[i], nil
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
		if number = math.RoundToEven(number); !ok || math.Abs(number) > math.MaxInt32 {
			return "", invalid(name, value)
		}
		n := int(number)
		if n < low || n > high {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, `%d is outside the valid range for parameter "%s" (%d .. %d)`, n, name, low, high)
		}
		if effect != nil {
			effect(v, n)
		}
		number, suffix := inLargestUnit(float64(n), units)
		return strconv.Itoa(int(number)) + suffix, nil
	}
}

// fractional is integer for any number, without an effect.
func fractional(units []unit, low, high float64) assignFunc {
	return func(_ *Values, name, value string) (string, error) {
		number, ok := parseQuantity(value, units)
		if !ok {
			return "", invalid(name, value)
		}
		if number < low || number > high {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, `%g is outside the valid range for parameter "%s" (%g .. %g)`, number, name, low, high)
		}
		number, suffix := inLargestUnit(number, units)
		return strconv.FormatFloat(number, 'g', 6, 64) + suffix, nil
	}
}

func inLargestUnit(number float64, units []unit) (count float64, suffix string) {
	for _, u := range units {
		if count = number / u.size; number > 0 && count == math.Trunc(count) {
			return count, u.suffix
		}
	}
	return number, ""
}

// parseQuantity returns a number of base units.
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
	return number, err == nil
}
