package setting

import (
	"fmt"
	"regexp"
	"strings"

	"pilaster/internal/sqlerr"
)

const (
	isoDates      = "ISO, MDY"
	maxNameLength = 63
)

var (
	identifier = regexp.MustCompile(`^[a-z_[:^ascii:]][a-z0-9_$[:^ascii:]]*$`)
	listItem   = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(,|$)`)
	nonAlnum   = regexp.MustCompile(`[^[:alnum:]]`)
)

// splitNames reads a comma-separated list of identifiers, quoted or not.
func splitNames(list string) (names []string, ok bool) {
	for more := strings.TrimSpace(list) != ""; more; {
		match := listItem.FindStringSubmatch(list)
		if match == nil {
			return nil, false
		}
		names = append(names, strings.ReplaceAll(match[1], `""`, `"`)+strings.Map(lowerASCII, match[2]))
		list, more = list[len(match[0]):], match[3] == ","
	}
	return names, true
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

func assignSearchPath(v *Values, name, value string) (string, error) {
	schemas, ok := splitNames(value)
	if !ok {
		return "", invalid(name, value).WithDetail("List syntax is invalid.")
	}
	for i, schema := range schemas {
		if schema == "$user" {
			schemas[i] = v.user
		}
	}
	v.SearchPath = schemas
	return value, nil
}

func assignDateStyle(_ *Values, name, value string) (string, error) {
	words, ok := splitNames(value)
	if !ok {
		return "", invalid(name, value).WithDetail("List syntax is invalid.")
	}
	for _, word := range words {
		switch strings.ToLower(word) {
		case "iso", "mdy", "us", "noneuro", "noneuropean", "default":
		case "sql", "postgres", "german", "ymd", "dmy", "euro", "european":
			return "", unsupported(name, value, isoDates)
		default:
			return "", invalid(name, value).WithDetail(`Unrecognized key word: "%s".`, word)
		}
	}
	return isoDates, nil
}

// SQL_ASCII asks for no conversion. psql sends it from a terminal in the C locale.
func assignEncoding(_ *Values, name, value string) (string, error) {
	switch strings.ToLower(nonAlnum.ReplaceAllString(value, "")) {
	case "utf8", "unicode":
		return "UTF8", nil
	case "sqlascii":
		return "SQL_ASCII", nil
	}
	return "", unsupported(name, value, "UTF8")
}

func assignApplicationName(_ *Values, _, value string) (string, error) {
	var clean strings.Builder
	for _, b := range []byte(value[:min(len(value), maxNameLength)]) {
		if b < ' ' || b > '~' {
			fmt.Fprintf(&clean, `\x%02x`, b)
		} else {
			clean.WriteByte(b)
		}
	}
	return clean.String(), nil
}

func assignRole(v *Values, name, value string) (string, error) {
	if value == v.user || name == "role" && value == "none" {
		return value, nil
	}
	return "", sqlerr.New(sqlerr.InvalidParameterValue, `role "%s" does not exist`, value)
}
