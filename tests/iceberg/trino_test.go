//go:build trino

package iceberg

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"pilaster/connectors/iceberg/icebergtest"
	"pilaster/internal/localpg"
	"pilaster/internal/process"
	"pilaster/internal/s3test"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

const trinoVersion = "476"

// startTrino runs Trino with the catalog of the compose profile, and returns its URL. It needs Java 24 or later.
func startTrino(t *testing.T, env ...string) string {
	const get = "mvn --batch-mode --quiet dependency:unpack -DoutputDirectory=. -Dartifact=io.trino:"
	home := harness.Install(t, "trino", "sh", "-ec", fmt.Sprintf(
		"%[1]strino-server-core:%[2]s:tar.gz; %[1]strino-iceberg:%[2]s:zip; mkdir plugin; mv trino-iceberg-* plugin; mv trino-server-core-*/lib .; rm -r trino-server-core-*", get, trinoVersion))
	port, err := localpg.FreePort()
	harness.Check(t, err)
	catalogs, err := filepath.Abs("../../compose/trino")
	harness.Check(t, err)
	url, dir := fmt.Sprint("http://127.0.0.1:", port), t.TempDir()
	harness.Check(t, os.WriteFile(filepath.Join(dir, "config"), fmt.Appendf(nil, "node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"+
		"http-server.http.port=%d\ndiscovery.uri=%s\nplugin.dir=%s/plugin\ncatalog.config-dir=%s\n", port, url, home, catalogs), 0o644))
	log, err := os.Create(filepath.Join(dir, "log"))
	harness.Check(t, err)
	defer log.Close()
	java := "java"
	if jdk := os.Getenv("JAVA_HOME"); jdk != "" {
		java = filepath.Join(jdk, "bin", java)
	}
	cmd := exec.Command(java, "-Xmx2g", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m", "-Duser.timezone=UTC", "-Dconfig=config", "-cp", home+"/lib/*", "io.trino.server.TrinoServer")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), env...), log, log
	child, err := process.Start(cmd, syscall.SIGKILL)
	harness.Check(t, err)
	t.Cleanup(func() { _ = child.Stop(syscall.SIGKILL) })
	for patience := harness.Patience(t); ; {
		printed, err := os.ReadFile(log.Name())
		if harness.Check(t, err); strings.Contains(string(printed), "SERVER STARTED") {
			return url
		}
		select {
		case <-time.After(200 * time.Millisecond):
			continue
		case <-child.Done():
		case <-patience.Done():
		}
		printed, _ = os.ReadFile(log.Name())
		t.Fatalf("Trino did not start:\n%s", printed[max(len(printed)-5000, 0):])
	}
}

func askTrino(t *testing.T, url, sql string) (rows [][]string) {
	t.Helper()
	for method, next := http.MethodPost, url+"/v1/statement"; next != ""; method = http.MethodGet {
		request, err := http.NewRequestWithContext(t.Context(), method, next, strings.NewReader(sql))
		harness.Check(t, err)
		request.Header.Set("X-Trino-User", "test")
		request.Header.Set("X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME")
		response, err := http.DefaultClient.Do(request)
		harness.Check(t, err)
		var page struct {
			NextURI string
			Columns []struct{ Type string }
			Data    [][]any
			Error   *struct{ Message string }
		}
		decoder := json.NewDecoder(response.Body)
		decoder.UseNumber()
		harness.Check(t, decoder.Decode(&page))
		if harness.Check(t, response.Body.Close()); page.Error != nil {
			t.Fatalf("%s: %s", sql, page.Error.Message)
		}
		for _, values := range page.Data {
			row := make([]string, len(values))
			for i, value := range values {
				row[i] = postgresText(value, page.Columns[i].Type)
			}
			rows = append(rows, row)
		}
		next = page.NextURI
	}
	return rows
}

func postgresText(value any, trinoType string) string {
	switch value := value.(type) {
	case nil:
		return icebergtest.Null
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = postgresText(item, trinoType)
		}
		return icebergtest.ArrayText(items)
	case string:
		if raw, err := base64.StdEncoding.DecodeString(value); err == nil && strings.Contains(trinoType, "varbinary") {
			return fmt.Sprintf(`\x%x`, raw)
		}
	}
	return fmt.Sprint(value)
}

func TestTrino(t *testing.T) {
	if compose, err := os.ReadFile("../../compose/compose.yaml"); err != nil || !regexp.MustCompile(`trinodb/trino:`+trinoVersion+`\b`).Match(compose) {
		t.Errorf("the compose profile does not have the version that is tested: %v", err)
	}
	l := newLake(t, s3test.NewURL(t), everyType+oddTables+`
		DELETE FROM every_type WHERE id BETWEEN 2 AND 5; UPDATE every_type SET days = '{2024-01-01}';
		CREATE TABLE wide (id int PRIMARY KEY, n numeric(7, 2), s text, gone int);
		INSERT INTO wide SELECT i, i % 1000, md5(i::text), i FROM generate_series(1, 20000) i`)
	before := l.publish(t)
	trino := startTrino(t, "PILASTER_URL="+l.Process.HTTP, "PILASTER_PASSWORD="+launch.Password, "AWS_ENDPOINT_URL="+s3test.Shared(t).Endpoint())
	l.Write(t, `CREATE TEMP TABLE was AS TABLE wide; UPDATE wide SET s = 'x' WHERE id % 50 = 0; DELETE FROM wide WHERE id % 51 = 0;
		ALTER TABLE wide DROP gone, ADD note text, ALTER n TYPE numeric(9, 2); ALTER TABLE wide RENAME s TO t; UPDATE wide SET note = 'n' WHERE id % 52 = 0`)
	tag := l.publish(t)
	tables := askTrino(t, trino, "SELECT tag, namespace, name, source_schema, source_table FROM lake.pilaster.cut WHERE included")
	for _, row := range tables {
		got := askTrino(t, trino, fmt.Sprintf(`SELECT * FROM lake."%s"."%s" FOR VERSION AS OF '%s'`, row[1], row[2], row[0]))
		if expectRows(t, l.Source, fmt.Sprintf(`TABLE "%s"."%s"`, row[3], row[4]), got); row[0] != tag {
			t.Errorf("the newest tag is %s, want %s", row[0], tag)
		}
	}
	if listed := askTrino(t, trino, "SHOW TABLES FROM lake.public"); len(tables) != 12 || len(listed) != 10 {
		t.Errorf("the cut has %v, and Trino lists %v", tables, listed)
	}
	expectRows(t, l.Source, "TABLE was", askTrino(t, trino, "SELECT * FROM lake.public.wide FOR VERSION AS OF '"+before+"'"))
	const totals = "SELECT count(*), sum(w.n), max(w.t) FROM %[1]swide w JOIN %[1]severy_type e ON w.id > e.id WHERE w.n < 500 AND e.d > DATE '2000-01-01'"
	expectRows(t, l.Source, fmt.Sprintf(totals, ""), askTrino(t, trino, fmt.Sprintf(totals, "lake.public.")))
}
