// Package localpg finds or downloads a real PostgreSQL and runs private clusters of it, as root or not.
// The demo, the tests and the benchmarks use it; a replica does not.
package localpg

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

const (
	// Newest is the major version that is downloaded, and whose answers Pilaster gives.
	Newest = 18
	// Oldest is the oldest major version that the demo runs on.
	Oldest = 15
	// BinVariable names an environment variable: the bin directory to use, in place of any search.
	BinVariable = "PILASTER_POSTGRES_BIN"
)

// Installation is a directory of PostgreSQL programs: the server, initdb, psql and pgbench at least.
type Installation struct {
	Bin     string
	Major   int
	version string
}

// Program is the path of one of the installation's programs.
func (in *Installation) Program(name string) string { return filepath.Join(in.Bin, name) }

// Find returns an installation with a major version from oldest to Newest. If the machine has none, it downloads
// one into the cache directory, and says so on progress.
func Find(ctx context.Context, oldest int, progress io.Writer) (*Installation, error) {
	return FindBetween(ctx, oldest, Newest, progress)
}

// FindBetween is Find for a major version up to newest, which is the one that it would download.
func FindBetween(ctx context.Context, oldest, newest int, progress io.Writer) (*Installation, error) {
	if bin := os.Getenv(BinVariable); bin != "" && newest == Newest {
		in, err := inspect(ctx, bin, oldest, newest)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", BinVariable, err)
		}
		return in, nil
	}
	cache, err := cacheDir()
	if err != nil {
		return nil, err
	}
	for _, bin := range candidates(downloadLink(cache, newest)) {
		if in, err := inspect(ctx, bin, oldest, newest); err == nil {
			return in, nil
		}
	}
	if err := download(ctx, cache, newest, progress); err != nil {
		return nil, fmt.Errorf("download PostgreSQL %d: %w\nInstall it yourself, and set %s to its bin directory",
			newest, err, BinVariable)
	}
	return inspect(ctx, filepath.Join(downloadLink(cache, newest), "bin"), oldest, newest)
}

// usualPlaces are where packages put the server when they keep it off PATH.
var usualPlaces = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/opt/local/lib/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/Library/PostgreSQL/*/bin",
}

func candidates(downloaded string) []string {
	bins := []string{filepath.Join(downloaded, "bin")}
	if chosen := os.Getenv(BinVariable); chosen != "" {
		bins = slices.Insert(bins, 0, chosen)
	}
	if server, err := exec.LookPath("postgres"); err == nil {
		if server, err = filepath.EvalSymlinks(server); err == nil {
			bins = append(bins, filepath.Dir(server))
		}
	}
	for _, pattern := range usualPlaces {
		matches, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		slices.Reverse(matches)              // newest first
		bins = append(bins, matches...)
	}
	return bins
}

var majorVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// inspect checks that bin holds a whole installation that the server's account can run.
func inspect(ctx context.Context, bin string, oldest, newest int) (*Installation, error) {
	bin, err := resolve(bin)
	if err != nil {
		return nil, err
	}
	in := &Installation{Bin: bin}
	for _, name := range []string{"postgres", "initdb", "psql", "pgbench"} {
		if _, err := exec.LookPath(in.Program(name)); err != nil {
			return nil, fmt.Errorf("%s has no program %s", bin, name)
		}
	}
	if err := checkReachable(bin); err != nil {
		return nil, err
	}
	if in.version, err = output(serverCommand(ctx, in.Program("postgres"), "--version")); err != nil {
		return nil, err
	}
	if match := majorVersion.FindStringSubmatch(in.version); match != nil {
		in.Major, _ = strconv.Atoi(match[1]) // 0 is refused below
	}
	if in.Major < oldest || in.Major > newest {
		return nil, fmt.Errorf("%s holds %q, but a major version from %d to %d is needed", bin, in.version, oldest, newest)
	}
	return in, nil
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
