//go:build runtimes && packaging

package operating

import (
	"debug/elf"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
	"pilaster/tests/localkafka"
)

// runDemo runs it far from the checkout, up to its first answer.
func runDemo(t *testing.T, binary string) {
	t.Helper()
	t.Chdir(t.TempDir())
	demo, err := launch.Start(binary, "demo", "--orders=3000", "--listen=127.0.0.1:0", "--http=127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = demo.Stop(syscall.SIGINT) })
	address, err := demo.AwaitOutput(harness.Patience(t), regexp.MustCompile(`'(postgres://pilaster.*)'`))
	harness.Check(t, err)
	if orders := pgtest.Value[int](t, pgtest.Connect(t, address), "SELECT count(*) FROM orders"); orders < 2500 {
		t.Errorf("the shop has %d orders", orders)
	}
}

func TestArchiveRunsTheDemo(t *testing.T) {
	dist := t.TempDir()
	build := exec.Command("../../packaging/build", runtime.GOOS+"/"+runtime.GOARCH)
	build.Env = append(os.Environ(), "DIST="+dist, "VERSION=v9.9.9")
	archive := strings.TrimSpace(run(t, build))
	run(t, exec.Command("tar", "-xzf", archive, "-C", dist))
	dir := strings.TrimSuffix(archive, ".tar.gz")
	binary := filepath.Join(dir, "pilaster")
	harness.Says(t, run(t, exec.Command(binary, "--version")), "pilaster v9.9.9")
	if runtime.GOOS == "linux" {
		file, err := elf.Open(binary)
		harness.Check(t, err)
		defer file.Close()
		if libraries, err := file.ImportedLibraries(); err != nil || len(libraries) > 0 {
			t.Errorf("the binary needs %q (%v)", libraries, err)
		}
		harness.Says(t, read(t, filepath.Join(dir, "pilaster.service")), "pilaster run --config")
		harness.Says(t, expect(t, 1, "status", "--config", filepath.Join(dir, "pilaster.toml"), "--data", dist), "no Pilaster is running")
	}
	runDemo(t, binary)
}

func TestInstallFromACloneRunsTheDemo(t *testing.T) {
	root, err := launch.ModuleDir(t.Context())
	harness.Check(t, err)
	clone, bin := t.TempDir(), t.TempDir()
	run(t, exec.Command("git", "clone", "--quiet", "file://"+root, clone))
	install := exec.Command("go", "install", "-C", clone, "-trimpath", "./cmd/pilaster")
	install.Env = append(os.Environ(), "GOBIN="+bin, "CGO_ENABLED=0")
	run(t, install)
	harness.Check(t, os.RemoveAll(clone))
	runDemo(t, filepath.Join(bin, "pilaster"))
}

// awaitGrowth waits until a count has been seen to rise.
func awaitGrowth(t *testing.T, replica *launch.Replica, sql string) {
	t.Helper()
	conn, seen := pgtest.Connect(t, replica.URL), map[string]bool{}
	harness.Check(t, replica.Await(harness.Patience(t), sql, func() bool {
		got, err := answer.Fetch(t.Context(), conn, sql)
		if harness.Check(t, err); got.Error == nil {
			seen[got.Rows[0][0]] = true
		}
		return len(seen) > 2
	}))
}

func TestMySQLProfile(t *testing.T) {
	all := services(t, "compose.yaml")
	var settings []string
	for _, flag := range all["mysql"].Command {
		settings = append(settings, strings.TrimPrefix(flag, "--"))
	}
	admin := mysqltest.Start(t, mysqltest.MySQL, settings...).NewDatabase(t)
	mysqltest.Exec(t, mysqltest.Connect(t, admin), read(t, all["mysql"].Volumes[1].Source))
	address, err := url.Parse(admin)
	harness.Check(t, err)
	s := all["pilaster-mysql"]
	awaitGrowth(t, replicate(t, s, strings.Replace(s.Command[1], "mysql:3306", address.Host, 1)), "SELECT count(*) FROM tickets")
}

func TestKafkaProfile(t *testing.T) {
	all := services(t, "compose.yaml")
	// Debezium would take minutes over the year of past orders.
	postgres := all["postgres"]
	postgres.Volumes = postgres.Volumes[:len(postgres.Volumes)-1]
	all["postgres"] = postgres
	source, err := url.Parse(openShop(t, all))
	harness.Check(t, err)
	broker, err := localkafka.Start(harness.Patience(t))
	harness.Check(t, err)
	t.Cleanup(func() { _ = broker.Close() })
	connect, err := broker.StartConnect()
	harness.Check(t, err)
	t.Cleanup(func() { _ = connect.Close() })
	var settings localkafka.Properties
	harness.Check(t, json.Unmarshal([]byte(read(t, all["debezium"].Volumes[0].Source)), &settings))
	settings["name"], settings["database.hostname"], settings["database.port"], settings["database.dbname"] = "shop", source.Hostname(), source.Port(), source.Path[1:]
	settings["database.password"], _ = source.User.Password()
	harness.Check(t, connect.Add(harness.Patience(t), settings))
	s := all["pilaster-kafka"]
	awaitGrowth(t, replicate(t, s, strings.Replace(s.Command[1], "kafka:9092", broker.Address, 1)), "SELECT count(*) FROM orders")
}
