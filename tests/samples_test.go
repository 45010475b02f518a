//go:build samples

package tests

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

// identifyKeyless lets tables without a key be replicated, as `pilaster check` advises.
const identifyKeyless = `
	DO $$ DECLARE name regclass; BEGIN
		FOR name IN SELECT oid FROM pg_class c WHERE relkind = 'r' AND oid >= 16384
			AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)
		LOOP EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', name); END LOOP;
	END $$`

func TestSampleChinook(t *testing.T) {
	// The script begins by making a database of its own.
	_, script, _ := strings.Cut(readSample(t, "chinook/postgres.sql"), `\c chinook;`)
	replicateSample(t, script)
}

func TestSampleSakila(t *testing.T) {
	pair := replicateSample(t, readSample(t, "sakila/schema.sql")+readSample(t, "sakila/data.sql"))
	// Its other views use an aggregate of its own.
	for _, view := range []string{"customer_list", "sales_by_film_category", "sales_by_store", "staff_list"} {
		if len(pair.Compare(t, "SELECT * FROM "+view).Rows) == 0 {
			t.Errorf("%s has no rows", view)
		}
	}
	pair.Compare(t, "SELECT last_day(rental_date), _group_concat('a', rental_id::text) FROM rental")
}

func readSample(t *testing.T, name string) string {
	dir := os.Getenv("PILASTER_SAMPLES")
	if dir == "" {
		t.Fatal("set PILASTER_SAMPLES to the directory that holds chinook/ and sakila/")
	}
	return readFile(t, dir, name)
}

// loadSample returns the URL of a new database in which the script has run.
func loadSample(t *testing.T, script string) string {
	server := pgtest.Shared(t)
	source := server.NewDatabase(t)
	psql := exec.Command(server.Program("psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", source)
	psql.Stdin = strings.NewReader(script)
	if out, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("psql: %v\n%s", err, out)
	}
	pgtest.Exec(t, pgtest.Connect(t, source), identifyKeyless)
	return source
}

// replicateSample compares every row after the copy, and again after each was deleted and inserted anew.
func replicateSample(t *testing.T, script string) *harness.Pair {
	pair := harness.Replicate(t, loadSample(t, script), t.TempDir())
	copied := pair.CompareTables(t)
	pair.Write(t, "SET session_replication_role = replica") // no triggers, rules or foreign keys
	for _, table := range pair.Tables(t) {
		pair.Write(t, "WITH gone AS (DELETE FROM ONLY "+table+" RETURNING *) INSERT INTO "+table+" SELECT * FROM gone")
	}
	streamed := pair.CompareTables(t)
	pair.Call(t, "mergeout")
	if merged := pair.CompareTables(t); copied == 0 || streamed != copied || merged != copied {
		t.Errorf("compared %d, %d and %d rows", copied, streamed, merged)
	}
	t.Logf("%d rows are equal", copied)
	return pair
}
