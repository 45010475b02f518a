//go:build runtimes

package clients

import (
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

// python returns the environment in which the clients are found.
func python(t *testing.T) []string {
	version := strings.TrimSpace(run(t, exec.Command("python3", "-c", "import sys; print(sys.implementation.cache_tag)")))
	dir := harness.Install(t, version, "python3", "-m", "pip", "install", "--quiet", "--target=.",
		"psycopg[binary]==3.3.11", "asyncpg==0.32.0", "SQLAlchemy==2.1.10", "pandas==3.1.2")
	return []string{"PYTHONPATH=" + dir}
}

func TestPython(t *testing.T) {
	pair, env := newPair(t), python(t)
	for _, client := range []string{"psycopg", "asyncpg", "sqlalchemy"} {
		t.Run(client, func(t *testing.T) {
			compare(t, pair, env, "python3", "testdata/use_"+client+".py")
		})
	}
}

func TestPythonApplicationRunsThroughTheEndpoint(t *testing.T) {
	t.Parallel()
	pair, env := harness.NewPair(t, "", "--passthrough"), python(t)
	endpoint, err := url.Parse(pair.SourceURL)
	harness.Check(t, err)
	endpoint.Host = pair.Replica.PgConn().Conn().RemoteAddr().String()
	program := []string{"python3", "testdata/application.py"}
	// Each report ends with the server that computed it.
	want := strings.ReplaceAll(output(t, pgtest.Shared(t).NewDatabase(t), env, program...), "by Postgres", "by Pilaster")
	compareText(t, want, output(t, endpoint.String(), env, program...))
	if rows := pair.CompareTables(t); rows == 0 {
		t.Error("nothing was written")
	}
}

func TestNode(t *testing.T) {
	pair := newPair(t)
	dir := harness.Install(t, "node", "npm", "install", "--silent", "--ignore-scripts", "--prefix=.", "pg@8.23.1", "pg-cursor@2.22.1")
	compare(t, pair, []string{"NODE_PATH=" + filepath.Join(dir, "node_modules")}, "node", "testdata/use_pg.js")
}

func TestJDBC(t *testing.T) {
	pair := newPair(t)
	dir := harness.Install(t, "pgjdbc", "mvn", "--batch-mode", "--quiet", "dependency:copy", "-Dartifact=org.postgresql:postgresql:42.7.15", "-DoutputDirectory=.")
	compare(t, pair, nil, "java", "-Duser.timezone=Europe/Oslo", "-Dfile.encoding=UTF-8", "-cp", filepath.Join(dir, "*"), "testdata/UseJDBC.java")
}
