package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// native is a second Postgres that subscribes to the source: over TCP, in binary, with its default asynchronous
// commit, and with no indexes but the primary keys.
type native struct {
	conn      *pgx.Conn
	sourceURL string
	created   bool
}

// tableDefinitions gives the CREATE TABLE statements for a subscriber.
const tableDefinitions = `
	SELECT format('CREATE TABLE %I (%s)', relname, concat_ws(', ',
		(SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
		 FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
		(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')))
	FROM pg_class c WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace`

func (l *lab) newNative(ctx context.Context, source *pgx.Conn) (*native, error) {
	dir, err := l.scratch("subscriber")
	if err != nil {
		return nil, err
	}
	cluster, err := l.startCluster(ctx, dir)
	if err != nil {
		return nil, err
	}
	n := &native{sourceURL: l.source.URL(sourceDatabase)}
	if n.conn, err = l.connect(ctx, cluster.URL("postgres")); err != nil {
		return nil, err
	}
	rows, _ := source.Query(ctx, tableDefinitions) // CollectRows reports the error
	definitions, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	if err := execute(ctx, n.conn, definitions...); err != nil {
		return nil, err
	}
	return n, execute(ctx, source, "CREATE PUBLICATION native FOR ALL TABLES")
}

func (n *native) start(ctx context.Context) (*pgx.Conn, error) {
	sql := "ALTER SUBSCRIPTION native ENABLE"
	if !n.created {
		sql = fmt.Sprintf("CREATE SUBSCRIPTION native CONNECTION '%s' PUBLICATION native WITH (binary = true)", n.sourceURL)
		n.created = true
	}
	if err := execute(ctx, n.conn, sql); err != nil {
		return nil, err
	}
	// State s is enough: the rows are there, and r follows only with later WAL.
	return n.conn, awaitTrue(ctx, n.conn, 20*time.Millisecond, "SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel")
}

// stop also writes out the subscriber's buffers, so that it is idle while something else is measured.
func (n *native) stop(ctx context.Context) error {
	if err := execute(ctx, n.conn, "ALTER SUBSCRIPTION native DISABLE"); err != nil {
		return err
	}
	if err := awaitTrue(ctx, n.conn, 20*time.Millisecond, "SELECT count(pid) = 0 FROM pg_stat_subscription"); err != nil {
		return err
	}
	return execute(ctx, n.conn, "VACUUM ANALYZE", "CHECKPOINT")
}
