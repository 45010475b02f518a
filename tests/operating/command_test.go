package operating

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/replica/report"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out[max(0, len(out)-4000):])
	}
	return string(out)
}

func expect(t *testing.T, status int, args ...string) string {
	t.Helper()
	got, output := harness.Command(t, args...)
	if got != status {
		t.Fatalf("%q exited with %d, want %d:\n%s", args, got, status, output)
	}
	return output
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	harness.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestStatus(t *testing.T) {
	pair := harness.NewPair(t, oneTable+`; CREATE TABLE U&"a\001b[2J" (id int PRIMARY KEY)`)
	status := []string{"status", "--data", pair.Dir}
	harness.Says(t, expect(t, 0, status...), "Healthy", "public.t ", "2,000", `"public.a\x1b[2J"`)
	var all report.Report
	harness.Check(t, json.Unmarshal([]byte(expect(t, 0, append(status, "--json")...)), &all))
	if !all.Ready || all.Sources[0].Tables[0].Rows != 2000 || all.Disk.FreeBytes == 0 {
		t.Errorf("the report is %+v", all)
	}

	watch, err := launch.Start(harness.Binary(t), append(status, "--watch", "--interval", "50 ms")...)
	harness.Check(t, err)
	pair.Write(t, "ALTER TABLE t DROP CONSTRAINT t_pkey")
	_, err = watch.AwaitOutput(harness.Patience(t), regexp.MustCompile(`(Table public.t of \w+ has stopped\s+Cause: .*key.*\s+Remedy: .*REPLICA IDENTITY)`))
	harness.Check(t, err)
	harness.Check(t, watch.Stop(syscall.SIGINT))
	// Variables that describe the source do not apply to the replica.
	for name, value := range map[string]string{"PGSSLROOTCERT": "system", "PGTARGETSESSIONATTRS": "read-write", "PGSSLNEGOTIATION": "direct", "PGSSLCERT": "absent.pem"} {
		t.Setenv(name, value)
	}
	harness.Says(t, expect(t, 4, status...), "Needs attention")
	expect(t, 0, append(status, "--ready")...)

	harness.Check(t, pair.Process.Shutdown())
	harness.Says(t, expect(t, 1, status...), "no Pilaster is running")
	harness.Says(t, expect(t, 2, append(status, "--interval", "soon")...), "not a time")
}

func TestSecretsFromFilesAndLogsAsJSON(t *testing.T) {
	source, err := url.Parse(pgtest.Shared(t).NewDatabase(t))
	harness.Check(t, err)
	password, _ := source.User.Password()
	source.User = url.User(source.User.Username())
	dir, own := t.TempDir(), writeFile(t, "\ufeffan own one\r\n")
	replica := harness.Launch(t, source.String(), dir, "--source-password-file", writeFile(t, password+"\n"), "--password-file", own, "--log-format", "json", "--https")
	address, err := replica.AwaitOutput(harness.Patience(t), regexp.MustCompile(`(?s)"http":"([^"]+)".*streaming changes`))
	harness.Check(t, err)
	expect(t, 0, "status", "--data", dir, "--password-file", own)
	expect(t, 1, "status", "--data", dir)

	certificate, err := os.ReadFile(filepath.Join(dir, "tls.pem"))
	harness.Check(t, err)
	v, roots := newVisitor("https://"+address), x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	v.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "localhost"}}
	v.ask(t, http.StatusOK, "/metrics", "", basic("an own one"))

	harness.Check(t, replica.Shutdown())
	for line := range strings.Lines(replica.Output()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, password) || strings.Contains(line, "an own one") {
			t.Errorf("the log has %s", line)
		}
	}

	for name, value := range map[string]string{
		"PGHOST": source.Hostname(), "PGPORT": source.Port(), "PGUSER": source.User.Username(), "PGPASSWORD": password, "PGDATABASE": source.Path[1:],
	} {
		t.Setenv(name, value)
	}
	harness.Says(t, expect(t, 0, "check", "--data", dir), source.Path[1:])
}

func TestHelpVersionAndCompletion(t *testing.T) {
	harness.Says(t, expect(t, 0, "--version"), "pilaster ")
	for _, command := range []string{"demo", "run", "check", "status", "verify", "design", "detach", "completion"} {
		harness.Says(t, expect(t, 0, command, "--help"), "Examples:")
	}
	harness.Says(t, expect(t, 0, "completion", "fish"), "'__fish_seen_subcommand_from status' -l watch -d")
	for line, want := range map[string]string{"st": "status", "status --wa": "--watch", "--log-level warn run --al": "--allow-unbounded-wal", "run --data st": ""} {
		script := expect(t, 0, "completion", "bash") + "COMP_WORDS=(pilaster " + line + `); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _pilaster; echo "${COMPREPLY[*]}"`
		if got := strings.TrimSpace(run(t, exec.Command("bash", "-c", script))); got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}

// TestBackupAndRestore follows the manual.
func TestBackupAndRestore(t *testing.T) {
	pair, backup := harness.NewPair(t, oneTable), filepath.Join(t.TempDir(), "backup.tar.gz")
	pgtest.Exec(t, pair.Replica, "CALL pilaster.create_projection('notes', 'SELECT note, count(*) FROM t GROUP BY 1')")
	harness.Check(t, pair.Process.Shutdown())
	run(t, exec.Command("tar", "-czf", backup, "-C", pair.Dir, "."))
	// The first restore goes on from the backup. By the second, the source has let go of what came after it.
	for _, copies := range []bool{false, true} {
		pair.Write(t, "UPDATE t SET note = note || '!' WHERE id % 3 = 0")
		pair.Dir = t.TempDir()
		run(t, exec.Command("tar", "-xzf", backup, "-C", pair.Dir))
		pair.Start(t)
		pair.CompareTables(t)
		pgtest.Exec(t, pair.Replica, "SET pilaster.projections = always")
		pair.Compare(t, "SELECT note, count(*) FROM t GROUP BY 1")
		if log := pair.Process.Output(); strings.Contains(log, "copy finished") != copies {
			t.Errorf("copying again should be %v:\n%s", copies, log)
		}
		applied := pgtest.Value[string](t, pair.Replica, "SELECT applied_position FROM pilaster.sources")
		harness.Check(t, pair.Process.Await(harness.Patience(t), "the acknowledgement", func() bool {
			return pgtest.Value[bool](t, pair.Source, "SELECT bool_and(confirmed_flush_lsn >= $1::pg_lsn) FROM pg_replication_slots WHERE database = current_database()", applied)
		}))
		harness.Check(t, pair.Process.Shutdown())
	}
}
