// Package localmysql installs a real MySQL or MariaDB and runs private servers of it, as root or not.
// The tests and the benchmarks use it; a replica does not.
package localmysql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"pilaster/internal/localpg"
)

// Flavor is a kind of server.
type Flavor string

// The flavors.
const (
	MySQL   Flavor = "MySQL"
	MariaDB Flavor = "MariaDB"
)

// baseVariables name the environment variables that give an installation's prefix, in place of any download.
var baseVariables = map[Flavor]string{MySQL: "PILASTER_MYSQL_BASE", MariaDB: "PILASTER_MARIADB_BASE"}

// Installation is a server's programs.
type Installation struct {
	Flavor Flavor
	base   string // the prefix, which holds bin and share
	server string
}

// Find returns conda-forge's MySQL 8.4 or Debian's MariaDB. The first call downloads it into the cache
// directory, and says so on progress.
func Find(ctx context.Context, flavor Flavor, progress io.Writer) (*Installation, error) {
	var err error
	in := &Installation{Flavor: flavor, base: os.Getenv(baseVariables[flavor])}
	switch {
	case in.base != "":
	case flavor == MySQL:
		in.base, err = localpg.CondaPackage(ctx, "mysql-server", "8.4", progress)
	default:
		in.base, err = DebianPackage(ctx, "mariadb-server-core", progress)
	}
	if err != nil {
		return nil, fmt.Errorf("download %s: %w\nInstall it yourself, and set %s to its prefix", flavor, err, baseVariables[flavor])
	}
	for _, program := range []string{"sbin/mariadbd", "bin/mariadbd", "sbin/mysqld", "bin/mysqld"} {
		if in.server, err = exec.LookPath(filepath.Join(in.base, program)); err == nil {
			return in, nil
		}
	}
	return nil, fmt.Errorf("%s holds no %s server", in.base, flavor)
}

// DebianPackage unpacks a package into the cache, with those that it needs and the machine lacks, and returns their
// usr directory. It needs no root, and starts no service.
func DebianPackage(ctx context.Context, name string, progress io.Writer) (string, error) {
	dir, err := localpg.Cached(ctx, name, name, func(dir string) error {
		_, _ = fmt.Fprintf(progress, "Downloading %s with apt into %s (first run only)\n", name, filepath.Dir(dir))
		state := filepath.Join(dir, "apt")
		apt := func(args ...string) error {
			private := []string{"-qq", "-o", "Dir::State::Lists=" + state + "/lists", "-o", "Dir::Cache=" + state, "-o", "Debug::NoLocking=1"}
			return run(exec.CommandContext(ctx, "apt-get", append(private, args...)...))
		}
		if err := errors.Join(os.MkdirAll(state+"/lists/partial", 0o755), os.MkdirAll(state+"/archives/partial", 0o755)); err != nil {
			return err
		}
		if err := apt("update"); err != nil {
			return err
		}
		err := apt("install", "--yes", "--download-only", "--reinstall", "--no-install-recommends", name)
		archives, _ := filepath.Glob(state + "/archives/*.deb") // fails only on a malformed pattern
		for _, archive := range archives {
			err = errors.Join(err, run(exec.CommandContext(ctx, "dpkg-deb", "--extract", archive, dir)))
		}
		return errors.Join(err, os.RemoveAll(state))
	})
	return filepath.Join(dir, "usr"), err
}

// Command prepares a program under a prefix, so that it finds the libraries that were unpacked beside it.
func Command(ctx context.Context, prefix, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TZ=UTC")
	if libraries, _ := filepath.Glob(filepath.Join(prefix, "lib", "*-linux-gnu")); len(libraries) > 0 {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries[0])
	}
	return cmd
}

// run makes what a program printed part of its error.
func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Path, err, bytes.TrimSpace(out))
	}
	return nil
}
