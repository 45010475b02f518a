package demo_test

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"pilaster/demo"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestSuggestedQueriesEqualPostgres(t *testing.T) {
	shop, err := demo.Open(t.Context(), 3000, io.Discard)
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, shop.Close()) })
	pair := harness.Replicate(t, shop.URL(), t.TempDir())
	for range 100 {
		pair.Write(t, "CALL trade()")
	}
	for _, query := range demo.Queries {
		if len(pair.Compare(t, query.SQL).Rows) == 0 {
			t.Errorf("no rows from %s", query.SQL)
		}
	}
	pair.CompareTables(t)
}

func TestDemoCommand(t *testing.T) {
	ctx := harness.Patience(t)
	program, err := launch.Start(harness.Binary(t), "demo", "--orders=3000", "--listen=127.0.0.1:0", "--http=127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = program.Stop(syscall.SIGKILL) })
	psql, err := program.AwaitOutput(ctx, regexp.MustCompile(`Connect to Pilaster.*\s+(.*)\n`))
	harness.Check(t, err)
	source, err := program.AwaitOutput(ctx, regexp.MustCompile(`connect to Postgres.*\s+.* '(.*)'\n`))
	harness.Check(t, err)
	postgresDir := pgtest.Value[string](t, pgtest.Connect(t, source), "SHOW data_directory")

	// The printed line is pasted into a shell, until it has shown the shop in two states.
	states := map[string]bool{}
	harness.Check(t, program.Await(ctx, "a new order", func() bool {
		shell := exec.CommandContext(ctx, "/bin/sh", "-c", psql+" -XAt")
		shell.Stdin = strings.NewReader(demo.Queries[len(demo.Queries)-1].SQL)
		out, err := shell.CombinedOutput()
		if row := strings.Split(strings.TrimSpace(string(out)), "|"); err != nil || len(row) != 3 || row[1] != row[2] {
			t.Fatalf("want a time and two equal sums from %s, got %q (%v)", psql, out, err)
		}
		states[string(out)] = true
		return len(states) == 2
	}))

	if err := program.Stop(syscall.SIGINT); err != nil {
		t.Fatalf("after Ctrl-C: %v\n%s", err, program.Output())
	}
	if _, err := os.Stat(postgresDir); !os.IsNotExist(err) {
		t.Errorf("%s is left behind (%v)", postgresDir, err)
	}
}
