package endpoint

import (
	"errors"
	"flag"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/pgtest"
	"pilaster/tests/conversation"
	"pilaster/tests/harness"
)

var (
	seed     = flag.Uint64("seed", 1, "of the sessions that are drawn")
	sessions = flag.Int("sessions", 25, "how many sessions are drawn")
)

func TestMain(m *testing.M) { harness.Main(m) }

// The application's role owns the objects, and is no superuser.
const roles = "CREATE ROLE clerk; CREATE ROLE app LOGIN PASSWORD 'app' IN ROLE clerk"

var sharedRoles sync.Once

func sharedServer(t testing.TB) *pgtest.Server {
	server := pgtest.Shared(t)
	sharedRoles.Do(func() { pgtest.Exec(t, pgtest.Connect(t, server.URL("postgres")), roles) })
	return server
}

func ownServer(t testing.TB, settings ...string) *pgtest.Server {
	server := pgtest.Start(t, settings...)
	pgtest.Exec(t, pgtest.Connect(t, server.URL("postgres")), roles)
	return server
}

func asApp(t testing.TB, address string) string { return as(t, address, "app", "app") }

func as(t testing.TB, address, user, password string) string {
	parsed, err := url.Parse(address)
	harness.Check(t, err)
	parsed.User = url.UserPassword(user, password)
	return parsed.String()
}

// newDatabase returns the superuser's URL of one with the schema.
func newDatabase(t testing.TB, server *pgtest.Server) string {
	schema, err := os.ReadFile("testdata/schema.sql")
	harness.Check(t, err)
	address := server.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, address), "GRANT ALL ON SCHEMA public TO app; SET ROLE app; "+string(schema))
	return address
}

// rig is an endpoint before a primary.
type rig struct {
	*harness.Pair
	// URL is the application's.
	URL string
}

func newRig(t testing.TB, source string) *rig {
	pair := harness.Replicate(t, source, t.TempDir(), "--passthrough", "--open-metrics")
	return &rig{pair, asApp(t, pair.Process.URL)}
}

func sharedRig(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, newDatabase(t, sharedServer(t)))
}

func (r *rig) connect(t testing.TB) *pgx.Conn {
	return pgtest.Connect(t, r.URL+"?default_query_exec_mode=simple_protocol")
}

func (r *rig) metric(t testing.TB, name string) int {
	t.Helper()
	response, err := http.Get(r.Process.HTTP + "/metrics")
	harness.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
	value, _, _ := strings.Cut(rest, "\n")
	n, err := strconv.ParseFloat(value, 64)
	harness.Check(t, err)
	return int(n)
}

const (
	onPrimary   = `pilaster_passthrough_statements_total{runs_on="primary"}`
	onReplica   = `pilaster_passthrough_statements_total{runs_on="replica"}`
	connections = "pilaster_passthrough_connections"
)

// await polls until a condition holds.
func (r *rig) await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	harness.Check(t, r.Process.Await(harness.Patience(t), what, holds))
}

// twins returns what opens a connection to the endpoint, and one to a database that began as its primary did.
func twins(t *testing.T, server *pgtest.Server) func(*testing.T) (postgres, endpoint *conversation.Conn) {
	twin, r := asApp(t, newDatabase(t, server)), newRig(t, newDatabase(t, server))
	return func(t *testing.T) (postgres, endpoint *conversation.Conn) {
		postgres, endpoint = conversation.Open(t, twin), conversation.Open(t, r.URL)
		postgres.Twin, endpoint.Twin = true, true
		return postgres, endpoint
	}
}

// refusal runs a statement that must fail with the given SQLSTATE.
func refusal(t testing.TB, conn *pgx.Conn, code, sql string) pgconn.PgError {
	t.Helper()
	_, err := conn.Exec(harness.Patience(t), sql)
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || failure.Code != code {
		t.Fatalf("%s\ngot %v, want %s", sql, err, code)
	}
	return *failure
}
