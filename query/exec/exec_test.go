package exec_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
	"pilaster/tests/twin"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func read(t *testing.T, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	harness.Check(t, err)
	return string(content)
}

func fetch(t *testing.T, conn *pgx.Conn, sql string) *answer.Answer {
	a, err := answer.Fetch(t.Context(), conn, sql)
	if err != nil {
		t.Error(err)
		return new(answer.Answer)
	}
	return a
}

// compareFile runs the statements of a file, one to a line, from several clients at once.
func compareFile(t *testing.T, pair *twin.Twin, name string, clients int) {
	postgres := pgtest.Connect(t, pair.PostgresURL)
	pgtest.Exec(t, postgres, "SET jit = off; SET work_mem = '64MB'")
	wanted := map[string]*answer.Answer{}
	for sql := range strings.Lines(read(t, name)) {
		if wanted[sql] = fetch(t, postgres, sql); (wanted[sql].Error != nil) != strings.Contains(sql, "-- fails") {
			t.Errorf("the test is wrong, as Postgres gave the error %v for\n%s", wanted[sql].Error, sql)
		}
	}
	var group sync.WaitGroup
	for range clients {
		conn := pgtest.Connect(t, pair.PilasterURL)
		group.Go(func() {
			for sql, want := range wanted {
				if err := answer.Compare(sql, want, fetch(t, conn, sql)); err != nil {
					t.Errorf("%s%v", sql, err)
				}
			}
		})
	}
	group.Wait()
}

func TestOperatorsOnManyRows(t *testing.T) {
	pair := twin.New(t, read(t, "tables.sql"))
	compareFile(t, pair, "large.sql", 1)
	compareFile(t, pair, "scans.sql", 1)
	compareFile(t, pair, "windows.sql", 1)
}

func TestOperatorsSpill(t *testing.T) {
	compareFile(t, twin.WithMemory(t, read(t, "tables.sql"), 3<<20), "large.sql", 2)
}

func TestScansSkipBlocks(t *testing.T) {
	conn := pgtest.Connect(t, twin.New(t, read(t, "tables.sql")).PilasterURL)
	for _, sql := range []string{
		"SELECT * FROM facts WHERE id = 77777",
		"SELECT count(*) FROM facts WHERE day < '2020-01-05'",
		"SELECT count(*) FROM facts WHERE extract(year FROM day) = 2022",
		"SELECT count(*) FROM facts JOIN (VALUES (5), (9)) v(id) USING (id)",
		"SELECT count(*) FROM facts WHERE day > (SELECT date '2022-09-01' FROM dims LIMIT 1)",
		"SELECT * FROM facts ORDER BY id DESC LIMIT 5",
	} {
		skipped := 0
		for _, row := range fetch(t, conn, "EXPLAIN ANALYZE "+sql).Rows {
			if match := regexp.MustCompile(`skipped=(\d+)`).FindStringSubmatch(row[0]); match != nil {
				n, _ := strconv.Atoi(match[1])
				skipped += n
			}
		}
		if skipped == 0 {
			t.Errorf("no block was skipped: %s", sql)
		}
	}
}

func TestRecursionOrderedSetsAndSamples(t *testing.T) {
	compareFile(t, twin.New(t, read(t, "tables.sql")), "select.sql", 1)
}

func TestJoinsOnRangesAlternativesAndArrays(t *testing.T) {
	compareFile(t, twin.New(t, read(t, "tables.sql")), "pairs.sql", 1)
}
