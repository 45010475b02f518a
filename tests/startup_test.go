package tests

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pilaster/internal/localpg"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

const oneTable = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)"

func newSource(t *testing.T) string {
	source := pgtest.Shared(t).NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), oneTable)
	return source
}

// footprint describes what Pilaster has made on a source.
func footprint(t *testing.T, source string) string {
	return pgtest.Value[string](t, pgtest.Connect(t, source), `SELECT format('slots %s, publications %s, tables %s',
		ARRAY(SELECT slot_name FROM pg_replication_slots WHERE database = current_database() ORDER BY 1),
		ARRAY(SELECT oid FROM pg_publication ORDER BY 1), ARRAY(SELECT oid FROM pg_publication_rel ORDER BY 1))`)
}

// listing describes a directory's files, with their contents.
func listing(t *testing.T, dir string) string {
	var files strings.Builder
	harness.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		fmt.Fprintf(&files, "%s: %d bytes, checksum %x\n", path, len(content), crc32.ChecksumIEEE(content))
		return err
	}))
	return files.String()
}

// refusal runs a replica that must not start. It checks that the one message matches want and holds no password.
func refusal(t *testing.T, want, source, dir string, flags ...string) {
	t.Helper()
	replica := harness.Launch(t, source, dir, flags...)
	if replica.AwaitReady(harness.Patience(t)) == nil {
		t.Fatal("the replica started")
	}
	select {
	case <-replica.Done():
	default:
		t.Fatal("the replica neither started nor exited")
	}
	if replica.Wait() == nil {
		t.Error("the exit status is 0")
	}
	message := strings.TrimSpace(replica.Output())
	if !regexp.MustCompile(want).MatchString(message) || strings.Count(message, "\n") > 2 {
		t.Errorf("want one short message like %q", want)
	}
	if password := regexp.MustCompile(`//[^:/]*:([^@]*)@`).FindStringSubmatch(source); password != nil && strings.Contains(message, password[1]) {
		t.Error("the message shows the password")
	}
	t.Log(message)
}

// unchanged fails the test if describe gives something else once the returned function is called.
func unchanged(t *testing.T, describe func(*testing.T, string) string, what string) func() {
	before := describe(t, what)
	return func() {
		t.Helper()
		if after := describe(t, what); after != before {
			t.Errorf("a refused start made a change, from\n%s\nto\n%s", before, after)
		}
	}
}

func TestBadArgumentsChangeNothing(t *testing.T) {
	source := newSource(t)
	edited := func(edit func(*url.URL)) string {
		parsed, err := url.Parse(source)
		harness.Check(t, err)
		edit(parsed)
		return parsed.String()
	}
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer busy.Close()
	inUse := regexp.QuoteMeta(busy.Addr().String()) + ".* in use"
	unused, err := localpg.FreePort()
	harness.Check(t, err)
	nobody := fmt.Sprintf("127.0.0.1:%d", unused)

	for _, c := range []struct {
		name, want, source string
		flags              []string
	}{
		{"malformed URL", "URL", "postgres://me:secret@127.0.0.1:port/db", nil},
		{"unknown scheme", "postgres://", edited(func(u *url.URL) { u.Scheme = "gopher" }), nil},
		{"no server", regexp.QuoteMeta(nobody), edited(func(u *url.URL) { u.Host = nobody }), nil},
		{"no database", `"absent" does not exist`, edited(func(u *url.URL) { u.Path = "/absent" }), nil},
		{"wrong password", "password", edited(func(u *url.URL) { u.User = url.UserPassword(localpg.Superuser, "secret") }), nil},
		{"SQL port in use", inUse, source, []string{"--listen", busy.Addr().String()}},
		{"HTTP port in use", inUse, source, []string{"--http", busy.Addr().String()}},
	} {
		t.Run(c.name, func(t *testing.T) {
			parent := t.TempDir()
			defer unchanged(t, listing, parent)()
			defer unchanged(t, footprint, source)()
			refusal(t, c.want, c.source, filepath.Join(parent, "data"), c.flags...)
		})
	}
}

func TestLockedDirectoryIsRefused(t *testing.T) {
	pair := harness.NewPair(t, oneTable)
	defer unchanged(t, footprint, pair.SourceURL)()
	refusal(t, regexp.QuoteMeta(pair.Dir)+".*(in use|locked)", pair.SourceURL, pair.Dir)
	pair.Write(t, "INSERT INTO t VALUES (2)")
	pair.CompareTables(t)
}

func TestDirectoryOfAnotherSourceIsRefused(t *testing.T) {
	pair := harness.NewPair(t, oneTable)
	harness.Check(t, pair.Process.Shutdown())

	// The second stranger differs only in its server. Servers here share one template, and so one identifier,
	// as a restored backup would.
	twin := pgtest.Start(t)
	name := launch.DatabaseOf(pair.SourceURL)
	pgtest.Exec(t, pgtest.Connect(t, twin.URL("postgres")), "CREATE DATABASE "+name)
	pgtest.Exec(t, pgtest.Connect(t, twin.URL(name)), oneTable)
	for _, stranger := range []string{newSource(t), twin.URL(name)} {
		checkFiles, checkSource := unchanged(t, listing, pair.Dir), unchanged(t, footprint, stranger)
		refusal(t, regexp.QuoteMeta(pair.Dir)+".*(another|different) source", stranger, pair.Dir)
		checkFiles()
		checkSource()
	}

	pair.Write(t, "INSERT INTO t VALUES (2)")
	pair.Start(t)
	pair.CompareTables(t)
}
