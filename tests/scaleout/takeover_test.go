package scaleout

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"pilaster/internal/localpg"
	"pilaster/internal/locals3"
	"pilaster/internal/pgtest"
	"pilaster/internal/s3test"
	"pilaster/tests/harness"
)

// Two readers balance on every read, while the writer is killed with its disk, paused and replaced, and handed over.
func TestWritersComeAndGoUnderReaders(t *testing.T) {
	t.Parallel()
	r := newRig(t, s3test.NewURL(t), bank)
	readers := []*harness.Pair{r.reader(nil), r.reader(locals3.Env(locals3.ReadOnlyKey))}
	stopTransfers := r.transfer(200, 0)
	for _, reader := range readers {
		defer audit(t, reader, 25*time.Millisecond)()
	}
	progress := func() {
		t.Helper()
		for _, procedure := range []string{"moveout", "mergeout"} {
			r.Call(t, procedure)
			time.Sleep(100 * time.Millisecond)
		}
		entries := pgtest.Value[int64](t, r.Source, "SELECT count(*) FROM ledger")
		for _, reader := range readers {
			if seen := pgtest.Value[int64](t, reader.Replica, "SELECT count(*) FROM ledger"); seen < entries {
				t.Fatalf("a strong read on a reader saw %d of %d entries", seen, entries)
			}
		}
	}
	progress()

	harness.Check(t, r.Process.Kill())
	harness.Check(t, os.RemoveAll(r.Dir))
	next, dir := r.launch()
	expectCode(t, readers[0].Replica, "08006", "SELECT count(*) FROM ledger")
	r.promote(next, dir)
	progress()
	r.Verify(t, 0)
	expectNoCopy(t, r.Process)

	paused := r.Process
	harness.Check(t, syscall.Kill(paused.Pid(), syscall.SIGSTOP))
	r.promote(r.launch())
	progress()
	harness.Check(t, syscall.Kill(paused.Pid(), syscall.SIGCONT))
	select {
	case <-paused.Done():
		harness.Says(t, paused.Output(), "another writer has taken over the store")
	case <-harness.Patience(t).Done():
		t.Fatal("the writer that was replaced goes on")
	}
	progress()
	expectNoCopy(t, r.Process)

	port, err := localpg.FreePort()
	harness.Check(t, err)
	probes := "127.0.0.1:" + strconv.Itoa(port)
	next, dir = r.launch("--http", probes)
	_, err = next.AwaitOutput(harness.Patience(t), regexp.MustCompile(`(standing by)`))
	harness.Check(t, err)
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		if status, _ := get(t, "http://"+probes+path); status != want {
			t.Errorf("a standby's %s answers %d", path, status)
		}
	}
	progress()
	harness.Check(t, r.Process.Shutdown())
	r.promote(next, dir)
	stopTransfers()
	r.Verify(t, 0)
	expectNoCopy(t, r.Process)
	for _, reader := range readers {
		reader.CompareTables(t)
	}
	if slots := pgtest.Value[int64](t, r.Source, "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"); slots != 1 {
		t.Errorf("the source has %d slots", slots)
	}
}

// Without a writer, a reader that is old or new serves the last snapshot, and says how old that is.
func TestReadersOutliveTheWriter(t *testing.T) {
	t.Parallel()
	r := newRig(t, directoryURL(t), "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	before := r.reader(nil)
	r.Write(t, "INSERT INTO t VALUES (2)")
	before.Compare(t, "SELECT * FROM t")
	harness.Check(t, r.Process.Shutdown())
	r.Write(t, "INSERT INTO t VALUES (3)")
	for _, reader := range []*harness.Pair{before, r.reader(nil)} {
		await(t, reader, `(SELECT state = 'stale' AND behind_seconds > 1 FROM pilaster.sources) AND (SELECT state = 'no writer' FROM pilaster.store)
			AND (SELECT count(*) = 2 FROM t)`)
		expectCode(t, reader.Replica, "08006", "SELECT * FROM t")
		if status, _ := get(t, reader.Process.HTTP+"/readyz"); status != http.StatusOK || metric(t, reader, "pilaster_store_writer_up") != 0 || metric(t, reader, "pilaster_behind_seconds") < 1 {
			t.Errorf("/readyz answers %d, or the metrics do not show that the writer is gone", status)
		}
		_, output := harness.Command(t, "status", "--data", reader.Dir)
		harness.Says(t, output, "The reader of file://", "The store has no writer", "Queries read a snapshot that is")
	}
	r.Start(t)
	await(t, before, "(SELECT count(*) = 3 FROM t)")
	before.Compare(t, "SELECT * FROM t")
	expectNoCopy(t, r.Process)
}
