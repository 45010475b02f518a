package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// serve times what an application does beside its analytic queries, on Pilaster and Postgres.
func (r *queryRun) serve(ctx context.Context, replica *pilaster) error {
	const lookups, streamedRows = 2000, 1_000_000
	progress("looking rows up, and streaming them")
	key := r.keys[r.served]
	rows, _ := r.postgres.Query(ctx, fmt.Sprintf("SELECT %s FROM %s ORDER BY random() LIMIT %d", key, r.served, lookups))
	keys, err := pgx.CollectRows(rows, pgx.RowTo[any])
	if err != nil {
		return err
	}
	lookUp := func(conn *pgx.Conn) (time.Duration, error) {
		next := 0
		return warmTime(len(keys)-1, func() error {
			next++
			return readRows(ctx, conn, fmt.Sprintf("SELECT * FROM %s WHERE %s = $1", r.served, key), keys[next-1])
		})
	}
	stream := func(conn *pgx.Conn) (time.Duration, error) {
		return warmTime(r.Runs, func() error {
			return readRows(ctx, conn, fmt.Sprintf("SELECT * FROM %s LIMIT %d", r.served, streamedRows))
		})
	}
	table := [][]string{{"", "Pilaster ms", "Postgres ms", "Pilaster / Postgres"}}
	for i, work := range []func(*pgx.Conn) (time.Duration, error){lookUp, stream} {
		ours, err := work(r.replica)
		if err != nil {
			return err
		}
		theirs, err := work(r.postgres)
		if err != nil {
			return err
		}
		name := []string{"Prepared look-up by key", "Streaming up to a million rows"}[i]
		table = append(table, []string{name, milliseconds(ours), milliseconds(theirs), ratio(ours, theirs)})
	}
	if err := errors.Join(replica.printPeakMemory(), replica.stop(ctx)); err != nil {
		return err
	}
	restart, err := timed(func() (err error) {
		if r.replica, err = replica.start(ctx); err != nil {
			return err
		}
		return readRows(ctx, r.replica, "SELECT count(*) FROM "+r.served)
	})
	printTable(fmt.Sprintf("%s SF%g: serving %s", r.title, r.scale, r.served), append(table, []string{"Restart to first answer", milliseconds(restart), "", ""})...)
	return err
}

// readRows prepares a query, once, and reads its rows, of which there must be some.
func readRows(ctx context.Context, conn *pgx.Conn, sql string, args ...any) error {
	rows, _ := conn.Query(ctx, sql, args...)
	if rows.Close(); rows.Err() == nil && rows.CommandTag().RowsAffected() == 0 {
		return fmt.Errorf("%s: %w", sql, pgx.ErrNoRows)
	}
	return rows.Err()
}
