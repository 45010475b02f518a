package pgtest_test

import (
	"testing"

	"pilaster/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestSlotsGoWithTheirDatabase(t *testing.T) {
	server := pgtest.Shared(t)
	t.Run("make a slot", func(t *testing.T) {
		conn := pgtest.Connect(t, server.NewDatabase(t))
		pgtest.Exec(t, conn, "SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
	})
	conn := pgtest.Connect(t, server.NewDatabase(t))
	if n := pgtest.Value[int](t, conn, "SELECT count(*) FROM pg_replication_slots"); n != 0 {
		t.Fatalf("%d slots are left", n)
	}
}

func TestRestartKeepsDataAndSettings(t *testing.T) {
	server := pgtest.Start(t, "work_mem=7MB")
	url := server.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, url), "CREATE TABLE t AS SELECT current_setting('work_mem') AS before")
	server.Restart(t)
	got := pgtest.Value[string](t, pgtest.Connect(t, url), "SELECT before || current_setting('work_mem') FROM t")
	if got != "7MB7MB" {
		t.Fatalf("got %q", got)
	}
}
