package iceberg

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/connectors/iceberg/icebergtest"
	"pilaster/internal/bucket"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestMain(m *testing.M) { harness.Main(m) }

//go:embed testdata/types.sql
var everyType string

// lake is a replica that publishes when it is told to.
type lake struct {
	*harness.Pair
	bucket   bucket.Bucket
	database string
}

func newLake(t *testing.T, location, setup string, flags ...string) *lake {
	t.Helper()
	source := pgtest.Shared(t).NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), setup)
	return lakeOf(t, source, location, flags...)
}

func lakeOf(t *testing.T, source, location string, flags ...string) *lake {
	t.Helper()
	b, err := bucket.Open(location)
	harness.Check(t, err)
	pair := harness.Replicate(t, source, t.TempDir(), append([]string{"--iceberg", location, "--iceberg-every", "1h"}, flags...)...)
	return &lake{pair, b, launch.DatabaseOf(source)}
}

func directory(t *testing.T) string { return "file://" + t.TempDir() + "/lake" }

func (l *lake) publish(t *testing.T) (tag string) {
	t.Helper()
	pgtest.Exec(t, l.Replica, "CALL pilaster.publish()")
	return icebergtest.NewestTag(t, l.bucket, l.database)
}

// read takes a namespace and a name, with a slash between.
func (l *lake) read(t *testing.T, table, ref string) *icebergtest.Table {
	t.Helper()
	return icebergtest.Read(t, l.bucket, l.database+"/"+table, ref)
}

// expect checks that an Iceberg table has the rows of a query at the source.
func (l *lake) expect(t *testing.T, table, ref, query string) *icebergtest.Table {
	t.Helper()
	got := l.read(t, table, ref)
	if got == nil {
		t.Fatalf("%s has no %s:\n%v", table, ref, pgtest.Value[[]string](t, l.Replica, "SELECT array_agg(concat(table_name, ': ', state, ', ', reason)) FROM pilaster.iceberg"))
	}
	expectRows(t, l.Source, query, got.Rows)
	return got
}

// expectAll publishes, and checks every table that is in the cut. It returns their states by source name.
func (l *lake) expectAll(t *testing.T) map[string]string {
	t.Helper()
	tag, states := l.publish(t), map[string]string{}
	for _, row := range l.read(t, "pilaster/cut", tag).Rows {
		if states[row[5]] = row[7]; row[6] == "true" {
			states[row[5]] = row[2] + "." + row[3]
			l.expect(t, row[2]+"/"+row[3], tag, "TABLE "+pgx.Identifier{row[4], row[5]}.Sanitize())
		}
	}
	return states
}

// expectRows gives rows back to Postgres, which must then find them to print as its own do.
func expectRows(t *testing.T, source *pgx.Conn, query string, rows [][]string) {
	t.Helper()
	var lines strings.Builder
	escaper := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, icebergtest.Null, `\N`)
	for _, row := range rows {
		for i, value := range row {
			lines.WriteString(strings.Repeat("\t", min(i, 1)) + escaper.Replace(value))
		}
		lines.WriteByte('\n')
	}
	pgtest.Exec(t, source, "BEGIN; CREATE TEMP TABLE back AS "+query+" WITH NO DATA")
	defer pgtest.Exec(t, source, "ROLLBACK")
	_, err := source.PgConn().CopyFrom(t.Context(), strings.NewReader(lines.String()), "COPY back FROM STDIN")
	harness.Check(t, err)
	own := fmt.Sprintf("SELECT _own::text AS line FROM (%s) _own", query)
	if differences := pgtest.Value[[]string](t, source, fmt.Sprintf(`
		(SELECT array_agg(left(what, 1500)) FROM (
			SELECT 'missing ' || line AS what FROM (%[1]s EXCEPT ALL SELECT back::text FROM back) m UNION ALL
			SELECT 'extra ' || line FROM (SELECT back::text AS line FROM back EXCEPT ALL %[1]s) e LIMIT 6) d)`, own)); len(differences) > 0 {
		t.Fatalf("%s:\n%s", query, strings.Join(differences, "\n"))
	}
}
