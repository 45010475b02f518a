package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"pilaster/internal/process"
)

// Superuser is the role that URL logs in as.
const Superuser = "postgres"

// defaultSettings make a cluster a valid source for Pilaster, and trade durability against power loss for speed.
var defaultSettings = []string{
	"listen_addresses=127.0.0.1",
	"unix_socket_directories=",
	"wal_level=logical",
	"max_slot_wal_keep_size=8GB",
	"max_replication_slots=64",
	"max_wal_senders=64",
	"max_connections=200",
	"fsync=off",
	"timezone=UTC",
}

// Options say how to run a cluster.
type Options struct {
	// Dir is the data directory, which is initialized on first use and kept. If empty, a temporary one is used,
	// and removed by Close or when this process dies.
	Dir string
	// Settings are name=value pairs that override the defaults.
	Settings []string
}

// Cluster is a PostgreSQL server on a loopback port. It never outlives this process.
type Cluster struct {
	*Installation
	Dir  string
	Port int

	password string
	settings []string
	server   *process.Child // nil while stopped
	discard  func() error   // removes a temporary directory
}

// Start runs a cluster on a free port, and returns once it accepts connections.
func (in *Installation) Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{Installation: in, settings: slices.Concat(defaultSettings, options.Settings)}
	err := c.prepare(ctx, options.Dir)
	if err == nil {
		err = OnFreePort(&c.Port, func() error { return c.Resume(ctx) })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start PostgreSQL: %w", err), c.Close())
	}
	return c, nil
}

func (c *Cluster) prepare(ctx context.Context, dir string) (err error) {
	if dir == "" {
		err = c.useTemporaryDir()
	} else {
		c.Dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(makePublicDir(filepath.Dir(c.Dir)), makePublicDir(c.Dir), checkReachable(filepath.Dir(c.Dir))); err != nil {
		return err
	}
	saved, err := os.ReadFile(passwordFile(c.Dir))
	if errors.Is(err, fs.ErrNotExist) {
		c.password = rand.Text()
		return c.initialize(ctx, c.Dir, c.password)
	}
	c.password = string(saved)
	return err
}

func (c *Cluster) useTemporaryDir() (err error) {
	if c.Dir, err = tempDir(); err != nil {
		return err
	}
	// The pause lets the orphaned server finish quitting.
	dismiss, err := process.OnDeath(`sleep 2; rm -rf "$1"`, c.Dir)
	if err != nil {
		return errors.Join(err, os.Remove(c.Dir))
	}
	c.discard = func() error {
		defer dismiss()
		return os.RemoveAll(c.Dir)
	}
	return nil
}

// Resume starts a stopped cluster again, on the same port.
func (c *Cluster) Resume(ctx context.Context) (err error) {
	if c.server != nil {
		return nil
	}
	log, err := os.OpenFile(c.logFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	args := []string{"-D", c.Dir, "-p", strconv.Itoa(c.Port)}
	for _, setting := range c.settings {
		if name, _, _ := strings.Cut(setting, "="); !c.altered(name) {
			args = append(args, "-c", setting)
		}
	}
	cmd := serverCommand(context.WithoutCancel(ctx), c.Program("postgres"), args...)
	cmd.Stdout, cmd.Stderr = log, log
	if c.server, err = process.Start(cmd, syscall.SIGQUIT); err != nil {
		return err
	}
	if err = c.server.Await(ctx, c.ready, c.LogTail); err != nil {
		_ = c.Crash() // fails if it has exited, which err says
	}
	return err
}

// altered reports whether ALTER SYSTEM has set a parameter, which the command line would override.
func (c *Cluster) altered(name string) bool {
	content, _ := os.ReadFile(filepath.Join(c.Dir, "postgresql.auto.conf")) // without the file, nothing is
	return strings.Contains(string(content), "\n"+name+" = ")
}

// ready reads the status line of the server's lock file, as pg_ctl does.
func (c *Cluster) ready() bool {
	const statusLine = 7
	content, err := os.ReadFile(filepath.Join(c.Dir, "postmaster.pid"))
	lines := strings.Split(string(content), "\n")
	return err == nil && len(lines) > statusLine &&
		lines[0] == strconv.Itoa(c.server.Pid()) && strings.TrimSpace(lines[statusLine]) == "ready"
}

// Pid is the process id of the server, which must be running.
func (c *Cluster) Pid() int { return c.server.Pid() }

// Stop shuts the server down cleanly, ending its sessions.
func (c *Cluster) Stop() error { return c.stop(syscall.SIGINT) }

// Crash ends the server with no checkpoint, so that Resume runs crash recovery.
func (c *Cluster) Crash() error { return c.stop(syscall.SIGQUIT) }

func (c *Cluster) stop(sig syscall.Signal) error {
	server := c.server
	if server == nil {
		return nil
	}
	c.server = nil
	if err := server.Stop(sig); err != nil {
		return fmt.Errorf("stop PostgreSQL: %w; its log ends:\n%s", err, c.LogTail())
	}
	return nil
}

// Close stops the server, and removes its directory if that was temporary.
func (c *Cluster) Close() error {
	if c.discard == nil {
		return c.Stop()
	}
	return errors.Join(c.Crash(), c.discard())
}

// URL connects to a database as the superuser.
func (c *Cluster) URL(database string) string {
	return (&url.URL{
		Scheme: "postgres",
		User:   url.UserPassword(Superuser, c.password),
		Host:   net.JoinHostPort("127.0.0.1", strconv.Itoa(c.Port)),
		Path:   "/" + database,
	}).String()
}

func (c *Cluster) logFile() string { return filepath.Join(c.Dir, "server.log") }

// LogTail is the end of the server's log.
func (c *Cluster) LogTail() string {
	content, err := os.ReadFile(c.logFile())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-10):], "\n")
}
