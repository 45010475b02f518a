// Package pgtest gives tests real PostgreSQL servers, of the version whose answers Pilaster gives.
//
// Every server has wal_level=logical, a cap on slot WAL, UTF8 with the C locale, and the time zone UTC. It listens
// on the loopback address and asks every role for a password. URLs log in as the superuser and have no query part.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/localpg"
)

// Server is a running PostgreSQL. Its cluster gives URL(database), Program(name), Port and Dir.
type Server struct {
	*localpg.Cluster
	shared    bool
	databases atomic.Int64
}

var (
	installation = sync.OnceValues(func() (*localpg.Installation, error) {
		return localpg.Find(context.Background(), localpg.Newest, os.Stderr)
	})
	shared      atomic.Pointer[Server]
	startShared = sync.OnceValue(func() error {
		s, err := start(nil)
		if err == nil {
			s.shared = true
			shared.Store(s)
		}
		return err
	})
)

// Main runs the tests, stops the shared server, and exits. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	if s := shared.Load(); s != nil {
		if err := s.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// Shared returns the test binary's one shared server, started on first use.
func Shared(t testing.TB) *Server {
	t.Helper()
	check(t, startShared())
	return shared.Load()
}

// Start runs a server for this test alone. Settings are name=value pairs.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := start(settings)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func start(settings []string) (*Server, error) {
	in, err := installation()
	if err != nil {
		return nil, err
	}
	cluster, err := in.Start(context.Background(), localpg.Options{Settings: settings})
	return &Server{Cluster: cluster}, err
}

// Stop shuts the server down. A clean shutdown would wait for replication clients, so it is an immediate one.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	check(t, s.Crash())
}

// Restart stops the server if it is running, and starts it on the same port.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop(t)
	check(t, s.Resume(context.Background()))
}

// NewDatabase creates an empty database and returns its URL. It and its slots are dropped when the test ends.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test_%d", s.databases.Add(1))
	check(t, s.administer("CREATE DATABASE "+name+" TEMPLATE template0 STRATEGY file_copy"))
	if s.shared {
		t.Cleanup(func() { check(t, s.dropDatabase(name)) })
	}
	return s.URL(name)
}

// dropDatabase retries, because a slot stays active for a moment after its client has gone.
func (s *Server) dropDatabase(name string) (err error) {
	for range 200 {
		err = s.administer(
			"SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = '"+name+"'",
			"DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
		if err == nil {
			break
		}
		time.Sleep(25 * time.Millisecond)
	}
	return err
}

func (s *Server) administer(statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, sql := range statements {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// Connect opens a connection that is closed when the test ends.
func Connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(context.Background(), url)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Exec runs SQL that must succeed. Without arguments it may hold several statements.
func Exec(t testing.TB, conn *pgx.Conn, sql string, args ...any) {
	t.Helper()
	if _, err := conn.Exec(context.Background(), sql, args...); err != nil {
		t.Fatalf("%v\nin: %.500s", err, sql)
	}
}

// Value runs a query that must give one value.
func Value[T any](t testing.TB, conn *pgx.Conn, sql string, args ...any) (value T) {
	t.Helper()
	if err := conn.QueryRow(context.Background(), sql, args...).Scan(&value); err != nil {
		t.Fatalf("%v\nin: %.500s", err, sql)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
