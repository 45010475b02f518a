//go:build runtimes

package tests

import (
	"fmt"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

// A quick case for each old version. PILASTER_POSTGRES_VERSION runs whole suites on one.
func TestOlderSources(t *testing.T) {
	for _, major := range []int{14, 15} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			source := pgtest.StartVersion(t, major).NewDatabase(t)
			setup, _ := tablesOf(sentInBinary)
			pgtest.Exec(t, pgtest.Connect(t, source), setup+oneTable+"; CREATE VIEW v AS TABLE t")
			pair := harness.Replicate(t, source, t.TempDir())
			pair.Write(t, `UPDATE "of numeric" SET v = -v; ALTER TABLE t ADD note text DEFAULT 'old'; INSERT INTO t VALUES (2, 'new')`)
			pair.Compare(t, "TABLE t")
			harness.Check(t, pair.Process.Kill())
			pair.Write(t, "INSERT INTO t SELECT generate_series(3, 100000); ALTER TABLE t ALTER note TYPE text USING upper(note)")
			pair.Start(t)
			pair.Compare(t, "SELECT count(*), sum(id) FROM v")
			pair.Verify(t, 0)
		})
	}
}
