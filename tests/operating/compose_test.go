//go:build runtimes

package operating

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pilaster/internal/localmysql"
	"pilaster/internal/localpg"
	"pilaster/internal/pgtest"
	"pilaster/internal/process"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

// These tests need no Docker engine. They run the services' own commands, scripts and settings on this machine.

const composeDir = "../../compose/"

func prometheusTool(t *testing.T, program string) string {
	t.Helper()
	dir, err := localmysql.DebianPackage(t.Context(), "prometheus", os.Stderr)
	harness.Check(t, err)
	return filepath.Join(dir, "bin", program)
}

type service struct {
	Image       string
	Build       any
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

func services(t *testing.T, file string) map[string]service {
	t.Helper()
	dir, err := localpg.CondaPackage(t.Context(), "docker-compose", "5.5", os.Stderr)
	harness.Check(t, err)
	cmd := exec.Command(filepath.Join(dir, "bin", "docker-compose"), "--file", composeDir+file, "--profile", "*", "config", "--format", "json")
	cmd.Env = append(os.Environ(), "PILASTER_SOURCES=postgres://db/shop", "PILASTER_PASSWORD=chosen")
	var config struct{ Services map[string]service }
	harness.Check(t, json.Unmarshal([]byte(run(t, cmd)), &config))
	return config.Services
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	return string(content)
}

func TestComposeFilesArePinnedCheckedAndOnLoopback(t *testing.T) {
	pinned := regexp.MustCompile(`:v?\d+\.\d+|trino:\d+$`)
	for file, count := range map[string]int{"compose.yaml": 14, "sidecar.yaml": 1} {
		all := services(t, file)
		if len(all) != count {
			t.Errorf("%s has %d services, want %d", file, len(all), count)
		}
		built := map[string]bool{}
		for name, s := range all {
			if s.Build != nil && s.Image != "" {
				if built[s.Image] {
					t.Errorf("two builds of %s would collide", s.Image)
				}
				built[s.Image] = true
			}
			if s.Build == nil && !pinned.MatchString(s.Image) || len(s.Healthcheck.Test) == 0 {
				t.Errorf("%s has image %s and health check %q", name, s.Image, s.Healthcheck.Test)
			}
			for _, port := range s.Ports {
				if port.HostIP != "127.0.0.1" {
					t.Errorf("%s publishes a port on %q", name, port.HostIP)
				}
			}
			for _, volume := range s.Volumes {
				if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
	harness.Says(t, read(t, "../../Dockerfile"), "FROM scratch", "USER 65532", "golang:"+regexp.MustCompile(`(?m)^go (\S+)`).FindStringSubmatch(read(t, "../../go.mod"))[1])
	tested := regexp.MustCompile(`<debezium>(.*)</`).FindStringSubmatch(read(t, "../localkafka/pom.xml"))[1]
	harness.Says(t, read(t, composeDir+"compose.yaml"), "debezium/connect:"+tested)
}

// openShop starts the service postgres, and the service shop that writes to it.
func openShop(t *testing.T, all map[string]service) (source string) {
	t.Helper()
	server := pgtest.Start(t, slices.DeleteFunc(all["postgres"].Command[1:], func(arg string) bool { return arg == "-c" })...)
	source = server.NewDatabase(t)
	for _, volume := range all["postgres"].Volumes {
		if strings.HasPrefix(volume.Target, "/docker-entrypoint-initdb.d/") {
			run(t, exec.Command(server.Program("psql"), "-X", "-v", "ON_ERROR_STOP=1", "--file", volume.Source, source))
		}
	}
	shop := all["shop"]
	args := append(slices.Clone(shop.Command[1:len(shop.Command)-1]), source)
	for i := range args {
		args[i] = strings.Replace(args[i], shop.Volumes[0].Target, shop.Volumes[0].Source, 1)
	}
	writer, err := process.Start(exec.Command(server.Program(shop.Command[0]), args...), syscall.SIGKILL)
	harness.Check(t, err)
	t.Cleanup(func() { _ = writer.Stop(syscall.SIGKILL) })
	return source
}

// replicate runs a service of Pilaster's on another address of its source, until its health check passes.
func replicate(t *testing.T, s service, source string) *launch.Replica {
	t.Helper()
	var flags []string
	for name, value := range s.Environment {
		if name != "PILASTER_PASSWORD" && strings.HasPrefix(name, "PILASTER_") {
			flags = append(flags, "--"+strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(name, "PILASTER_")), "_", "-")+"="+value)
		}
	}
	dir := t.TempDir()
	replica := harness.Launch(t, source, dir, flags...)
	harness.Check(t, replica.AwaitServing(harness.Patience(t)))
	harness.Check(t, replica.Await(harness.Patience(t), "the health check", func() bool {
		status, _ := harness.Command(t, append(s.Healthcheck.Test[2:], "--data", dir)...)
		return status == 0
	}))
	return replica
}

func startPrometheus(t *testing.T, replica *launch.Replica) *visitor {
	t.Helper()
	rules, err := filepath.Abs(composeDir + "prometheus/alerts.yml")
	harness.Check(t, err)
	config := strings.NewReplacer("pilaster:5440", strings.TrimPrefix(replica.HTTP, "http://"), "alerts.yml", rules).Replace(read(t, composeDir+"prometheus/prometheus.yml"))
	port, err := localpg.FreePort()
	harness.Check(t, err)
	address := net.JoinHostPort("127.0.0.1", fmt.Sprint(port))
	server, err := launch.Start(prometheusTool(t, "prometheus"), "--config.file="+writeFile(t, config), "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+address)
	harness.Check(t, err)
	t.Cleanup(func() { _ = server.Stop(syscall.SIGKILL) })
	_, err = server.AwaitOutput(harness.Patience(t), regexp.MustCompile(`(ready to receive)`))
	harness.Check(t, err)
	return newVisitor("http://" + address)
}

type target struct{ RawSQL, Expr string }

func targets(t *testing.T, dashboard string) (all []target) {
	t.Helper()
	var board struct{ Panels []struct{ Targets []target } }
	harness.Check(t, json.Unmarshal([]byte(read(t, composeDir+"grafana/dashboards/"+dashboard)), &board))
	for _, panel := range board.Panels {
		all = append(all, panel.Targets...)
	}
	if len(all) < len(board.Panels) || len(all) == 0 {
		t.Fatalf("%s has %d queries for %d panels", dashboard, len(all), len(board.Panels))
	}
	return all
}

func TestEveryPanelHasRows(t *testing.T) {
	all := services(t, "compose.yaml")
	replica := replicate(t, all["pilaster"], openShop(t, all))
	prometheus, conn := startPrometheus(t, replica), pgtest.Connect(t, replica.URL)
	for _, panel := range targets(t, "shop.json") {
		sql := strings.ReplaceAll(panel.RawSQL, "$__timeFilter(placed_at)", "placed_at BETWEEN '2020-01-01T00:00:00.000Z' AND '2100-01-01T00:00:00.000Z'")
		got, err := answer.Fetch(t.Context(), conn, sql)
		if harness.Check(t, err); got.Error != nil || len(got.Rows) == 0 {
			t.Errorf("no rows from %s: %v", sql, got.Error)
		}
	}
	for _, panel := range targets(t, "health.json") {
		harness.Check(t, replica.Await(harness.Patience(t), "a series for "+panel.Expr, func() bool {
			return strings.Contains(prometheus.ask(t, http.StatusOK, "/api/v1/query?query="+url.QueryEscape(panel.Expr), ""), `"value":`)
		}))
	}

	metrics := newVisitor(replica.HTTP).ask(t, http.StatusOK, "/metrics", "")
	check := exec.Command(prometheusTool(t, "promtool"), "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	run(t, check)
	for _, name := range regexp.MustCompile(`pilaster_\w+`).FindAllString(read(t, composeDir+"prometheus/alerts.yml"), -1) {
		if !strings.HasPrefix(name, "pilaster_store_") { // which this replica has none of
			harness.Says(t, metrics, "# TYPE "+name+" ")
		}
	}
}

func TestAlertsFire(t *testing.T) {
	run(t, exec.Command(prometheusTool(t, "promtool"), "check", "config", composeDir+"prometheus/prometheus.yml"))
	run(t, exec.Command(prometheusTool(t, "promtool"), "test", "rules", "testdata/alerts_test.yml"))
}
