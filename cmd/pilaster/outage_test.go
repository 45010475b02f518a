package main

import (
	"regexp"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/server/auth"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestCopyIsServedWhileItsSourceIsAway(t *testing.T) {
	server, dir := pgtest.Start(t), t.TempDir()
	source := server.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), oneTable)
	pair := harness.Replicate(t, source, dir)
	harness.Check(t, pair.Process.Shutdown())
	pair.Write(t, "INSERT INTO t VALUES (2)")
	pair.Write(t, "ALTER SYSTEM SET synchronous_standby_names = 'pilaster'")
	server.Stop(t)

	flags := []string{"--data", dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}
	expect(t, failed, "cannot connect", "check", source, "--data", dir)
	expect(t, failed, "cannot connect", append([]string{"run", server.URL("other")}, flags...)...)
	expect(t, failed, "cannot connect", append([]string{"run", source, "--tables", "typo"}, flags...)...)

	replica := harness.Launch(t, source, dir)
	address, err := replica.AwaitOutput(harness.Patience(t), regexp.MustCompile(`listen=(\S+) `))
	harness.Check(t, err)
	conn := pgtest.Connect(t, "postgres://"+auth.User+":"+launch.Password+"@"+address+"/"+launch.DatabaseOf(source))
	if rows := pgtest.Value[int](t, conn, "SELECT count(*) FROM t"); rows != 1 {
		t.Errorf("the copy has %d rows", rows)
	}

	// The source is checked when it comes back.
	server.Restart(t)
	_, err = replica.AwaitOutput(harness.Patience(t), regexp.MustCompile(`(the source is not ready).*synchronous_standby_names`))
	harness.Check(t, err)
	admin := pgtest.Connect(t, source)
	pgtest.Exec(t, admin, "ALTER SYSTEM RESET synchronous_standby_names")
	pgtest.Exec(t, admin, "SELECT pg_reload_conf()")
	harness.Check(t, replica.AwaitReady(harness.Patience(t)))
	pgtest.Exec(t, conn, "SET pilaster.read = 'strong'")
	if rows := pgtest.Value[int](t, conn, "SELECT count(*) FROM t"); rows != 2 {
		t.Errorf("after the outage, the copy has %d rows", rows)
	}
}
