package scaleout

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"pilaster/internal/bucket"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func run(source, dir string, flags ...string) []string {
	return append([]string{"run", source, "--data", dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)
}

// refusal returns what a command prints that must fail.
func refusal(t *testing.T, args ...string) string {
	t.Helper()
	status, output := harness.Command(t, args...)
	if status == 0 {
		t.Errorf("pilaster %s has succeeded:\n%s", args[0], output)
	}
	return output
}

func listContainers(t *testing.T, store string) []bucket.Object {
	t.Helper()
	b, err := bucket.Open(store)
	harness.Check(t, err)
	objects, err := b.List(t.Context(), "containers/", 0)
	harness.Check(t, err)
	return objects
}

// A directory that was whole moves to a store without a copy. From then on the two belong together.
func TestAStoreAdoptsADirectory(t *testing.T) {
	t.Parallel()
	p := harness.NewPair(t, "CREATE TABLE t (id uuid PRIMARY KEY, n int); INSERT INTO t SELECT gen_random_uuid(), i FROM generate_series(1, 20000) i")
	pgtest.Exec(t, p.Replica, "CALL pilaster.create_projection('total', 'SELECT n % 2, count(*) FROM t GROUP BY 1')")
	p.Write(t, "UPDATE t SET n = -n WHERE n % 100 = 0")
	p.CompareTables(t)
	harness.Check(t, p.Process.Shutdown())
	other := t.TempDir()
	harness.Check(t, os.CopyFS(other, os.DirFS(p.Dir)))

	r := &rig{Pair: p, t: t, store: directoryURL(t)}
	r.flags = []string{"--store", r.store}
	r.promote(harness.Launch(t, p.SourceURL, p.Dir, r.flags...), p.Dir)
	expectNoCopy(t, r.Process)
	reader := r.reader(nil)
	r.Write(t, "DELETE FROM t WHERE n % 7 = 0")
	reader.CompareTables(t)
	await(t, reader, "(SELECT state = 'ready' FROM pilaster.projections)")
	if status, output := harness.Command(t, "check", p.SourceURL, "--data", t.TempDir(), "--store", r.store); status != 0 {
		t.Error(output)
	}
	harness.Check(t, r.Process.Shutdown())

	before, stranger := listContainers(t, r.store), pgtest.Shared(t).NewDatabase(t)
	for want, args := range map[string][]string{
		"is only a cache of store file://": run(p.SourceURL, p.Dir),
		"is not that store":                run(p.SourceURL, p.Dir, "--store", directoryURL(t)),
		"and so does store":                run(p.SourceURL, other, r.flags...),
		"was made from another source":     run(stranger, t.TempDir(), r.flags...),
		"such as s3://bucket/prefix":       run(p.SourceURL, t.TempDir(), "--store", "/no/scheme"),
		"--disk-cache needs --store":       run(p.SourceURL, other, "--disk-cache", "1GB"),
		"is a writer's":                    {"serve", r.store, "--data", p.Dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"},
		"no store is given":                {"serve"},
	} {
		harness.Says(t, refusal(t, args...), want)
	}
	if !slices.Equal(before, listContainers(t, r.store)) {
		t.Error("a refused writer has changed the store")
	}

	// The first directory comes back behind the store.
	r.promote(r.launch())
	r.Write(t, "UPDATE t SET n = 0 WHERE n % 2 = 0")
	r.Call(t, "mergeout")
	harness.Check(t, r.Process.Shutdown())
	r.promote(harness.Launch(t, p.SourceURL, p.Dir, r.flags...), p.Dir)
	r.Verify(t, 0)
	reader.CompareTables(t)
	expectNoCopy(t, r.Process)
	expectNoPasswords(t, r.store, launch.Password, p.Source.Config().Password)
}

// expectNoPasswords looks into every frame that the store's objects hold.
func expectNoPasswords(t *testing.T, store string, passwords ...string) {
	const frameMagic = "\x28\xb5\x2f\xfd"
	decoder, err := zstd.NewReader(nil)
	harness.Check(t, err)
	defer decoder.Close()
	described := false
	eachFile(t, store, func(path string, _ int64) {
		content, _ := os.ReadFile(path) // it may have just gone
		for _, part := range strings.Split(string(content), frameMagic) {
			plain, _ := decoder.DecodeAll([]byte(frameMagic+part), nil) // what follows the frame is an error
			described = described || strings.Contains(string(plain), "SCRAM-SHA-256$")
			for _, password := range passwords {
				if strings.Contains(part+string(plain), password) {
					t.Errorf("%s holds a password", path)
				}
			}
		}
	})
	if !described {
		t.Error("the search has not found the login's verifier")
	}
}
