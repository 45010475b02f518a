package operating

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestMain(m *testing.M) { harness.Main(m) }

const oneTable = "CREATE TABLE t (id int PRIMARY KEY, note text); INSERT INTO t SELECT n, 'note' FROM generate_series(1, 2000) n"

type visitor struct {
	http.Client
	base string
}

func newVisitor(base string) *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{http.Client{Jar: jar}, base}
}

// ask posts if there is a body, and expects a status.
func (v *visitor) ask(t *testing.T, status int, path, body string, change ...func(*http.Request)) string {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, v.base+path, strings.NewReader(body))
	harness.Check(t, err)
	for _, change := range change {
		change(request)
	}
	response, err := v.Do(request)
	harness.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if harness.Check(t, err); response.StatusCode != status {
		t.Fatalf("%s gave %d, want %d: %.300s", path, response.StatusCode, status, text)
	}
	return string(text)
}

func basic(password string) func(*http.Request) {
	return func(r *http.Request) { r.SetBasicAuth("pilaster", password) }
}

func TestAllButTheProbesNeedsTheLogin(t *testing.T) {
	pair := harness.NewPair(t, oneTable)
	v, query := newVisitor(pair.Process.HTTP), `{"database": "`+launch.DatabaseOf(pair.SourceURL)+`", "sql": "TABLE t"}`
	refused := func() {
		t.Helper()
		v.ask(t, http.StatusUnauthorized, "/metrics", "")
		v.ask(t, http.StatusUnauthorized, "/api/status", "")
		v.ask(t, http.StatusUnauthorized, "/api/query", query)
	}
	refused()
	for path, want := range map[string]bool{"/metrics": true, "/api/status": false} {
		response, err := v.Get(v.base + path)
		harness.Check(t, err)
		if _ = response.Body.Close(); strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Basic") != want {
			t.Errorf("%s should ask for a password: %v", path, want)
		}
	}
	for _, path := range []string{"/healthz", "/readyz", "/"} {
		v.ask(t, http.StatusOK, path, "")
	}
	harness.Says(t, v.ask(t, http.StatusOK, "/metrics", "", basic(launch.Password)), `table="t"} 2000`)

	v.ask(t, http.StatusOK, "/api/login", `{"password": "`+launch.Password+`"}`)
	harness.Says(t, v.ask(t, http.StatusOK, "/api/query", query), `"truncated":true`, `["1","note"]`)
	v.ask(t, http.StatusForbidden, "/api/query", query, func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "same-site") })
	v.ask(t, http.StatusBadRequest, "/api/query", `{"sql": "`+strings.Repeat(" ", 1<<20)+`"}`)
	pgtest.Exec(t, pair.Replica, "SELECT pg_sleep(1), 'PASSWORD ''hunter2'''")
	if status := v.ask(t, http.StatusOK, "/api/status", ""); !strings.Contains(status, "pg_sleep(1)") || strings.Contains(status, "hunter2") {
		t.Errorf("the slow statement is missing, or has its password: %s", status)
	}
	v.ask(t, http.StatusOK, "/api/logout", "{}")
	refused()

	// The count begins anew each minute, which may fall in between.
	for tries := 0; ; tries++ {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, v.base+"/metrics", nil)
		basic("guess")(request)
		response, err := v.Do(request)
		harness.Check(t, err)
		if _ = response.Body.Close(); response.StatusCode == http.StatusTooManyRequests {
			break
		} else if response.StatusCode != http.StatusUnauthorized || tries > 21 {
			t.Fatalf("guess %d gave %d", tries, response.StatusCode)
		}
	}
}

func TestMetricsCanBeOpened(t *testing.T) {
	pair := harness.NewPair(t, oneTable, "--open-metrics")
	v := newVisitor(pair.Process.HTTP)
	pair.Write(t, "DELETE FROM t WHERE id <= 7")
	pair.Compare(t, "SELECT count(*) FROM t")
	harness.Says(t, v.ask(t, http.StatusOK, "/metrics", ""), `pilaster_changes_total{database="`+launch.DatabaseOf(pair.SourceURL)+`"} 7`, "pilaster_ready 1")
	v.ask(t, http.StatusUnauthorized, "/api/status", "")
}
