package access

import (
	"errors"
	"flag"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

var (
	seed   = flag.Uint64("seed", 1, "of the grants and statements that are drawn")
	rounds = flag.Int("rounds", 4, "how many sets of grants are drawn")
)

func TestMain(m *testing.M) { harness.Main(m) }

// as returns a URL with another user, whose password is its name unless one is given.
func as(t testing.TB, address, user string, password ...string) string {
	parsed, err := url.Parse(address)
	harness.Check(t, err)
	parsed.User = url.UserPassword(user, append(password, user)[0])
	return parsed.String()
}

// session is one role's connections to both servers. Its reads of the replica are strong.
type session struct {
	role            string
	source, replica *pgx.Conn
}

func logIn(t testing.TB, pair *harness.Pair, role string) *session {
	t.Helper()
	s := &session{role, pgtest.Connect(t, as(t, pair.SourceURL, role)), pgtest.Connect(t, as(t, pair.Process.URL, role))}
	pgtest.Exec(t, s.replica, "SET pilaster.read = 'strong'")
	return s
}

func fetch(t testing.TB, conn *pgx.Conn, sql string) *answer.Answer {
	t.Helper()
	a, err := answer.Fetch(t.Context(), conn, sql)
	if err != nil {
		t.Fatalf("%s\n%v", sql, err)
	}
	return a
}

// compare returns Postgres's answer.
func (s *session) compare(t testing.TB, sql string) *answer.Answer {
	t.Helper()
	want, got := fetch(t, s.source, sql), fetch(t, s.replica, sql)
	if err := answer.Compare(sql, want, got); err != nil {
		t.Errorf("as %s: %s\n%v", s.role, sql, err)
	}
	return want
}

func (s *session) both(t testing.TB, sql string) {
	t.Helper()
	pgtest.Exec(t, s.source, sql)
	pgtest.Exec(t, s.replica, sql)
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	} else if err != nil {
		return err.Error()
	}
	return ""
}

// expect checks the replica's answer where Postgres has none: a SQLSTATE, or the rows between commas.
func expect(t testing.TB, conn *pgx.Conn, sql, want string) {
	t.Helper()
	a := fetch(t, conn, sql)
	var rows []string
	for _, row := range a.Rows {
		rows = append(rows, strings.ReplaceAll(strings.Join(row, " "), answer.Null, "null"))
	}
	got := strings.Join(rows, ", ")
	if a.Error != nil {
		got = a.Error.Code
	}
	if got != want {
		t.Errorf("as %s: %s\n got %s (%v)\nwant %s", conn.Config().User, sql, got, a.Error, want)
	}
}

// ownServer replicates a server of the test's own, since roles belong to a whole server.
func ownServer(t testing.TB, setup string, flags ...string) (*pgtest.Server, *harness.Pair) {
	server := pgtest.Start(t)
	source := server.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), setup)
	return server, harness.Replicate(t, source, t.TempDir(), flags...)
}
