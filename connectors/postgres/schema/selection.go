package schema

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Selection chooses tables by patterns such as orders, sales.orders or sales.*, which are
// matched against the names as they are stored. Without any, it chooses every table.
type Selection []string

// Validate reports a pattern that is malformed.
func (s Selection) Validate() error {
	for _, pattern := range s {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%q is not a table pattern: write table, schema.table or schema.*", pattern)
		}
	}
	return nil
}

func (s Selection) includes(r *Relation) bool {
	return len(s) == 0 || slices.ContainsFunc(s, r.matches)
}

func (r *Relation) matches(pattern string) bool {
	// A slash is nothing special in a table's name.
	hide := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	for _, name := range []string{r.Name, r.Schema + "." + r.Name} {
		if matched, _ := path.Match(hide(pattern), hide(name)); matched || pattern == name {
			return true
		}
	}
	return false
}

// choose marks a relation as wanted, with the partitions and inheritors that a query on it reads.
func (s *Schema) choose(r *Relation) {
	if r == nil || r.wanted {
		return
	}
	r.wanted = true
	for _, child := range r.Children {
		s.choose(s.relations[child])
	}
}

// Unmatched returns the patterns that choose no table.
func (s *Schema) Unmatched() (patterns []string) {
	for _, pattern := range s.options.Selection {
		if !slices.ContainsFunc(s.Relations, func(r *Relation) bool { return r.isTable() && r.matches(pattern) }) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}
