package tests

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

var fullSize = flag.Bool("full", false, "run the tests of size at their full sizes")

// sized chooses between the quick case and the full one.
func sized(quick, full int) int {
	if *fullSize {
		return full
	}
	return quick
}

const drifted = 3 // verify's exit status

// keepWriting repeats a transaction on the source until the test ends.
func keepWriting(t *testing.T, source, sql string) {
	conn := pgtest.Connect(t, source)
	var writing sync.WaitGroup
	t.Cleanup(writing.Wait)
	writing.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(time.Millisecond) {
			if _, err := conn.Exec(context.Background(), sql); err != nil {
				t.Errorf("a write to the source failed: %v", err)
				return
			}
		}
	})
}

// plant runs statements whose word "sound" reaches the replica as "wrong".
func plant(t *testing.T, pair *harness.Pair, relay *harness.Relay, sql string) {
	defer relay.Garble("sound", "wrong")()
	pair.Write(t, sql)
	pgtest.Exec(t, pair.Replica, "SELECT count(*) FROM pilaster.tables")
}

func relayed(t *testing.T, source, setup string) (*harness.Pair, *harness.Relay) {
	pgtest.Exec(t, pgtest.Connect(t, source+"?client_encoding=UTF8"), setup)
	relay := harness.NewRelay(t, source)
	return harness.Replicate(t, relay.URL, t.TempDir()), relay
}

func TestVerifyFindsOneValueUnderWrites(t *testing.T) {
	rows := sized(120_000, 10_000_000)
	source := pgtest.Shared(t).NewDatabase(t)
	pair, relay := relayed(t, source, fmt.Sprintf(`
		CREATE TABLE orders (id int PRIMARY KEY, total numeric(9, 2), placed timestamptz, note text);
		INSERT INTO orders SELECT i, i %% 9973 / 7.0, '2024-01-01'::timestamptz + i * interval '1 s', 'note ' || i %% 1000 FROM generate_series(1, %d) i;
		CREATE TABLE events (n int, at timestamptz); ALTER TABLE events REPLICA IDENTITY FULL`, rows))
	for _, first := range []int{1, 1001} {
		keepWriting(t, source, fmt.Sprintf(`UPDATE orders SET total = total + 1 WHERE id = (SELECT %d + (random() * 999)::int);
			INSERT INTO events VALUES (1, now())`, first))
	}
	began := time.Now()
	harness.Says(t, pair.Verify(t, 0), "public.orders: equal at", "public.events: equal at")
	t.Logf("%d rows were found equal in %s", rows, time.Since(began))

	plant(t, pair, relay, "UPDATE orders SET note = 'sound' WHERE id = 77777")
	began = time.Now()
	output := pair.Verify(t, drifted)
	t.Logf("the difference was found in %s:\n%s", time.Since(began), output)
	if harness.Says(t, output, "key (id)=(77777) has other values", "public.events: equal"); strings.Count(output, "key (") != 1 {
		t.Errorf("more than one key is named:\n%s", output)
	}
	pair.Verify(t, 0, "--tables", "!orders")
	harness.Says(t, pair.Verify(t, 0, "--repair"), "public.orders: DIFFERS", "public.orders: equal")
	pair.Compare(t, "SELECT note FROM orders WHERE id = 77777")
}

// The encoding makes Postgres hash text in another way than the replica would.
func TestVerifyNamesEveryKindOfDifference(t *testing.T) {
	server := pgtest.Start(t)
	pgtest.Exec(t, pgtest.Connect(t, server.URL("postgres")), "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
	pair, relay := relayed(t, server.URL("latin"), `
		CREATE TABLE "odd, ""name" (a text, b int, "é" text, PRIMARY KEY (a, b)); INSERT INTO "odd, ""name" VALUES ('ß', 1, 'ø');
		CREATE TABLE bag (word text); ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag VALUES ('sound'), (NULL), ('');
		CREATE TABLE many (id int PRIMARY KEY, word text) PARTITION BY RANGE (id); CREATE TABLE leaf PARTITION OF many DEFAULT;
		CREATE TABLE keyless (n int)`)
	harness.Says(t, pair.Verify(t, 0), "public.keyless: not compared: it is left out", "equals its source (tables: 3)")

	plant(t, pair, relay, `INSERT INTO "odd, ""name" VALUES (E'sound\n', 2); INSERT INTO bag VALUES ('sound');
		INSERT INTO many SELECT i, 'sound' FROM generate_series(1, 60) i`)
	harness.Says(t, pair.Verify(t, drifted),
		`"key (a, b)=(\"sound\n\",2)" is missing from the replica`, `"key (a, b)=(\"wrong\n\",2)" is only in the replica`,
		"row (sound) has 2 copies on the source and 1 in the replica", "key (id)=(50) has other values in the replica\n  and more", "in 3 of 3 tables")
	harness.Says(t, pair.Verify(t, drifted, "--tables", `odd\, "name,many`), "in 2 of 2 tables")
	harness.Says(t, pair.Verify(t, 1, "--tables", "absent"), `"absent" matches no table`)
	harness.Says(t, pair.Verify(t, 1, "--database", "other"), "only: latin")
	harness.Says(t, pair.Verify(t, 2, "--load", "0"), "--load")
	pair.Verify(t, 0, "--repair")
	harness.Check(t, pair.Process.Shutdown())
	harness.Says(t, pair.Verify(t, 1), "no Pilaster is running")
}

func TestReplicaAdvancesWhileVerifyWaitsForAnOpenTransaction(t *testing.T) {
	pair := harness.NewPair(t, oneTable)
	open := pgtest.Connect(t, pair.SourceURL)
	pgtest.Exec(t, open, "BEGIN; INSERT INTO t VALUES (0)")
	verified, caller := make(chan error), pgtest.Connect(t, pair.Process.URL)
	go func() {
		_, err := caller.Exec(harness.Patience(t), "CALL pilaster.verify()")
		verified <- err
	}()
	harness.Check(t, pair.Process.Await(harness.Patience(t), "the slot to wait", func() bool {
		return pgtest.Value[bool](t, pair.Source, "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'")
	}))
	for id := range 5 {
		pair.Write(t, "INSERT INTO t VALUES ($1)", 10+id)
		pair.Compare(t, "TABLE t")
	}
	harness.Says(t, pair.Verify(t, 1), "being verified already")
	pgtest.Exec(t, open, "COMMIT")
	harness.Check(t, <-verified)
}
