package postgres

import (
	"strings"
	"testing"

	"pilaster/capture"
	"pilaster/internal/pgtest"
)

func TestPreflightPrintsTheSQLThatMendsTheSource(t *testing.T) {
	server := pgtest.Start(t)
	r := rigOn(t, server, oneTable+"CREATE ROLE keeper; CREATE SCHEMA hidden; CREATE TABLE hidden.u (n int PRIMARY KEY); ALTER TABLE hidden.u OWNER TO keeper")
	if report := r.check(); report.Blocked() || len(report.Advice) > 0 || report.Tables != 2 {
		t.Fatalf("a fit source gave:\n%s", report)
	}
	r.asRole("")
	r.exec("ALTER SYSTEM SET wal_level = replica", "ALTER SYSTEM SET max_replication_slots = 0", "ALTER SYSTEM SET max_wal_senders = 0",
		"ALTER SYSTEM SET max_slot_wal_keep_size = -1")
	restart := func() {
		server.Restart(t)
		r.conn = pgtest.Connect(t, r.conn.Config().ConnString())
	}
	restart()

	report := r.check()
	if len(report.Blockers) != 6 || len(report.Excluded) != 2 || len(report.Advice) != 1 {
		t.Errorf("want 6 blockers, 2 tables left out and 1 piece of advice:\n%s", report)
	}
	r.options.AllowUnboundedWAL = true
	if consenting := r.check(); len(consenting.Blockers) != 5 || strings.Contains(consenting.String(), "max_slot_wal_keep_size") {
		t.Errorf("with consent to unbounded WAL:\n%s", consenting)
	}
	r.options.AllowUnboundedWAL = false
	if r.is("EXISTS (SELECT FROM pg_publication)") {
		t.Error("the preflight made a publication")
	}

	for line := range strings.Lines(report.String()) {
		r.exec(strings.Split(line, ";")...)
	}
	restart()
	if report := r.check(); report.Blocked() || len(report.Advice)+len(report.Excluded) > 0 {
		t.Fatalf("after its own remedies:\n%s", report)
	}
	r.start()
	r.equal("t")
}

func TestReplicaNeverStaysASynchronousStandby(t *testing.T) {
	r := rigOn(t, pgtest.Start(t), oneTable+"SET synchronous_commit = local")
	r.start()
	r.await()
	r.exec("ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (*)'", "SELECT pg_reload_conf()")
	r.awaitLog("commits would wait")
	r.eventually("the replica has left", func() bool { return r.is("count(*) = 0 FROM pg_stat_replication") })
	report := r.check()
	if !report.Blocked() {
		t.Fatalf("the preflight accepts a wildcard:\n%s", report)
	}
	r.exec(strings.Split(report.Blockers[0].SQL, ";")...)
	r.exec("UPDATE t SET n = 2")
	r.equal("t")
}

func TestElectable(t *testing.T) {
	for standbys, want := range map[string]bool{
		"": false, "*": true, `"*"`: true, "a, PILASTER": true, `FIRST 2 (a,"pilaster")`: true, "ANY 1(*)": true,
		"pilaster2": false, `"a, pilaster"`: false, `"a*"`: false,
	} {
		if got := electable(standbys, "pilaster"); got != want {
			t.Errorf("electable(%q) = %t", standbys, got)
		}
	}
}

func TestSeesAll(t *testing.T) {
	const snapshot = "4294967290:4294967300:4294967290,4294967298" // across a wraparound of the low 32 bits
	for id, want := range map[capture.TransactionID]bool{4294967289: true, 4294967290: false, 4294967295: true, 2: false, 3: true, 4: false, 9: false} {
		if got, err := seesAll(snapshot, []capture.TransactionID{id}); got != want || err != nil {
			t.Errorf("transaction %d: %t, %v", id, got, err)
		}
	}
}

func TestBadURLsNeverShowThePassword(t *testing.T) {
	for _, url := range []string{
		"me:hunter2@127.0.0.1/db", "host=127.0.0.1 password=hunter2", "postgres://me:hunter2@127.0.0.1:port/db",
		"postgres://me:12/hunter2@127.0.0.1/db", "postgres://me:hunter2%zz@127.0.0.1/db", "postgres://me:hunter2@127.0.0.1/db?sslmode=odd",
		"postgres://me@127.0.0.1/db?password=hunter2&connect_timeout=soon",
		"postgres://me:a@hunter2/b@127.0.0.1/db", "postgres://me:12?hunter2@127.0.0.1/db", "postgres://me:a@hunter2#b@127.0.0.1/db",
	} {
		if _, err := parseURL(url); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "URL") {
			t.Errorf("%s gave: %v", url, err)
		}
	}
}

func TestNamesAreValidatedBeforeTheyReachACommand(t *testing.T) {
	for _, name := range []string{"", "other", "pilaster_a b", "pilaster_a'", "pilaster_A", "pilaster_" + strings.Repeat("a", 50)} {
		if _, err := new(Server).Open(Attachment{Name: name}, Options{}); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestDetachLeavesNothingOnTheSource(t *testing.T) {
	r := follow(t, oneTable)
	r.stop()
	source := r.open()
	defer source.Close()
	for _, want := range []int{1, 0} {
		names, err := source.server.Replicas(patience(t))
		if err != nil || len(names) != want {
			t.Fatalf("the source has replicas %v (%v), want %d", names, err, want)
		}
		must(t, source.Detach(patience(t)))
	}
}
