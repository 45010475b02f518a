// Package demo runs a generated shop on a real local Postgres, as a source to try Pilaster on.
package demo

import (
	"context"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/localpg"
)

//go:embed schema.sql
var schema string

const (
	database = "shop"
	// tradesPerSecond is how many transactions Trade commits.
	tradesPerSecond = 100
)

// Shop is a temporary Postgres that holds the shop. It never outlives this process.
type Shop struct {
	cluster *localpg.Cluster
}

// Open finds or downloads Postgres, starts it, and generates a year of orders.
func Open(ctx context.Context, orders int, progress io.Writer) (*Shop, error) {
	in, err := localpg.Find(ctx, localpg.Oldest, progress)
	if err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintf(progress, "Starting PostgreSQL %d and generating a shop with %d orders\n", in.Major, orders)
	cluster, err := in.Start(ctx, localpg.Options{Settings: []string{"work_mem=64MB", "jit=off"}})
	if err != nil {
		return nil, err
	}
	shop := &Shop{cluster}
	err = execute(ctx, cluster.URL("postgres"), "CREATE DATABASE "+database)
	if err == nil {
		err = execute(ctx, shop.URL(), schema, fmt.Sprintf("CALL place_orders(%d, '365 days')", orders), "ANALYZE")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("generate the shop: %w", err), shop.Close())
	}
	return shop, nil
}

func execute(ctx context.Context, url string, statements ...string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, sql := range statements {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// URL connects to the shop's database as its superuser.
func (s *Shop) URL() string { return s.cluster.URL(database) }

// Trade places, ships and cancels orders until ctx ends, and then returns nil.
func (s *Shop) Trade(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, s.URL())
	if err == nil {
		defer conn.Close(ctx)
	}
	for tick := time.Tick(time.Second / tradesPerSecond); err == nil; <-tick {
		_, err = conn.Exec(ctx, "CALL trade()")
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("write to the shop: %w", err)
}

// Close stops Postgres and removes its data.
func (s *Shop) Close() error { return s.cluster.Close() }
