package pgwire_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/pgtest"
	"pilaster/query"
	"pilaster/safets"
	"pilaster/server/pgwire"
	"pilaster/tests/twin"
)

// lagging is a replica that catches up with its source only when asked to.
type lagging struct {
	t              *testing.T
	source, client *pgx.Conn
	clock          *safets.Clock

	mu      sync.Mutex
	pending *safets.Version
	refusal error
}

func newLagging(t *testing.T) *lagging {
	l := &lagging{t: t, source: pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))}
	pgtest.Exec(t, l.source, "create table t (a int); insert into t values (1)")
	l.clock = twin.Copy(t, l.source)
	l.client = pgtest.Connect(t, twin.Serve(t, &query.Database{Name: "db", Clock: l.clock, AwaitSource: l.catchUp}, pgwire.Options{}))
	return l
}

func (l *lagging) write(sql string) {
	pgtest.Exec(l.t, l.source, sql)
	next := twin.Copy(l.t, l.source).Current()
	l.mu.Lock()
	defer l.mu.Unlock()
	next.Epoch, l.pending = l.clock.Current().Epoch+1, &next
}

func (l *lagging) catchUp(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending != nil {
		l.clock.Publish(*l.pending)
		l.pending = nil
	}
	return l.refusal
}

func (l *lagging) apply(sql string) {
	l.write(sql)
	check(l.t, l.catchUp(l.t.Context()))
}

func (l *lagging) wantRows(want int) {
	l.t.Helper()
	if got := pgtest.Value[int](l.t, l.client, "select count(*) from t"); got != want {
		l.t.Errorf("the client sees %d rows, want %d", got, want)
	}
}

func TestTransactionHoldsOneSnapshot(t *testing.T) {
	l := newLagging(t)
	pgtest.Exec(t, l.client, "begin isolation level read committed")
	l.apply("insert into t values (2)")
	l.wantRows(2)
	l.apply("insert into t values (3)")
	pgtest.Exec(t, l.client, "savepoint a; declare held cursor with hold for select count(*) from t; release a")
	l.wantRows(2)
	if l.clock.LowWaterMark() == l.clock.Current().Epoch {
		t.Error("the transaction does not hold the low water mark back")
	}
	pgtest.Exec(t, l.client, "commit")
	l.wantRows(3)
	if l.clock.LowWaterMark() != l.clock.Current().Epoch {
		t.Error("a snapshot outlives its transaction")
	}
	if got := pgtest.Value[int](t, l.client, "fetch held"); got != 2 {
		t.Errorf("the cursor sees %d rows, want 2", got)
	}
}

func TestSnapshotIsReleasedHoweverATransactionEnds(t *testing.T) {
	l := newLagging(t)
	for _, end := range []func(){
		func() { pgtest.Exec(t, l.client, "rollback") },
		func() {
			wantCode(t, run(t, l.client, "select 1 / 0"), "22012")
			pgtest.Exec(t, l.client, "commit")
		},
		func() { check(t, l.client.Close(t.Context())) },
	} {
		pgtest.Exec(t, l.client, "begin; declare c cursor for select generate_series(1, 100000) from t order by 1; fetch c")
		l.apply("insert into t values (2)")
		end()
		eventually(t, "the snapshot is released", func() bool { return l.clock.LowWaterMark() == l.clock.Current().Epoch })
	}
}

func TestStrongReads(t *testing.T) {
	l := newLagging(t)
	l.write("insert into t values (2)")
	l.wantRows(1)
	pgtest.Exec(t, l.client, "set pilaster.read = 'strong'")
	l.wantRows(2)
	l.write("create table fresh (a int)")
	pgtest.Exec(t, l.client, "select * from fresh where a = $1", 1)

	pgtest.Exec(t, l.client, "reset pilaster.read; commit; begin; select 1; set local pilaster.read = 'strong'")
	wantCode(t, run(t, l.client, "select 1"), "25001")
	pgtest.Exec(t, l.client, "rollback; set pilaster.read = 'strong'")
	wantCode(t, run(t, l.client, "set pilaster.read = 'eventual'"), "22023")

	l.mu.Lock()
	l.refusal = errors.New("the source is down")
	l.mu.Unlock()
	if err := run(t, l.client, "select 1"); err == nil || !strings.Contains(err.Error(), "the source is down") {
		t.Errorf("a strong read without the source gave %v", err)
	}
}

