package localpg

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func TestKeptDirectoryIsReusedAndNeedsItsPassword(t *testing.T) {
	ctx := t.Context()
	in := must(Find(ctx, Oldest, io.Discard))
	dir := must(tempDir())
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for _, sql := range []string{"CREATE TABLE kept ()", "SELECT FROM kept"} {
		cluster := must(in.Start(ctx, Options{Dir: dir}))
		must(must(pgx.Connect(ctx, cluster.URL("postgres"))).Exec(ctx, sql))
		_, err := pgx.Connect(ctx, strings.Replace(cluster.URL("postgres"), cluster.password, "wrong", 1))
		wantError(t, err, "28P01")
		if err := cluster.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestStartExplainsFailures(t *testing.T) {
	in := must(Find(t.Context(), Oldest, io.Discard))
	_, err := in.Start(t.Context(), Options{Settings: []string{"no_such_setting=1"}})
	wantError(t, err, `unrecognized configuration parameter "no_such_setting"`)

	dir := must(tempDir())
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(0, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
	_, err = in.Start(t.Context(), Options{Dir: dir})
	wantError(t, err, "neither empty nor a whole cluster")
}

func TestChosenDirectoryIsNotReplacedBySearch(t *testing.T) {
	t.Setenv(BinVariable, t.TempDir())
	_, err := Find(t.Context(), Oldest, io.Discard)
	wantError(t, err, "has no program postgres")
}

func TestConcurrentBuildersBuildOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "built")
	var builds atomic.Int32
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			return buildOnce(t.Context(), path, func() error {
				builds.Add(1)
				return os.Mkdir(path, 0o700)
			})
		})
	}
	if err := group.Wait(); err != nil || builds.Load() != 1 {
		t.Fatalf("%d builds, error %v", builds.Load(), err)
	}
}

func TestFetchedProgramMustMatchItsChecksum(t *testing.T) {
	const program = "the program"
	release := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/missing/"):
			http.NotFound(w, r)
		case strings.HasSuffix(r.URL.Path, ".sha256"):
			_, _ = fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(program)))
		case strings.HasPrefix(r.URL.Path, "/damaged/"):
			_, _ = io.WriteString(w, program[1:])
		default:
			_, _ = io.WriteString(w, program)
		}
	}))
	defer release.Close()

	if got := must(os.ReadFile(must(fetchMicromamba(t.Context(), release.URL+"/whole", t.TempDir())))); string(got) != program {
		t.Fatalf("fetched %q", got)
	}
	_, err := fetchMicromamba(t.Context(), release.URL+"/damaged", t.TempDir())
	wantError(t, err, "does not match its checksum")
	_, err = fetchMicromamba(t.Context(), release.URL+"/missing", t.TempDir())
	wantError(t, err, "404")
}
