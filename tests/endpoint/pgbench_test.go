package endpoint

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

// ownWrites aborts pgbench, by a division by zero, if a client reads less than it has written.
const ownWrites = `\set aid :client_id + 1
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid RETURNING abalance AS written \gset
SELECT abalance AS seen, (version() LIKE '%Pilaster%')::int AS here FROM pgbench_accounts WHERE aid = :aid \gset
\set proof 1 / (CASE WHEN :seen = :written THEN :here ELSE 0 END)
`

func TestPgbench(t *testing.T) {
	r := sharedRig(t)
	pgbench := func(args ...string) {
		t.Helper()
		cmd := exec.CommandContext(harness.Patience(t), pgtest.Shared(t).Program("pgbench"), append(args, r.URL)...)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("pgbench %s: %v\n%s", args, err, output)
		}
	}
	script := filepath.Join(t.TempDir(), "own.sql")
	harness.Check(t, os.WriteFile(script, []byte(ownWrites), 0o600))
	pgbench("--initialize")
	for _, mode := range []string{"simple", "extended", "prepared"} {
		pgbench("--protocol", mode, "--client=3", "--transactions=100")
	}
	conn := r.connect(t)
	const sums = `select array[(select sum(abalance) from pgbench_accounts), (select sum(tbalance) from pgbench_tellers), (select sum(bbalance) from pgbench_branches)]`
	if got, want := pgtest.Value[[]int](t, conn, sums), pgtest.Value[[]int](t, r.Source, sums); got[0] != want[0] || got[1] != got[0] || got[2] != got[0] {
		t.Errorf("the sums are %d, and on the primary %d", got, want)
	}
	if n := pgtest.Value[int](t, r.Source, "select count(*) from pgbench_history"); n != 300 {
		t.Errorf("the last run made %d transactions", n)
	}
	for _, mode := range []string{"simple", "extended", "prepared"} {
		pgbench("--protocol", mode, "--client=3", "--transactions=40", "--no-vacuum", "--file", script)
	}
}
