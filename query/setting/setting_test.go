package setting_test

import (
	"flag"
	"os"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/query/setting"
)

var update = flag.Bool("update", false, "write postgres.tsv anew, from the Postgres that the tests use")

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestTableMatchesPostgres(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	if *update {
		table := pgtest.Value[string](t, conn, `
			SELECT string_agg(format(E'%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n', name, context, vartype, unit, min_val, max_val,
				array_to_string(enumvals, ','), CASE WHEN boot_val !~ '/' THEN boot_val END), '' ORDER BY name COLLATE "C")
			FROM pg_settings`)
		if err := os.WriteFile("postgres.tsv", []byte(table), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	values := setting.Defaults("someone")
	for _, name := range pgtest.Value[[]string](t, conn, "SELECT array_agg(name) FROM pg_settings") {
		if _, err := values.Get(name); err != nil {
			t.Error(err)
		}
	}
	// Each setting takes what Postgres takes, and shows it alike.
	for _, name := range pgtest.Value[[]string](t, conn, `
		SELECT array_agg(name) FROM pg_settings WHERE context = 'user' AND vartype <> 'string'
			AND name !~ 'timeout|transaction|^debug|^trace|^exit|^client_conn|^tcp|array_nulls|conforming|null_equals|quote_all|buffer'`) {
		for _, value := range []string{"true", "OFF", "0", "-1", "3", "0.25", "1e3", "90s", "1500kB", "2 GB", "auto", "x"} {
			var want, got string
			refusal := conn.QueryRow(t.Context(), "SELECT set_config($1, $2, true)", name, value).Scan(&want)
			changed, err := values.With(name, value)
			if err == nil {
				entry, _ := changed.Get(name)
				got = entry.Value
			}
			if got != want {
				t.Errorf("%s = %q gives %q and %v, want %q and %v", name, value, got, err, want, refusal)
			}
		}
	}
}
