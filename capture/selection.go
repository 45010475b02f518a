package capture

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"pilaster/internal/catalog"
)

// Selection chooses tables by patterns such as orders, sales.orders or sales.*, which are
// matched against the names as they are stored. A pattern that begins with ! leaves tables out,
// whatever else chooses them. If no pattern chooses, all tables are chosen.
type Selection []string

// Validate reports a pattern that is malformed.
func (s Selection) Validate() error {
	for _, pattern := range s {
		body := strings.TrimPrefix(pattern, "!")
		if _, err := path.Match(body, ""); err != nil || body == "" {
			return fmt.Errorf("%q is not a table pattern: write table, schema.table or schema.*, after ! to leave them out", pattern)
		}
	}
	return nil
}

// Choose returns the tables that are chosen. A pattern that matches a table also reaches the
// partitions and inheritors that a query on it reads.
func (s Selection) Choose(tables []*catalog.Table) map[catalog.TableID]bool {
	children := map[catalog.TableID][]catalog.TableID{}
	for _, table := range tables {
		children[table.ID] = table.Children
	}
	chosen := map[catalog.TableID]bool{}
	var mark func(id catalog.TableID, value bool)
	mark = func(id catalog.TableID, value bool) {
		if was, marked := chosen[id]; !marked || was != value {
			chosen[id] = value
			for _, child := range children[id] {
				mark(child, value)
			}
		}
	}
	var includes, excludes []string
	for _, pattern := range s {
		if body, leavesOut := strings.CutPrefix(pattern, "!"); leavesOut {
			excludes = append(excludes, body)
		} else {
			includes = append(includes, pattern)
		}
	}
	for _, table := range tables {
		if len(includes) == 0 || matchesAny(includes, table) {
			mark(table.ID, true)
		}
	}
	for _, table := range tables {
		if matchesAny(excludes, table) {
			mark(table.ID, false)
		}
	}
	return chosen
}

// Unmatched returns the patterns that match none of the tables, and so may be mistyped. One that
// leaves tables out by a wildcard may well be meant for tables to come.
func (s Selection) Unmatched(tables []*catalog.Table) (patterns []string) {
	for _, pattern := range s {
		body, leavesOut := strings.CutPrefix(pattern, "!")
		if leavesOut && strings.ContainsAny(body, "*?[") {
			continue
		}
		if !slices.ContainsFunc(tables, func(t *catalog.Table) bool { return matchesAny([]string{body}, t) }) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func matchesAny(patterns []string, table *catalog.Table) bool {
	// A slash is nothing special in a table's name.
	hide := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	for _, pattern := range patterns {
		for _, name := range []string{table.Name, table.QualifiedName()} {
			if matched, _ := path.Match(hide(pattern), hide(name)); matched || pattern == name {
				return true
			}
		}
	}
	return false
}
