package passthrough

import (
	"fmt"
	"strings"

	"pilaster/query/setting"
)

// The session's own statements run under whatever settings the client has chosen. So they are all ASCII, with no backslash
// outside an escape string, and every name in them is qualified.

func quoted(opening string, quote rune, escape, text string) string {
	var b strings.Builder
	b.WriteString(opening)
	b.WriteRune(quote)
	for _, c := range text {
		if c < ' ' || c > '~' || c == quote || c == '\\' {
			fmt.Fprintf(&b, escape, c)
		} else {
			b.WriteRune(c)
		}
	}
	b.WriteRune(quote)
	return b.String()
}

func literal(text string) string    { return quoted("E", '\'', `\U%08X`, text) }
func identifier(name string) string { return quoted("U&", '"', `\+%06X`, name) }

// inHex makes a text's value the same in every client encoding.
func inHex(expression string) string {
	return "pg_catalog.encode(pg_catalog.convert_to(" + expression + ", 'UTF8'), 'hex')"
}

// setStatement prefers SET to set_config, which would take the transaction's snapshot.
func setStatement(c setting.Change) string {
	if c.Mentions() {
		return fmt.Sprintf("SELECT pg_catalog.set_config(%s, COALESCE(pg_catalog.current_setting(%[1]s, true), ''), true)", literal(c.Name))
	}
	items, exact := c.Items()
	if !exact && !c.Reset {
		return fmt.Sprintf("SELECT pg_catalog.set_config(%s, %s, %t)", literal(c.Name), literal(c.Value), c.Local)
	}
	scope, value := "SESSION", "DEFAULT"
	if c.Local {
		scope = "LOCAL"
	}
	if !c.Reset {
		value = joined(items, literal, ", ")
	}
	return "SET " + scope + " " + joined(strings.Split(c.Name, "."), identifier, ".") + " TO " + value
}

func joined[T any](items []T, text func(T) string, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}
