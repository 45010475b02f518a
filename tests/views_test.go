package tests

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

// TestSQLFilesAsViews makes a view of each query in testdata, since Postgres prints a view's
// query in forms that nobody writes.
func TestSQLFilesAsViews(t *testing.T) {
	schemas, err := filepath.Glob("testdata/*/schema.sql")
	harness.Check(t, err)
	for _, schema := range schemas {
		if dir := filepath.Dir(schema); filepath.Base(dir) != "catalog" { // whose queries would see the views
			t.Run(filepath.Base(dir), func(t *testing.T) {
				t.Parallel()
				compareAsViews(t, dir)
			})
		}
	}
}

func compareAsViews(t *testing.T, dir string) {
	pair := harness.NewPair(t, readFile(t, dir, "schema.sql")+readFile(t, dir, "data.sql"))
	files, err := filepath.Glob(filepath.Join(dir, "*.sql"))
	harness.Check(t, err)
	var views []string
	for _, file := range files {
		if slices.Contains([]string{"schema.sql", "data.sql", "changes.sql", "errors.sql"}, filepath.Base(file)) {
			continue
		}
		for sql := range strings.SplitSeq(strings.TrimSuffix(readFile(t, "", file), ";\n"), ";\n") {
			described, err := pair.Source.PgConn().Prepare(t.Context(), "", sql, nil)
			if err != nil || len(described.Fields) == 0 {
				continue
			}
			columns := make([]string, len(described.Fields))
			for i := range columns {
				columns[i] = fmt.Sprint("c", i)
			}
			// Postgres refuses some, such as those with a column of type record.
			name := fmt.Sprint("view_", len(views))
			made, err := answer.Fetch(t.Context(), pair.Source, fmt.Sprintf("CREATE VIEW %s (%s) AS %s", name, strings.Join(columns, ", "), sql))
			if harness.Check(t, err); made.Error == nil {
				views = append(views, sql)
			}
		}
	}
	if len(views) == 0 {
		t.Fatal("no query could be made a view")
	}
	for i, sql := range views {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if pair.Compare(t, fmt.Sprint("SELECT * FROM view_", i)); t.Failed() {
				t.Log(sql)
			}
		})
	}
}
