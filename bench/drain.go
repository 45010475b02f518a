package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
)

type drainSuite struct {
	Backlog int `default:"1000000" help:"Row changes that pgbench makes while both followers are stopped."`
}

// run times each follower from its start until the backlog is visible, so Pilaster's time includes its start-up.
func (s *drainSuite) run(ctx context.Context, l *lab) error {
	const clients = 4
	b, err := l.openBank(ctx)
	if err != nil {
		return err
	}
	perClient := max(1, s.Backlog/changesPerTransaction/clients)
	changes := perClient * clients * changesPerTransaction
	progress("making a backlog of %d changes", changes)
	// The setting only makes the backlog sooner. It does not reach the open connection, whose marks are durable.
	if err := execute(ctx, b.conn, "ALTER DATABASE "+sourceDatabase+" SET synchronous_commit = off"); err != nil {
		return err
	}
	err = b.pgbench(ctx, "--no-vacuum", "--protocol=prepared", "--client", strconv.Itoa(clients), "--transactions", strconv.Itoa(perClient))
	if err != nil {
		return err
	}
	err = execute(ctx, b.conn, "ALTER DATABASE "+sourceDatabase+" RESET synchronous_commit", "VACUUM ANALYZE", "CHECKPOINT")
	if err != nil {
		return err
	}

	progress("draining")
	ours, err := drain(ctx, b, b.ours)
	if err != nil {
		return err
	}
	theirs, err := drain(ctx, b, b.native)
	if err != nil {
		return err
	}
	rate := func(d time.Duration) string { return fmt.Sprintf("%.0f", float64(changes)/d.Seconds()) }
	printTable(fmt.Sprintf("Draining a backlog of %d pgbench changes", changes),
		[]string{"", "seconds", "changes a second", "Pilaster's speed / theirs"},
		[]string{"Pilaster", seconds(ours), rate(ours), ""},
		[]string{"Native subscription", seconds(theirs), rate(theirs), ratio(theirs, ours)})
	return nil
}

func drain(ctx context.Context, b *bank, f follower) (time.Duration, error) {
	var replica *pgx.Conn
	elapsed, err := timed(func() (err error) {
		replica, err = b.catchUp(ctx, f)
		return err
	})
	if err != nil {
		return 0, err
	}
	return elapsed, b.checkAndStop(ctx, f, replica)
}
