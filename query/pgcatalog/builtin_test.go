package pgcatalog_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"os"
	"testing"

	"pilaster/connectors/postgres/metadata"
	"pilaster/internal/catalog"
	"pilaster/internal/pgtest"
)

var update = flag.Bool("update", false, "write builtin.json.gz anew, from the Postgres that the tests use")

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBuiltinsMatchPostgres(t *testing.T) {
	const file = "builtin.json.gz"
	want, err := metadata.Builtin(t.Context(), pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t)))
	check(t, err)
	if *update {
		var data bytes.Buffer
		w, err := gzip.NewWriterLevel(&data, gzip.BestCompression)
		check(t, err)
		check(t, json.NewEncoder(w).Encode(want))
		check(t, w.Close())
		check(t, os.WriteFile(file, data.Bytes(), 0o644))
	}
	data, err := os.ReadFile(file)
	check(t, err)
	r, err := gzip.NewReader(bytes.NewReader(data))
	check(t, err)
	var got catalog.Metadata
	check(t, json.NewDecoder(r).Decode(&got))
	// The others depend on how the server was built, or have OIDs that do.
	for _, name := range []string{"pg_operator", "pg_cast", "pg_range", "pg_am", "pg_opclass", "pg_aggregate"} {
		if got.Catalogs[name] != want.Catalogs[name] {
			t.Errorf("%s differs from Postgres's; run the test with -update", name)
		}
	}
}
