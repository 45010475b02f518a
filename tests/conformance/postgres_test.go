package conformance

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
)

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	runSuite(t, subject{open: func(t *testing.T, setup string) *source {
		url := server.NewDatabase(t)
		pgtest.Exec(t, pgtest.Connect(t, url), setup)
		return &source{url: url, connect: connectPostgres(url), restart: func(t *testing.T) { server.Restart(t) }}
	}})
}

type postgresSession struct{ conn *pgx.Conn }

func connectPostgres(url string) func() (session, error) {
	return func() (session, error) {
		conn, err := pgx.Connect(context.Background(), url)
		return postgresSession{conn}, err
	}
}

func (s postgresSession) exec(sql string) error {
	_, err := s.conn.Exec(context.Background(), sql)
	return err
}

func (s postgresSession) rows(t *testing.T, sql string) [][]string { return fetch(t, s.conn, sql) }
func (s postgresSession) close()                                   { s.conn.Close(context.Background()) }
