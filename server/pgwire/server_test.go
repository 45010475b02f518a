package pgwire_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/catalog"
	"pilaster/internal/pgtest"
	"pilaster/internal/types"
	"pilaster/query"
	"pilaster/query/bind"
	"pilaster/safets/safetstest"
	"pilaster/server/auth"
	"pilaster/server/pgwire"
	"pilaster/tests/conversation"
	"pilaster/tests/twin"
)

func emptyDatabase() *query.Database {
	cat := new(catalog.Catalog).Apply(catalog.Edit{Database: &catalog.Database{Name: "db"}})
	return &query.Database{Name: "db", Clock: safetstest.Clock(cat, nil)}
}

func wantCode(t testing.TB, err error, code string) {
	t.Helper()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != code {
		t.Errorf("got %v, want SQLSTATE %s", err, code)
	}
}

func run(t testing.TB, conn *pgx.Conn, sql string, args ...any) error {
	_, err := conn.Exec(t.Context(), sql, args...)
	return err
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(conversation.Patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestLogin(t *testing.T) {
	good := twin.Serve(t, emptyDatabase(), pgwire.Options{})
	for bad, code := range map[string]string{
		strings.Replace(good, twin.Password, "wrong", 1): "28P01",
		strings.Replace(good, auth.User, "nobody", 1):    "28P01",
		good + "x":                       "3D000",
		good + "?timezone=Nowhere":       "22023",
		good + "?nope=1":                 "42704",
		good + "?client_encoding=EUC_JP": "0A000",
		good + "?replication=database":   "0A000",
		good + "?options=-x":             "42601",
	} {
		_, err := pgx.Connect(t.Context(), bad)
		wantCode(t, err, code)
	}
	conn := pgtest.Connect(t, good+"?max_protocol_version=3.2&options=-c%20timezone%3DAsia/Tokyo%20--application-name%3Da%5C%20b")
	pgtest.Exec(t, conn, "set timezone = 'UTC'; reset all")
	for name, want := range map[string]string{"TimeZone": "Asia/Tokyo", "application_name": "a b", "server_version": "18.0"} {
		if got := conn.PgConn().ParameterStatus(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestPsql(t *testing.T) {
	dir := t.TempDir()
	certificate, err := auth.Certificate(dir, "", "")
	check(t, err)
	base := twin.Serve(t, emptyDatabase(), pgwire.Options{TLS: certificate})
	for _, options := range []string{
		"sslmode=disable", "sslmode=require&channel_binding=require", "sslmode=require&channel_binding=disable",
		"sslmode=require&sslnegotiation=direct", "max_protocol_version=3.2", "sslmode=verify-full&sslrootcert=" + filepath.Join(dir, "tls.pem"),
	} {
		psql := exec.CommandContext(t.Context(), pgtest.Shared(t).Program("psql"), "-XAt", "-v", "ON_ERROR_STOP=1", base+"?"+options)
		psql.Stdin = strings.NewReader(`select 1, 'é';
			select $1::int + 1 \bind 4 \g
			select 1.5 as n \gset
			\set FETCH_COUNT 1
			select :n union all select 2 order by 1;
			\copy (select 'a,b') to stdout csv`)
		if out, err := psql.CombinedOutput(); err != nil || string(out) != "1|é\n5\n1.5\n2\n\"a,b\"\n" {
			t.Errorf("with %s: %v\n%s", options, err, out)
		}
	}
}

func TestPgxInEveryMode(t *testing.T) {
	both := twin.New(t, readFile(t, "schema.sql"))
	moment := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	values := func(url string) string {
		rows, _ := pgtest.Connect(t, url).Query(t.Context(),
			"select * from kinds where i8 < $1 and tx <> $2 and (tz > $3 or n2 < $4) and $5 order by i2", 4, "x", moment, 0.5, true)
		all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
		check(t, err)
		return fmt.Sprint(len(all), all)
	}
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		option := "?default_query_exec_mode=" + mode
		if want, got := values(both.PostgresURL+option), values(both.PilasterURL+option); got != want || !strings.HasPrefix(got, "2 ") {
			t.Errorf("%s:\n got %s\nwant %s", mode, got, want)
		}
	}
}

func TestSessionsShareStatements(t *testing.T) {
	both := twin.New(t, readFile(t, "schema.sql"))
	var sessions sync.WaitGroup
	for id := range 6 {
		conn := pgtest.Connect(t, both.PilasterURL)
		sessions.Go(func() {
			for i := range 50 {
				var got int
				err := conn.QueryRow(t.Context(), "select count(*) + $1 from t join t as u using (a) where a <= $2", id, i%5).Scan(&got)
				if err != nil || got != id+i%5 {
					t.Errorf("got %d, %v, want %d", got, err, id+i%5)
				}
			}
		})
	}
	sessions.Wait()
}

// blocking returns a database whose procedure block reports that it has started, and then why it was stopped.
func blocking() (db *query.Database, events chan error) {
	db, events = emptyDatabase(), make(chan error, 2)
	db.Procedures = map[string]query.Procedure{"block": func(ctx context.Context, _ *query.Call) error {
		events <- nil
		<-ctx.Done()
		events <- context.Cause(ctx)
		return ctx.Err()
	}}
	return db, events
}

func TestCancel(t *testing.T) {
	db, _ := blocking()
	base := twin.Serve(t, db, pgwire.Options{MaxConnections: 2})
	for _, version := range []string{"3.0", "3.2"} {
		conn := pgtest.Connect(t, base+"?max_protocol_version="+version)
		for _, sql := range []string{"select pg_sleep(600)", "select count(*) from generate_series(1, 1e12::int8)"} {
			result := make(chan error, 1)
			go func() { result <- run(t, conn, sql) }()
			eventually(t, "the query is cancelled", func() bool {
				check(t, conn.PgConn().CancelRequest(t.Context()))
				return len(result) > 0
			})
			wantCode(t, <-result, "57014")
			// A request that arrives between statements has no effect.
			check(t, conn.PgConn().CancelRequest(t.Context()))
			pgtest.Exec(t, conn, "select 1")
		}
	}
}

func TestLeavingStopsTheStatement(t *testing.T) {
	db, events := blocking()
	conn := conversation.Open(t, twin.Serve(t, db, pgwire.Options{}))
	conn.Frontend.Send(conversation.Message(t, "call pilaster.block()"))
	check(t, conn.Frontend.Flush())
	check(t, <-events)
	check(t, conn.Conn.Close())
	eventually(t, "the statement stops", func() bool { return len(events) > 0 })
}

func TestPanicFailsOneStatement(t *testing.T) {
	db := emptyDatabase()
	db.Views = []*bind.SystemView{{
		Schema: "pilaster", Name: "broken", Columns: []catalog.Column{{Name: "a", Type: types.Int4}},
		Load: func(*catalog.Catalog) ([][]types.Value, error) { panic("in a worker") },
	}}
	db.Procedures = map[string]query.Procedure{"broken": func(context.Context, *query.Call) error { panic("in the session") }}
	conn := pgtest.Connect(t, twin.Serve(t, db, pgwire.Options{}))
	for _, sql := range []string{"select * from pilaster.broken", "call pilaster.broken()"} {
		wantCode(t, run(t, conn, sql), "XX000")
		pgtest.Exec(t, conn, "select 1")
	}
}

func TestConnectionLimit(t *testing.T) {
	base := twin.Serve(t, emptyDatabase(), pgwire.Options{MaxConnections: 1})
	first := pgtest.Connect(t, base)
	_, err := pgx.Connect(t.Context(), base)
	wantCode(t, err, "53300")
	check(t, first.Close(t.Context()))
	eventually(t, "there is room again", func() bool {
		conn, err := pgx.Connect(t.Context(), base)
		return err == nil && conn.Close(t.Context()) == nil
	})
}

func TestIdleSessionsEnd(t *testing.T) {
	base := twin.Serve(t, emptyDatabase(), pgwire.Options{})
	for sql, code := range map[string]string{
		"set idle_session_timeout = 20":                       "57P05",
		"begin; set idle_in_transaction_session_timeout = 20": "25P03",
		"begin; set transaction_timeout = 20":                 "25P04",
	} {
		conn := conversation.Open(t, base)
		if got := fmt.Sprint(conn.Exchange(t, sql), conn.Receive(t)); !strings.Contains(got, "FATAL "+code+" closed") {
			t.Errorf("%s: got %s", sql, got)
		}
	}
}

func BenchmarkQueries(b *testing.B) {
	both := twin.New(b, `create table wide as select n::int8 as id, n % 1000 as small, (n / 7.0)::numeric(12, 2) as price,
		md5(n::text) as name, date '2020-01-01' + n % 2000 as day, timestamptz '2020-01-01' + n * interval '1.5 s' as at
		from generate_series(1, 200000) n; alter table wide add primary key (id); analyze`)
	for _, server := range [][2]string{{"postgres", both.PostgresURL}, {"pilaster", both.PilasterURL}} {
		conn := pgtest.Connect(b, server[1]).PgConn()
		drain := func(b *testing.B, rows *pgconn.ResultReader) {
			_, err := rows.Close()
			check(b, err)
		}
		drain(b, conn.ExecParams(b.Context(), "select", nil, nil, nil, nil)) // waits for the parser
		for _, c := range []struct {
			name, sql string
			formats   []int16
		}{
			{"constant", "select 1", nil}, {"lookup", "select * from wide where id = 77777", nil},
			{"text", "select * from wide", nil}, {"binary", "select * from wide", []int16{1}},
		} {
			b.Run(server[0]+"/"+c.name, func(b *testing.B) {
				for b.Loop() {
					drain(b, conn.ExecParams(b.Context(), c.sql, nil, nil, nil, c.formats))
				}
			})
		}
		b.Run(server[0]+"/uncached", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				drain(b, conn.ExecParams(b.Context(), fmt.Sprint("select * from wide where id = ", i), nil, nil, nil, nil))
			}
		})
	}
}
