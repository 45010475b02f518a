//go:build runtimes

package clients

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pilaster/tests/harness"
)

func TestPython(t *testing.T) {
	pair := newPair(t)
	version := strings.TrimSpace(run(t, exec.Command("python3", "-c", "import sys; print(sys.implementation.cache_tag)")))
	dir := harness.Install(t, version, "python3", "-m", "pip", "install", "--quiet", "--target=.",
		"psycopg[binary]==3.3.11", "asyncpg==0.32.0", "SQLAlchemy==2.1.10", "pandas==3.1.2")
	for _, client := range []string{"psycopg", "asyncpg", "sqlalchemy"} {
		t.Run(client, func(t *testing.T) {
			compare(t, pair, []string{"PYTHONPATH=" + dir}, "python3", "testdata/use_"+client+".py")
		})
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
