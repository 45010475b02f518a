package scaleout

import (
	"testing"

	"pilaster/internal/bucket"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

// One table loses its container in the bucket, and then the source loses the slot. The writer's HTTP port has TLS.
func TestALostContainerAndALostSlotAreMended(t *testing.T) {
	t.Parallel()
	r := newRig(t, directoryURL(t), "CREATE TABLE kept (id int PRIMARY KEY)")
	r.Write(t, "CREATE TABLE lost (id int PRIMARY KEY); INSERT INTO lost VALUES (1)")
	r.CompareTables(t)
	r.Call(t, "mergeout")
	b, err := bucket.Open(r.store)
	harness.Check(t, err)
	for _, object := range listContainers(t, r.store) {
		harness.Check(t, b.Delete(t.Context(), object.Key))
	}
	reader := r.reader(nil)
	r.Write(t, "INSERT INTO kept VALUES (1); INSERT INTO lost VALUES (2)")
	reader.Compare(t, "SELECT * FROM kept")
	harness.Says(t, pgtest.Value[string](t, reader.Replica, "SELECT concat(state, reason, remedy) FROM pilaster.tables WHERE table_name = 'lost'"), "stopped", "is missing", "recopy")
	pgtest.Exec(t, r.Replica, "CALL pilaster.recopy('lost')")
	reader.CompareTables(t)

	harness.Check(t, r.Process.Shutdown())
	harness.Check(t, reader.Process.Await(harness.Patience(t), "the release of the slot", func() bool {
		_, err := r.Source.Exec(t.Context(), "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()")
		return err == nil
	}))
	r.Write(t, "INSERT INTO kept VALUES (2)")
	r.launch("--https")
	await(t, reader, "(SELECT count(*) = 2 FROM kept)")
	r.Write(t, "INSERT INTO kept VALUES (3)")
	reader.CompareTables(t)
}
