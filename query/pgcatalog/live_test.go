package pgcatalog_test

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/pgtest"
	"pilaster/tests/twin"
)

func TestOneSessionStopsAnother(t *testing.T) {
	url := twin.New(t, "SELECT").PilasterURL
	admin := pgtest.Connect(t, url)
	for function, want := range map[string]string{"pg_cancel_backend": "57014", "pg_terminate_backend": "57P01"} {
		victim, ended := pgtest.Connect(t, url), make(chan error)
		pgtest.Exec(t, victim, "SET application_name = "+function)
		go func() { ended <- victim.PgConn().Exec(t.Context(), "SELECT pg_sleep(600)").Close() }()
		for !pgtest.Value[bool](t, admin, "SELECT coalesce(bool_or("+function+`(pid)), false) FROM pg_stat_activity
			WHERE application_name = $1 AND state = 'active' AND query LIKE '%pg_sleep%' AND client_addr IS NOT NULL`, function) {
			pgtest.Exec(t, admin, "SELECT pg_sleep(0.01)")
		}
		if got, ok := errors.AsType[*pgconn.PgError](<-ended); !ok || got.Code != want {
			t.Errorf("%s gave %v, want %s", function, got, want)
		}
	}
	if pgtest.Value[bool](t, admin, "SELECT pg_cancel_backend(-1)") {
		t.Error("a session that does not exist was cancelled")
	}
}
