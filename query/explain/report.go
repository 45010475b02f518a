package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"
)

// Report is all that EXPLAIN says.
type Report struct {
	Plan  *Step
	Costs bool
	Times []Time
	Place string // where the statement runs, if it could be elsewhere
}

// PlaceLabel stands before a Report's Place.
const PlaceLabel = "Runs On"

// Time is how long a phase of the statement took.
type Time struct {
	Phase    string
	Duration time.Duration
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()*1000) }

// Lines returns the report as indented text.
func (r *Report) Lines() []string {
	lines := r.appendLines(nil, r.Plan, "", "")
	for _, t := range r.Times {
		lines = append(lines, t.Phase+" Time: "+milliseconds(t.Duration)+" ms")
	}
	if r.Place != "" {
		lines = append(lines, PlaceLabel+": "+r.Place)
	}
	return lines
}

func (r *Report) appendLines(lines []string, s *Step, indent, arrow string) []string {
	title := indent + arrow + s.title
	if r.Costs {
		title += fmt.Sprintf("  (cost=0.00..%.2f rows=%.0f width=%d)", s.cost, s.rows, s.width)
	}
	if s.measured != nil {
		title += fmt.Sprintf(" (actual rows=%d time=%s ms)", s.measured.Rows.Load(), milliseconds(time.Duration(s.measured.Nanos.Load())))
	}
	lines, indent = append(lines, title), indent+strings.Repeat(" ", len(arrow)+2)
	for _, detail := range s.details {
		lines = append(lines, indent+detail)
	}
	for _, input := range s.inputs {
		lines = r.appendLines(lines, input, indent, "->  ")
	}
	return lines
}

// JSON returns the report under Postgres's names, which plan viewers and ORMs' row estimates read.
func (r *Report) JSON() (string, error) {
	root, _ := r.object(r.Plan)
	report := map[string]any{"Plan": root}
	for _, t := range r.Times {
		report[t.Phase+" Time"] = json.Number(milliseconds(t.Duration))
	}
	if r.Place != "" {
		report[PlaceLabel] = r.Place
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode([]any{report})
	return strings.TrimSuffix(text.String(), "\n"), err
}

// object also returns the time of the step with those beneath it.
func (r *Report) object(s *Step) (o map[string]any, total time.Duration) {
	kind, relation, reads := strings.Cut(s.title, " on ")
	if o = map[string]any{"Node Type": kind}; reads {
		o["Relation Name"] = cmp.Or(s.table, relation)
	}
	if r.Costs {
		o["Startup Cost"], o["Total Cost"], o["Plan Rows"], o["Plan Width"] = 0, math.Round(100*s.cost)/100, math.Round(s.rows), s.width
	}
	for _, detail := range s.details {
		label, value, _ := strings.Cut(detail, ": ")
		if o[label] = value; label == "Output" || strings.HasSuffix(label, " Key") {
			o[label] = []string{value}
		}
	}
	var inputs []any
	for _, input := range s.inputs {
		object, beneath := r.object(input)
		inputs, total = append(inputs, object), total+beneath
		o["Plans"] = inputs
	}
	if s.measured != nil {
		total += time.Duration(s.measured.Nanos.Load())
		o["Actual Rows"], o["Actual Loops"], o["Actual Startup Time"], o["Actual Total Time"] = s.measured.Rows.Load(), 1, 0, json.Number(milliseconds(total))
	}
	return o, total
}
