package verify

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"pilaster/internal/catalog"
)

// Result is what was found of one table.
type Result struct {
	Table    *catalog.Table
	Position string // at which it was compared
	Rows     int64  // on the source

	Differences []Difference
	More        bool   // there are more differences than those
	Damage      string // why the replica cannot read the table
	Obstacle    string // why the table was not compared
}

// Difference is a key whose rows are not the same on both sides. In a table without a key, it is a whole row.
type Difference struct {
	Key                 string // as a row prints
	OnSource, OnReplica int64  // how many rows have it
}

// Drifted reports whether the replica's table is wrong.
func (r *Result) Drifted() bool { return len(r.Differences) > 0 || r.Damage != "" }

// String returns a line for the table, and one for each difference.
func (r *Result) String() string {
	name := printable(r.Table.QualifiedName())
	switch {
	case r.Obstacle != "":
		return fmt.Sprintf("%s: not compared: %s", name, r.Obstacle)
	case r.Damage != "":
		return fmt.Sprintf("%s: DAMAGED: %s", name, r.Damage)
	case !r.Drifted():
		return fmt.Sprintf("%s: equal at %s (rows: %s)", name, r.Position, humanize.Comma(r.Rows))
	}
	lines := []string{fmt.Sprintf("%s: DIFFERS at %s (rows: %s)", name, r.Position, humanize.Comma(r.Rows))}
	subject := "row "
	if len(r.Table.Key) > 0 {
		var columns []string
		for _, ordinal := range r.Table.Key {
			columns = append(columns, r.Table.Columns[ordinal].Name)
		}
		subject = "key (" + strings.Join(columns, ", ") + ")="
	}
	for _, d := range r.Differences {
		lines = append(lines, printable(subject+d.Key)+" "+d.describe())
	}
	if r.More {
		lines = append(lines, "and more")
	}
	return strings.Join(lines, "\n  ")
}

func (d Difference) describe() string {
	switch {
	case d.OnSource == d.OnReplica:
		return "has other values in the replica"
	case d.OnReplica == 0:
		return "is missing from the replica"
	case d.OnSource == 0:
		return "is only in the replica"
	}
	return fmt.Sprintf("has %d copies on the source and %d in the replica", d.OnSource, d.OnReplica)
}

// printable keeps a user's text from breaking lines or steering a terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
