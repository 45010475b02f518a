package localmysql

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"pilaster/internal/localpg"
	"pilaster/internal/process"
)

// Superuser is the account that URL logs in as.
const Superuser = "admin"

// defaultSettings make a server a small, valid source, and trade durability against power loss for speed.
var defaultSettings = []string{
	"bind-address=127.0.0.1", "skip-name-resolve=ON", "log-bin=binlog", "relay-log=relay", "max-connections=300",
	"performance-schema=OFF", "innodb-buffer-pool-size=64M", "innodb-flush-log-at-trx-commit=2", "sync-binlog=0",
	"innodb-use-native-aio=OFF", "innodb-doublewrite=OFF", "secure-file-priv=",
}

var flavorSettings = map[Flavor][]string{
	MySQL:   {"loose-mysqlx=OFF", "gtid-mode=ON", "enforce-gtid-consistency=ON", "innodb-flush-method=nosync", "character-set-server=utf8mb4", "collation-server=utf8mb4_0900_ai_ci"},
	MariaDB: {"binlog-format=ROW", "log-slave-updates=ON", "character-set-server=utf8mb4"},
}

// Server is a server on a loopback port, in a temporary directory. Neither outlives this process.
type Server struct {
	*Installation
	Dir      string
	Port     int
	Password string

	settings []string
	child    *process.Child // nil while stopped
	dismiss  func()         // the removal of Dir at this process's death
}

// Start runs a new server on a free port, and returns once it accepts connections. Settings are name=value
// pairs that override the defaults.
func (in *Installation) Start(ctx context.Context, settings ...string) (s *Server, err error) {
	s = &Server{Installation: in, Password: rand.Text(), settings: slices.Concat(defaultSettings, flavorSettings[in.Flavor], settings)}
	if s.Dir, err = os.MkdirTemp("", "pilaster-mysql-"); err != nil {
		return nil, err
	}
	if s.dismiss, err = process.OnDeath(`sleep 2; rm -rf "$1"`, s.Dir); err != nil {
		return nil, errors.Join(err, os.Remove(s.Dir))
	}
	if err = s.initialize(ctx); err == nil {
		err = localpg.OnFreePort(&s.Port, func() error { return s.Resume(ctx) })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", in.Flavor, err), s.Close())
	}
	return s, nil
}

func (s *Server) path(name string) string { return filepath.Join(s.Dir, name) }

// Resume starts a stopped server again, on the same port.
func (s *Server) Resume(ctx context.Context) (err error) {
	if s.child != nil {
		return nil
	}
	log, err := os.Create(s.path("server.log"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	port := strconv.Itoa(s.Port)
	flags := append(s.commonFlags(s.path("data")), "--port="+port, "--server-id="+port, "--tmpdir="+s.Dir,
		"--socket=socket", "--pid-file="+s.path("pid"), "--init-file="+s.path("init.sql"))
	for _, setting := range s.settings {
		flags = append(flags, "--"+setting)
	}
	cmd := Command(context.WithoutCancel(ctx), s.base, s.server, flags...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, log, log
	if s.child, err = process.Start(cmd, syscall.SIGKILL); err != nil {
		return err
	}
	if err = s.child.Await(ctx, func() bool { return strings.Contains(s.LogTail(), ": ready for connections") }, s.LogTail); err != nil {
		_ = s.Crash() // fails if it has exited, which err says
	}
	return err
}

// Pid is the process id of the server, which must be running.
func (s *Server) Pid() int { return s.child.Pid() }

// Stop shuts the server down cleanly.
func (s *Server) Stop() error {
	child := s.child
	if s.child = nil; child == nil {
		return nil
	}
	return child.Stop(syscall.SIGTERM)
}

// Crash kills the server, so that Resume runs crash recovery.
func (s *Server) Crash() error {
	child := s.child
	if s.child = nil; child == nil {
		return nil
	}
	select {
	case <-child.Done():
		return fmt.Errorf("%s had exited by itself; its log ends:\n%s", s.Flavor, s.LogTail())
	default:
		_ = child.Stop(syscall.SIGKILL) // reports the signal
		return nil
	}
}

// Close ends the server, and removes its directory.
func (s *Server) Close() error {
	defer s.dismiss()
	return errors.Join(s.Crash(), os.RemoveAll(s.Dir))
}

// Address is the server's host and port.
func (s *Server) Address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port)) }

// URL connects to a database as the superuser.
func (s *Server) URL(database string) string {
	return (&url.URL{Scheme: "mysql", User: url.UserPassword(Superuser, s.Password), Host: s.Address(), Path: "/" + database}).String()
}

// LogTail is the end of the server's log since its last start.
func (s *Server) LogTail() string {
	content, err := os.ReadFile(s.path("server.log"))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
