package capture

import (
	"fmt"
	"strings"

	"pilaster/internal/catalog"
)

// Report is what a source lacks.
type Report struct {
	Source   string
	Blockers []Finding // replication cannot start
	Advice   []Finding // it can, and would be better off
	Tables   int       // that can be replicated
	Excluded []*catalog.Table
	// Unmatched lists the table patterns that choose nothing here. Another source may have their tables.
	Unmatched []string
}

// Finding is one lack, with the statements that mend it, if any do.
type Finding struct{ Problem, SQL string }

// Block records a lack that keeps replication from starting.
func (r *Report) Block(sql, format string, args ...any) {
	r.Blockers = append(r.Blockers, Finding{fmt.Sprintf(format, args...), sql})
}

// Advise records a lack that replication can live with.
func (r *Report) Advise(sql, format string, args ...any) {
	r.Advice = append(r.Advice, Finding{fmt.Sprintf(format, args...), sql})
}

// Blocked reports whether replication cannot start.
func (r *Report) Blocked() bool { return len(r.Blockers) > 0 }

// String returns the report as a script for the source, in which all but the remedies are comments.
func (r *Report) String() string {
	var script strings.Builder
	// A line break in a name must not end the comment that it stands in.
	oneLine := strings.NewReplacer("\n", `\n`, "\r", `\r`)
	write := func(label string, findings ...Finding) {
		for _, f := range findings {
			fmt.Fprintf(&script, "-- %s%s.\n", label, oneLine.Replace(f.Problem))
			if f.SQL != "" {
				script.WriteString(f.SQL + "\n")
			}
		}
	}
	write("Required: ", r.Blockers...)
	for _, table := range r.Excluded {
		write("Left out: ", Finding{"table " + table.QualifiedName() + ": " + table.Reason, table.Remedy})
	}
	write("Advised: ", r.Advice...)
	verdict := "is ready"
	if r.Blocked() {
		verdict = "is not ready"
	}
	write("", Finding{Problem: fmt.Sprintf("%s %s. Tables to replicate: %d. Left out: %d", r.Source, verdict, r.Tables, len(r.Excluded))})
	return script.String()
}
