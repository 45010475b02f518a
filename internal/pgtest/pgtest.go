// Package pgtest gives tests real PostgreSQL servers, by default of the version whose answers Pilaster gives.
//
// Every server has wal_level=logical, a cap on slot WAL, UTF8 with the C locale, and the time zone UTC. It listens
// on the loopback address and asks every role for a password. URLs log in as the superuser and have no query part.
package pgtest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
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

// VersionVariable names an environment variable: the major version of the servers.
const VersionVariable = "PILASTER_POSTGRES_VERSION"

func find(major int) (*localpg.Installation, error) {
	return localpg.FindBetween(context.Background(), major, major, os.Stderr)
}

var (
	installation = sync.OnceValues(func() (*localpg.Installation, error) {
		major, err := strconv.Atoi(cmp.Or(os.Getenv(VersionVariable), strconv.Itoa(localpg.Newest)))
		if err != nil {
			return nil, fmt.Errorf("%s must be a major version such as 15: %w", VersionVariable, err)
		}
		return find(major)
	})
	shared      atomic.Pointer[Server]
	startShared = sync.OnceValue(func() error {
		s, err := start(installation, nil)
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
	return startFor(t, installation, settings)
}

// StartVersion is Start for a given major version.
func StartVersion(t testing.TB, major int, settings ...string) *Server {
	t.Helper()
	return startFor(t, func() (*localpg.Installation, error) { return find(major) }, settings)
}

func startFor(t testing.TB, installation func() (*localpg.Installation, error), settings []string) *Server {
	t.Helper()
	s, err := start(installation, settings)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func start(installation func() (*localpg.Installation, error), settings []string) (*Server, error) {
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
	create := "CREATE DATABASE " + name + " TEMPLATE template0"
	if s.Major >= 15 {
		create += " STRATEGY file_copy"
	}
	check(t, s.administer(create))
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
