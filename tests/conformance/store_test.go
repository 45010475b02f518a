package conformance

import (
	"cmp"
	"slices"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

// testStore has a reader follow a writer, and then another that begins with an empty disk. Nothing is copied again.
func testStore(t *testing.T, s subject) {
	p := newPair(t, s, items+insertItems(0, 100))
	store := "file://" + t.TempDir()
	p.flags = slices.Concat(p.flags, []string{"--store", store})
	p.awaitSource()
	p.launch()
	harness.Check(t, p.process.AwaitReady(harness.Patience(t)))
	reader, err := launch.Serve(harness.Binary(t), store, cmp.Or(p.database, launch.DatabaseOf(p.url)), t.TempDir(), nil)
	harness.Check(t, err)
	defer func() { harness.Check(t, reader.Shutdown()) }()
	harness.Check(t, reader.AwaitReady(harness.Patience(t)))
	p.reader = pgtest.Connect(t, reader.URL)
	pgtest.Exec(t, p.reader, "SET pilaster.read = 'strong'")
	p.write("UPDATE items SET big = 1 WHERE id < 10")
	p.equal("items")

	harness.Check(t, p.process.Shutdown())
	p.write("DELETE FROM items WHERE id BETWEEN 5 AND 20", insertItems(100, 110))
	p.dir = t.TempDir()
	p.launch()
	harness.Check(t, p.process.AwaitReady(harness.Patience(t)))
	p.equal("items")
	if dead := pgtest.Value[int64](t, p.reader, "SELECT dead_rows FROM pilaster.tables WHERE table_name = 'items'"); dead < 26 {
		t.Errorf("%d old versions are left, so the table was copied again:\n%s", dead, p.process.Output())
	}
}
