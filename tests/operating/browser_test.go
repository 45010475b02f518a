//go:build runtimes

package operating

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

var shots = flag.String("shots", "", "a directory for screenshots of the page")

type step struct {
	Fill    []string `json:"fill,omitempty"`
	Click   string   `json:"click,omitempty"`
	Await   []string `json:"await,omitempty"`
	Changes string   `json:"changes,omitempty"`
	Shot    string   `json:"shot,omitempty"`
	Dark    bool     `json:"dark,omitempty"`
	Width   int      `json:"width,omitempty"`
}

// openBrowser returns what takes a step, and gives the page's text after it.
func openBrowser(t *testing.T, url string) func(step) string {
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("PILASTER_CHROMIUM"), "chromium"))
	harness.Check(t, err)
	modules := harness.Install(t, "playwright", "npm", "install", "--silent", "--ignore-scripts", "--prefix=.", "playwright-core@1.64.1")
	cmd := exec.Command("node", "testdata/visit.js", chromium, url)
	cmd.Env, cmd.Stderr = append(os.Environ(), "NODE_PATH="+filepath.Join(modules, "node_modules")), os.Stderr
	in, err := cmd.StdinPipe()
	harness.Check(t, err)
	out, err := cmd.StdoutPipe()
	harness.Check(t, err)
	harness.Check(t, cmd.Start())
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	answers := json.NewDecoder(out)
	return func(s step) string {
		t.Helper()
		if s.Shot != "" {
			s.Shot = filepath.Join(cmp.Or(*shots, t.TempDir()), s.Shot+".png")
		}
		var seen struct {
			Text   string
			Faults []string
		}
		harness.Check(t, json.NewEncoder(in).Encode(s))
		if harness.Check(t, answers.Decode(&seen)); len(seen.Faults) > 0 {
			t.Fatalf("%+v: %q\n%s", s, seen.Faults, seen.Text)
		}
		return seen.Text
	}
}

func logIn(password string, await ...string) step {
	return step{Fill: []string{"#password", password}, Click: "#login button", Await: await}
}

func ask(sql, button string, await ...string) step {
	return step{Fill: []string{"#sql", sql}, Click: button, Await: await}
}

func TestPageGivesEachCauseAndRemedy(t *testing.T) {
	const markup = `<script>alert(1)</script><img src=x onerror=alert(2)>`
	server := pgtest.Start(t)
	source := server.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), oneTable+`; CREATE TABLE "<script>" (id int PRIMARY KEY, "<b>" text); INSERT INTO "<script>" VALUES (1, '`+markup+`')`)
	pair := harness.Replicate(t, source, t.TempDir())
	do := openBrowser(t, pair.Process.HTTP)

	if text := do(logIn("wrong", "That is not the password")); strings.Contains(text, "public.t") {
		t.Fatalf("the page shows tables without a login:\n%s", text)
	}
	do(logIn(launch.Password, "Healthy", "2 streaming", "public.<script>", "WAL held on the primary"))
	do(ask(`TABLE "<script>"`, "#run", markup, "<b>", "SELECT 1 in"))
	do(ask("SELECT count(*) FROM t", "#plan", "Column Scan on t", "Execution Time"))
	do(ask("SELECT 1 FROM missing", "#run", `relation "missing" does not exist (42P01)`, "Remedy: Check the name"))
	do(ask("SELECT pg_sleep(600)", "#run", "status page"))
	do(step{Click: "#cancel", Await: []string{"Cancelled"}})
	do(ask("SELECT 1 / (id - 7) FROM t", "#run", "division by zero", "NULLIF"))

	pair.Write(t, `ALTER TABLE "<script>" DROP CONSTRAINT "<script>_pkey"`)
	do(step{Await: []string{"Needs attention", "Table public.<script> of", "has stopped", "primary key", "REPLICA IDENTITY"}})
	server.Stop(t)
	password := pair.Source.Config().Password
	if text := do(step{Await: []string{"is interrupted", "refused", "runs and can be reached"}, Shot: "trouble"}); strings.Contains(text, password) {
		t.Errorf("the page has the source's password:\n%s", text)
	}
	do(step{Width: 360, Dark: true, Shot: "phone"})
	harness.Check(t, pair.Process.Shutdown())
	do(step{Await: []string{"Pilaster does not answer"}})
}

func TestPageOfTheDemoMoves(t *testing.T) {
	orders := "3000"
	if *shots != "" {
		orders = "300000"
	}
	demo, err := launch.Start(harness.Binary(t), "demo", "--orders="+orders, "--listen=127.0.0.1:0", "--http=127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = demo.Stop(syscall.SIGINT) })
	line, err := demo.AwaitOutput(harness.Patience(t), regexp.MustCompile(`Watch it at (.*)\n`))
	harness.Check(t, err)
	url, password, _ := strings.Cut(line, ", with the password ")
	do := openBrowser(t, url)
	do(logIn(password, "Healthy", "public.order_items"))
	do(step{Changes: ".tile:nth-child(1) .line"})
	moving := regexp.MustCompile(`(?s)Lag\s+[\d.]+ m?s\s.*Changes a second\s+[1-9]`)
	harness.Check(t, demo.Await(harness.Patience(t), "a lag and a rate", func() bool { return moving.MatchString(do(step{Changes: ".tile:nth-child(2) .line"})) }))
	if *shots != "" {
		do(ask(`CALL pilaster.create_projection('by_country', 'SELECT country, status, sum(total) FROM orders JOIN customers c ON c.id = customer_id GROUP BY 1, 2')`, "#run", "CALL in"))
		time.Sleep(time.Minute) // for the charts to fill
	}
	do(ask("SELECT country, count(*) AS orders, sum(total) AS revenue\nFROM orders JOIN customers c ON c.id = customer_id GROUP BY 1 ORDER BY 3 DESC LIMIT 3", "#run", "SELECT 3 in"))
	do(step{Changes: ".tile:nth-child(2) .line", Shot: "light"})
	do(step{Shot: "dark", Dark: true})
}
