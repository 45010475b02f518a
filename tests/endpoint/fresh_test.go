package endpoint

import (
	"fmt"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/conversation"
	"pilaster/tests/harness"
)

func TestConnectionReadsItsOwnWrites(t *testing.T) {
	r := sharedRig(t)
	for _, read := range []string{"strong", "safe"} {
		conn := pgtest.Connect(t, r.URL+"?synchronous_commit=off&pilaster.read="+read)
		for i := range 100 {
			want := fmt.Sprint(read, i)
			pgtest.Exec(t, conn, "update t set b = $1 where a = 1", want)
			if got := pgtest.Value[string](t, conn, "select b from t where a = 1 and version() like '%Pilaster%'"); got != want {
				t.Fatalf("read %s after writing %s", got, want)
			}
		}
		// A rewrite has the table copied again, during which other safe reads go back in time.
		pgtest.Exec(t, conn, "insert into log default values; alter table log alter note type text using 'rewritten "+read+"'")
		if got := pgtest.Value[string](t, conn, "select min(note) from log"); got != "rewritten "+read {
			t.Errorf("read %s after a rewrite", got)
		}
	}
}

func TestEachStatementSeesWhatOthersHaveCommitted(t *testing.T) {
	r := sharedRig(t)
	committed, repeatable := r.connect(t), r.connect(t)
	pgtest.Exec(t, committed, "begin; declare c cursor for select count(*) from t")
	pgtest.Exec(t, repeatable, "begin isolation level repeatable read, read only; select from t")
	for want := 4; want < 30; want++ {
		r.Write(t, "insert into t values ($1)", want)
		if got := pgtest.Value[int](t, committed, "select count(*) from t"); got != want {
			t.Fatalf("counted %d rows of %d", got, want)
		}
	}
	if cursor, kept := pgtest.Value[int](t, committed, "fetch c"), pgtest.Value[int](t, repeatable, "select count(*) from t"); cursor != 3 || kept != 3 {
		t.Errorf("a cursor counted %d rows and a repeatable read %d, where there had been 3", cursor, kept)
	}
	// The primary does not have that snapshot.
	refusal(t, repeatable, "25006", "select pg_advisory_lock(1)")

	// A statement is also described by the tables of now.
	r.Write(t, "alter table child add added int")
	_, err := committed.Prepare(t.Context(), "", "select added from child")
	harness.Check(t, err)

	// Parse and Bind that arrive together share a wait for the source, and no later Bind has a part in it.
	raw := conversation.Open(t, r.URL)
	raw.Exchange(t, "P last - select max(a) || ' is last' from t | S")
	for i := 100; i < 130; i++ {
		raw.Exchange(t, []string{"P - - select 1 from t | B - - - - | E - 0 | S", "P - - select nope from t | B - - - - | E - 0 | S"}[i%2])
		r.Write(t, "insert into t values ($1)", i)
		hears(t, raw.Exchange(t, []string{"", "", "P - - table child | "}[i%3]+"B - last - - | E - 0 | S"), fmt.Sprint(i, " is last"))
	}

	r.Write(t, "create or replace view plain as select a, b from t where noted('replaced') = 1 and a = 1")
	if pgtest.Exec(t, committed, "select * from plain"); isOnReplica(t, committed) {
		t.Error("a view that has just begun to write was read on the replica")
	}
}

func TestRoleKeepsItsDefaults(t *testing.T) {
	r := sharedRig(t)
	// A superuser's setting outlasts the change to a role that could not have made it.
	super := pgtest.Connect(t, as(t, r.URL, r.Source.Config().User, r.Source.Config().Password))
	pgtest.Exec(t, super, "set session_replication_role = replica; set session authorization app; set role clerk")
	const who = "insert into t values (9) returning concat_ws(' ', session_user, current_user, current_setting('session_replication_role'))"
	if got := pgtest.Value[string](t, super, who); got != "app clerk replica" {
		t.Errorf("the write ran as %s", got)
	}

	r.Write(t, fmt.Sprintf(`alter role app in database %s set default_transaction_isolation = serializable;
		alter role app in database %[1]s set work_mem = '9MB'`, r.Source.Config().Database))
	conn := pgtest.Connect(t, r.URL+"?my.name=first")
	pgtest.Exec(t, conn, "set work_mem = '4MB'; set my.name = 'second'")
	const show = "select current_setting('work_mem') || ' ' || current_setting('my.name') from nextval('numbers')"
	chosen := pgtest.Value[string](t, conn, show)
	pgtest.Exec(t, conn, "reset work_mem; reset my.name")
	if reset := pgtest.Value[string](t, conn, show); chosen != "4MB second" || reset != "9MB first" {
		t.Errorf("the primary had %s, and after RESET %s", chosen, reset)
	}
	if pgtest.Exec(t, conn, "begin"); isOnReplica(t, conn) {
		t.Error("a serializable transaction reads the replica")
	}
	if got, want := conn.PgConn().ParameterStatus("server_version"), r.Source.PgConn().ParameterStatus("server_version"); got != want {
		t.Errorf("the version is %s, and the primary's %s", got, want)
	}

	// Reads are refused for as long as the primary has a setting that they would have to ignore.
	pgtest.Exec(t, conn, "set transform_null_equals = on; commit")
	refusal(t, conn, "0A000", "select 1")
	pgtest.Exec(t, conn, "reset transform_null_equals")
	pgtest.Exec(t, conn, "select 1")
	pgtest.Exec(t, conn, "begin; delete from log")
	refusal(t, conn, "22023", "set pilaster.read = 'nonsense'")
	refusal(t, conn, "25P02", "select 1")
}
