package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/process"
)

type drainSuite struct {
	Backlog int `default:"1000000" help:"Row changes that pgbench makes while both followers are stopped."`
}

func (s *drainSuite) run(ctx context.Context, l *lab) error {
	const clients = 4
	b, err := l.openPgbench(ctx)
	if err != nil {
		return err
	}
	perClient := max(1, s.Backlog/changesPerTransaction/clients)
	return b.drainBacklog(ctx, "pgbench changes", perClient*clients*changesPerTransaction, func() error {
		return b.pgbench(ctx, "--no-vacuum", "--protocol=prepared", "--client", strconv.Itoa(clients), "--transactions", strconv.Itoa(perClient))
	})
}

// drainBacklog times each follower from its start until the backlog is visible, so Pilaster's time includes its start-up.
func (b *bank) drainBacklog(ctx context.Context, what string, changes int, write func() error) error {
	progress("making a backlog of %d changes", changes)
	// The setting only makes the backlog sooner.
	err := execute(ctx, b.conn, "ALTER DATABASE "+sourceDatabase+" SET synchronous_commit = off", "SET synchronous_commit = off")
	err = errors.Join(err, write(),
		execute(ctx, b.conn, "ALTER DATABASE "+sourceDatabase+" RESET synchronous_commit", "RESET synchronous_commit", "VACUUM ANALYZE", "CHECKPOINT"))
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
	row := func(name string, d drained, speed string) []string {
		return []string{name, seconds(d.elapsed), fmt.Sprintf("%.0f", float64(changes)/d.elapsed.Seconds()), speed,
			fmt.Sprintf("%.2f", d.sourceCPU.Seconds()*1e6/float64(changes))}
	}
	printTable(fmt.Sprintf("Draining a backlog of %d %s", changes, what),
		[]string{"", "seconds", "changes a second", "Pilaster's speed / theirs", "primary's CPU seconds a million"},
		row("Pilaster", ours, ""), row("Native subscription", theirs, ratio(theirs.elapsed, ours.elapsed)))
	return nil
}

// cpuTime is zero where the system does not tell.
func cpuTime(pid int) (time.Duration, error) {
	if runtime.GOOS != "linux" {
		return 0, nil
	}
	return process.CPUTime(pid)
}

type drained struct {
	elapsed   time.Duration
	sourceCPU time.Duration // of all the primary's processes, which serve nobody else meanwhile
}

func drain(ctx context.Context, b *bank, f follower) (d drained, err error) {
	before, err := cpuTime(b.source.Pid())
	if err != nil {
		return d, err
	}
	var replica *pgx.Conn
	d.elapsed, err = timed(func() (err error) {
		replica, err = b.catchUp(ctx, f)
		return err
	})
	if err != nil {
		return d, err
	}
	after, err := cpuTime(b.source.Pid())
	if err != nil {
		return d, err
	}
	d.sourceCPU = after - before
	return d, b.checkAndStop(ctx, f, replica)
}
