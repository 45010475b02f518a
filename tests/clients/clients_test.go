package clients

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	return string(content)
}

// newPair replicates the database of the catalog's SQL tests.
func newPair(t *testing.T) *harness.Pair {
	t.Parallel()
	return harness.NewPair(t, readFile(t, "../testdata/catalog/schema.sql")+readFile(t, "../testdata/catalog/data.sql")+"ANALYZE")
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", filepath.Base(cmd.Path), err, out[max(0, len(out)-4000):])
	}
	return string(out)
}

// output runs a client, which finds its server in the environment as libpq would.
func output(t *testing.T, server string, env []string, command ...string) string {
	t.Helper()
	u, err := url.Parse(server)
	harness.Check(t, err)
	password, _ := u.User.Password()
	cmd := exec.CommandContext(harness.Patience(t), command[0], command[1:]...)
	cmd.Env = append(append(os.Environ(), env...), "PGHOST="+u.Hostname(), "PGPORT="+u.Port(), "PGUSER="+u.User.Username(),
		"PGPASSWORD="+password, "PGDATABASE="+u.Path[1:], "PGCLIENTENCODING=UTF8")
	return run(t, cmd)
}

// compare expects a client to print the same for both servers.
func compare(t *testing.T, pair *harness.Pair, env []string, command ...string) {
	t.Helper()
	compareText(t, output(t, pair.SourceURL, env, command...), output(t, pair.Process.URL, env, command...))
}

func compareText(t *testing.T, want, got string) {
	t.Helper()
	wanted, have := strings.Split(want, "\n"), strings.Split(got, "\n")
	if len(wanted) < 10 {
		t.Fatalf("the client printed too little:\n%s", want)
	}
	for i := range max(len(wanted), len(have)) {
		if i >= min(len(wanted), len(have)) || wanted[i] != have[i] {
			excerpt := func(lines []string) string { return strings.Join(lines[max(0, i-2):min(i+4, len(lines))], "\n") }
			t.Fatalf("line %d differs. Postgres:\n%s\nPilaster:\n%s", i+1, excerpt(wanted), excerpt(have))
		}
	}
}

func TestPsql(t *testing.T) {
	pair := newPair(t)
	psql := []string{pgtest.Shared(t).Program("psql"), "--no-psqlrc", "--echo-all", "--set=ON_ERROR_STOP=1", "--file=testdata/psql.sql"}
	var want strings.Builder
	for line := range strings.Lines(output(t, pair.SourceURL, nil, psql...)) {
		// The replica's own publication is on the source alone.
		if line != "Publications:\n" && !strings.HasPrefix(line, `    "pilaster_`) {
			want.WriteString(line)
		}
	}
	compareText(t, want.String(), output(t, pair.Process.URL, nil, psql...))
}

// TestTools runs statements of the kinds that tools send, which cannot be driven without their interfaces.
func TestTools(t *testing.T) {
	pair := newPair(t)
	files, err := filepath.Glob("testdata/tools/*.sql")
	harness.Check(t, err)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			for sql := range strings.SplitSeq(strings.TrimSuffix(readFile(t, file), ";\n"), ";\n") {
				if want := pair.Compare(t, sql); want.Error != nil {
					t.Errorf("the test is wrong, as Postgres gave the error %v for\n%s", want.Error, sql)
				}
			}
		})
	}
}
