//go:build samples

package tests

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

var (
	choices = regexp.MustCompile(`\{[^}]*\}`)
	limited = regexp.MustCompile(`(?i)\s+LIMIT \d+\s*$`)
)

// TestSampleQuestions runs the analysts' questions of defog-ai/sql-eval that Postgres accepts.
func TestSampleQuestions(t *testing.T) {
	byDatabase := map[string][]string{}
	for _, file := range []string{"questions_gen.csv", "instruct_basic.csv", "instruct_advanced.csv"} {
		reader := csv.NewReader(strings.NewReader(readSample(t, "defog/"+file)))
		reader.LazyQuotes, reader.FieldsPerRecord = true, -1
		rows, err := reader.ReadAll()
		harness.Check(t, err)
		name, query := slices.Index(rows[0], "db_name"), slices.Index(rows[0], "query")
		for _, row := range rows[1:] {
			byDatabase[row[name]] = append(byDatabase[row[name]], strings.Split(row[query], ";")...)
		}
	}
	for name, queries := range byDatabase {
		t.Run(name, func(t *testing.T) {
			pair := harness.Replicate(t, loadSample(t, readSample(t, "defog/"+name+".sql")), t.TempDir())
			equal, tied := 0, 0
			for _, sql := range queries {
				sql = withAllChoices(sql)
				want, err := answer.Fetch(t.Context(), pair.Source, sql)
				if harness.Check(t, err); want.Error != nil || strings.TrimSpace(sql) == "" {
					continue
				}
				got, err := answer.Fetch(t.Context(), pair.Replica, sql)
				harness.Check(t, err)
				if err = answer.Compare(sql, want, got); err == nil {
					equal++
				} else if len(want.Rows) == len(got.Rows) && limited.MatchString(sql) {
					// Which of the rows that tie at the limit are kept is open, so all rows are compared.
					pair.Compare(t, limited.ReplaceAllString(sql, ""))
					tied++
				} else {
					t.Errorf("%s\n%v", sql, err)
				}
			}
			if t.Logf("%d queries are equal, and %d more without their LIMIT", equal, tied); equal == 0 {
				t.Error("no query ran")
			}
		})
	}
}

// withAllChoices selects every column of a {list}, which a later {} repeats.
func withAllChoices(sql string) string {
	last := ""
	return choices.ReplaceAllStringFunc(sql, func(list string) string {
		if list != "{}" {
			last = strings.Trim(list, "{}")
		}
		return last
	})
}
