// Package localkafka runs a real Apache Kafka broker, and Debezium's connectors in Kafka Connect, on
// loopback ports. It needs Java 17 and Maven, with which it downloads them once.
package localkafka

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"pilaster/internal/localpg"
	"pilaster/internal/process"
)

//go:embed pom.xml
var pom string

var libraries = sync.OnceValues(func() (string, error) {
	return localpg.Cached(context.Background(), "kafka", pom, func(dir string) error {
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o644); err != nil {
			return err
		}
		maven := exec.Command("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=.")
		maven.Dir = dir
		if out, err := maven.CombinedOutput(); err != nil {
			return fmt.Errorf("download Kafka and Debezium, which takes Maven and Java 17 (Debian: maven default-jdk-headless): %w\n%s", err, out)
		}
		return nil
	})
})

// Properties are the settings of a Java program.
type Properties map[string]string

func (p Properties) with(other Properties) Properties {
	maps.Copy(p, other)
	return p
}

func (p Properties) write(path string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "%s=%s\n", name, strings.ReplaceAll(p[name], `\`, `\\`))
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}

// program is a Java program with a temporary directory, neither of which outlives this process.
type program struct {
	dir     string
	dismiss func()
	child   *process.Child // nil while stopped
}

func (p *program) prepare() (err error) {
	if p.dir, err = os.MkdirTemp("", "pilaster-kafka-"); err == nil {
		p.dismiss, err = process.OnDeath(`sleep 1; rm -rf "$1"`, p.dir)
	}
	return err
}

func (p *program) path(name string) string { return filepath.Join(p.dir, name) }

func (p *program) start(class string, args ...string) error {
	jars, err := libraries()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(p.path("log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command("java", append([]string{
		"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true",
		"-Duser.timezone=UTC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(jars, "*"), class,
	}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	p.child, err = process.Start(cmd, syscall.SIGKILL)
	return err
}

// Await polls until done returns true. It fails if the program exits first.
func (p *program) Await(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return p.explain(context.Cause(ctx))
		case <-p.child.Done():
			return p.explain(errors.New("java exited"))
		}
	}
	return nil
}

func (p *program) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; its log ends:\n%s", err, p.LogTail())
}

// LogTail is the end of what the program has printed.
func (p *program) LogTail() string {
	content, _ := os.ReadFile(p.path("log")) // without the file, it printed nothing
	return string(content[max(0, len(content)-6000):])
}

// Kill ends the program as a crash would.
func (p *program) Kill() {
	if p.child != nil {
		_ = p.child.Stop(syscall.SIGKILL) // it reports the signal
		p.child = nil
	}
}

// Close ends the program, and removes its directory.
func (p *program) Close() error {
	if p.Kill(); p.dismiss != nil {
		defer p.dismiss()
	}
	return os.RemoveAll(p.dir)
}

func freeAddress() (string, error) {
	port, err := localpg.FreePort()
	return fmt.Sprintf("127.0.0.1:%d", port), err
}