func TestPreparedStatementFollowsTheCatalog(t *testing.T) {
	l := newLagging(t)
	_, err := l.client.Prepare(t.Context(), "all", "select * from t")
	check(t, err)
	l.wantRows(1)
	l.apply("drop table t; create table t as select 1 as a, 2 as b from generate_series(1, 4)")
	l.wantRows(4)
	wantCode(t, run(t, l.client, "all"), "0A000")
}

func TestExplain(t *testing.T) {
	l := newLagging(t)
	for sql, wanted := range map[string][]string{
		"explain select * from t":                                      {"Scan on t", "rows="},
		"explain analyze select * from t where a > 0":                  {"actual", "Planning Time", "Execution Time"},
		"explain (format json, analyze) select * from t x where a > 0": {`"Relation Name": "t"`, `"Plan Rows": `, `"Actual Rows": `, "a > 0"},
		"explain (verbose, summary) declare c cursor for table t":      {"Scan", "Planning Time"},
	} {
		rows, _ := l.client.Query(t.Context(), sql)
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		check(t, err)
		if text := strings.Join(lines, "\n"); slices.ContainsFunc(wanted, func(part string) bool { return !strings.Contains(text, part) }) {
			t.Errorf("%s lacks one of %q:\n%s", sql, wanted, text)
		}
	}
	wantCode(t, run(t, l.client, "insert into t values ($1)", 1), "25006")
	wantCode(t, run(t, l.client, "explain analyze delete from t"), "25006")
	wantCode(t, run(t, l.client, "explain (format yaml) select 1"), "0A000")
}

func TestProcedureArguments(t *testing.T) {
	db, calls := emptyDatabase(), make(chan []string, 1)
	db.Procedures = map[string]query.Procedure{"note": func(_ context.Context, call *query.Call) error {
		calls <- call.Args
		return nil
	}}
	conn := pgtest.Connect(t, twin.Serve(t, db, pgwire.Options{}))
	pgtest.Exec(t, conn, "call pilaster.note('a' || 'b', 1 + 1, $1)", "c")
	if got := <-calls; !slices.Equal(got, []string{"ab", "2", "c"}) {
		t.Errorf("the procedure got %q", got)
	}
	wantCode(t, run(t, conn, "call pilaster.note(null)"), "22004")
	wantCode(t, run(t, conn, "call note()"), "42883")
}

func TestReaderIsToldWhenTheReplicaIsFarBehind(t *testing.T) {
	source := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	pgtest.Exec(t, source, "create table t (a int)")
	var behind atomic.Int64
	database := &query.Database{Name: "db", Clock: twin.Copy(t, source), Behind: func() time.Duration { return time.Duration(behind.Load()) }}
	config, err := pgx.ParseConfig(twin.Serve(t, database, pgwire.Options{}))
	check(t, err)
	var notices []string
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { notices = append(notices, n.Message) }
	client, err := pgx.ConnectConfig(t.Context(), config)
	check(t, err)
	defer client.Close(t.Context())
	for _, lag := range []time.Duration{59 * time.Second, 61 * time.Second} {
		behind.Store(int64(lag))
		pgtest.Exec(t, client, "select 1")
		pgtest.Exec(t, client, "begin; table t; table t; commit")
	}
	if want := []string{"the replica is 1m1s behind its source"}; !slices.Equal(notices, want) {
		t.Errorf("the client was told %q, want %q", notices, want)
	}
}
