package iceberg

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pilaster/connectors/iceberg/icebergtest"
	"pilaster/internal/bucket"
	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestEachSourceHasItsOwnCuts(t *testing.T) {
	t.Parallel()
	first, second := pgtest.Shared(t).NewDatabase(t), mysqltest.Shared(t, mysqltest.MySQL).NewDatabase(t)
	mysql, database := mysqltest.Connect(t, second), launch.DatabaseOf(second)
	if database == launch.DatabaseOf(first) {
		first = pgtest.Shared(t).NewDatabase(t)
	}
	pgtest.Exec(t, pgtest.Connect(t, first), "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	mysqltest.Exec(t, mysql, "CREATE TABLE t (id int PRIMARY KEY, big bigint unsigned, size enum('s', 'm')); INSERT INTO t VALUES (1, 18446744073709551615, 'm'), (2, 0, 's')")
	location := directory(t)
	b, err := bucket.Open(location)
	harness.Check(t, err)
	program, err := launch.Start(harness.Binary(t), "run", first, second, "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0",
		"--iceberg", location, "--iceberg-every", "50ms")
	harness.Check(t, err)
	defer func() { harness.Check(t, program.Kill()) }()
	await := func(database, table string, want ...string) {
		t.Helper()
		harness.Check(t, program.Await(harness.Patience(t), database+"/"+table, func() bool {
			got := icebergtest.Read(t, b, database+"/"+table, icebergtest.NewestTag(t, b, database))
			return got != nil && len(got.Rows) > 0 && slices.Equal(slices.MinFunc(got.Rows, slices.Compare), want)
		}))
	}
	await(launch.DatabaseOf(first), "public/t", "1")
	await(database, database+"/t", "1", "18446744073709551615e-0", "m")
	mysqltest.Exec(t, mysql, "DELETE FROM t WHERE id = 1; ALTER TABLE t DROP big, ADD n int NOT NULL DEFAULT 7 FIRST")
	await(database, database+"/t", "7", "2", "s")
}

func TestALocationThatFailsHoldsNothingUp(t *testing.T) {
	t.Parallel()
	blocker := filepath.Join(t.TempDir(), "lake")
	harness.Check(t, os.WriteFile(blocker, nil, 0o644))
	l := newLake(t, "file://"+blocker, "CREATE TABLE t (id int PRIMARY KEY)")
	l.Write(t, "INSERT INTO t VALUES (1)")
	if _, err := l.Replica.Exec(t.Context(), "CALL pilaster.publish()"); err == nil {
		t.Fatal("it was published to a file")
	}
	l.Compare(t, "TABLE t")
	harness.Says(t, pgtest.Value[string](t, l.Replica, "SELECT error FROM pilaster.iceberg"), "not a directory")
	_, status := harness.Command(t, "status", "--data", l.Dir)
	harness.Says(t, status, "Iceberg tables of "+l.database+" are not being updated")
	harness.Check(t, os.Remove(blocker))
	l.expectAll(t)

	for flag, says := range map[string]string{"--iceberg=/srv/lake": "s3://bucket/prefix", "--iceberg-every=0": "not a time", "--iceberg-tables=[": "not a table pattern"} {
		code, output := harness.Command(t, "run", l.SourceURL, "--data", t.TempDir(), flag)
		if harness.Says(t, output, says); code == 0 {
			t.Errorf("%s is accepted", flag)
		}
	}
}
