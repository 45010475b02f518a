package tests

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

func TestEncodingsAreListedAndFilter(t *testing.T) {
	pair := harness.NewPair(t, `SELECT setseed(0.5); CREATE TABLE t AS SELECT id,
			CASE WHEN random() < 0.05 THEN (ARRAY[404, 500, 503])[1 + floor(random() * 3)] WHEN random() < 0.99 THEN 200 END AS status,
			CASE WHEN random() < 0.05 THEN (ARRAY['late', 'void', NULL])[1 + floor(random() * 3)] ELSE 'paid' END AS state,
			sum((ARRAY[1, 60, 86400])[1 + floor(random() * 3)]) OVER (ORDER BY id) AS tick, sin(id / 50.0::float8) AS level, md5(id::text) AS note
		FROM generate_series(1, 5000) id; ALTER TABLE t ADD PRIMARY KEY (id)`)
	const listed = `SELECT string_agg(column_name || ': ' || encoding, '; ' ORDER BY column_name) FROM pilaster.columns WHERE table_name = 't' AND blocks = 1`
	const want = "id: delta; level: float delta; note: strings; state: dictionary + bitmaps; status: bitmaps; tick: common delta"
	if got := pgtest.Value[string](t, pair.Replica, listed); got != want {
		t.Errorf("pilaster.columns lists %s", got)
	}
	const share = "SELECT (SELECT sum(stored_bytes) FROM pilaster.columns)::float8 / stored_bytes FROM pilaster.tables"
	if got := pgtest.Value[float64](t, pair.Replica, share); got < 0.9 || got > 1 {
		t.Errorf("the columns take %.2f of their table's bytes", got)
	}
	pair.Write(t, "UPDATE t SET status = 404 WHERE id % 50 = 0; DELETE FROM t WHERE id % 70 = 0")
	pair.CompareTables(t)

	r := rand.New(rand.NewPCG(*seed, 5))
	tests := []string{
		"status = 200", "status = 404", "status >= 500", "status < 503", "status IN (404, 503)", "status IS NULL", "status <> 200", "state = 'late'", "state <> 'late'",
		"state IN ('paid', 'void')", "state LIKE '%a%'", "state IS NULL", "coalesce(state, 'late') = 'late'", "tick < 50000000", "id > 9000", "note < '2'", "level > 0",
	}
	for range 150 {
		args := make([]any, 4)
		for i := range args {
			args[i] = tests[r.IntN(len(tests))]
		}
		shape := []string{"%s OR %s OR %s OR %s", "%s AND %s OR %s AND %s", "(%s OR %s) AND (%s OR %s)", "%s OR %s AND (%s OR NOT %s)"}[r.IntN(4)]
		pair.Compare(t, fmt.Sprintf("SELECT count(*), sum(id) FROM t WHERE "+shape, args...))
	}
}

func containerFiles(t *testing.T, dir string) (files int) {
	harness.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "journal" { // whose files come and go
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".col" {
			files++
		}
		return err
	}))
	return files
}

// The source is quiet afterwards, and nothing hurries the mover.
func TestDroppedPartitionsFreeTheirFiles(t *testing.T) {
	pair := harness.NewPair(t, `CREATE TABLE t (month int, id uuid, note text, PRIMARY KEY (month, id)) PARTITION BY LIST (month);
		CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2);
		CREATE TABLE t3 PARTITION OF t FOR VALUES IN (3); CREATE TABLE t4 PARTITION OF t FOR VALUES IN (4);
		INSERT INTO t SELECT 1 + i % 4, md5(i::text)::uuid, 'note ' || i FROM generate_series(1, 8000) i`, "--retain", "1s")
	const each = 2 // its rows, and a run of its locator
	if files := containerFiles(t, pair.Dir); files != 4*each {
		t.Fatalf("four partitions have %d files", files)
	}
	for dropped, sql := range []string{"DROP TABLE t1", "ALTER TABLE t DETACH PARTITION t2; DROP TABLE t2", "TRUNCATE t3"} {
		pair.Write(t, sql)
		harness.Check(t, pair.Process.Await(harness.Patience(t), "the files to go after "+sql, func() bool {
			return containerFiles(t, pair.Dir) == (3-dropped)*each
		}))
		pair.Compare(t, "SELECT month, count(*), max(note) FROM t GROUP BY 1")
	}
}
