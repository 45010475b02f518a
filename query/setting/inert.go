package setting

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
)

// postgresSettings has a line for each setting of Postgres: its name, context, type, unit,
// least and greatest values, choices and default. TestTableMatchesPostgres writes it.
//
//go:embed postgres.tsv
var postgresSettings string

// defineInert defines every setting of Postgres with Postgres's default and no effect. Most
// tune parts that Pilaster does not have, and tools send and read them regardless. The others
// are then defined anew.
func defineInert() {
	for line := range strings.Lines(postgresSettings) {
		f := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		name, context, kind, base, choices, initial := f[0], f[1], f[2], f[3], strings.Split(f[6], ","), f[7]
		low, _ := strconv.ParseFloat(f[4], 64)
		high, _ := strconv.ParseFloat(f[5], 64)
		assign := assignFunc(anything)
		switch kind {
		case "bool":
			assign = boolean
		case "enum":
			assign = enum(choices...)
		case "integer":
			assign = integer(unitsOf(base), int(low), int(high), nil)
		case "real":
			assign = fractional(unitsOf(base), low, high)
		}
		if shown, err := assign(nil, name, initial); err == nil {
			initial = shown
		}
		if context != "user" && context != "superuser" {
			assign = nil
		}
		define(name, initial, assign).privileged = context == "superuser"
	}
}

// unitsOf returns the units of a setting that counts in the given one.
func unitsOf(base string) []unit {
	multiple, suffix := 1.0, base
	if base == "8kB" {
		multiple, suffix = 8, "kB"
	}
	for _, units := range [][]unit{milliseconds, kilobytes} {
		if i := slices.IndexFunc(units, func(u unit) bool { return u.suffix == suffix }); i >= 0 {
			scaled := slices.Clone(units)
			for j := range scaled {
				scaled[j].size /= multiple * units[i].size
			}
			return scaled
		}
	}
	return nil
}
