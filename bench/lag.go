package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

type lagSuite struct {
	Rate    int `default:"1000" help:"pgbench transactions a second."`
	Seconds int `default:"20" help:"How long each follower is watched."`
}

func (s *lagSuite) run(ctx context.Context, l *lab) error {
	b, err := l.openPgbench(ctx)
	if err != nil {
		return err
	}
	progress("watching each follower for %d s", s.Seconds)
	ours, err := s.watch(ctx, b, b.ours)
	if err != nil {
		return err
	}
	theirs, err := s.watch(ctx, b, b.native)
	if err != nil {
		return err
	}
	rows := [][]string{{"", "Pilaster ms", "Native subscription ms", "Pilaster / native"}}
	for _, p := range []float64{50, 99} {
		a, b := percentile(ours, p/100), percentile(theirs, p/100)
		rows = append(rows, []string{fmt.Sprintf("p%g", p), milliseconds(a), milliseconds(b), ratio(a, b)})
	}
	printTable(fmt.Sprintf("Commit-to-visible lag at %d transactions a second (%d and %d probes)", s.Rate, len(ours), len(theirs)), rows...)
	return nil
}

func (s *lagSuite) watch(ctx context.Context, b *bank, f follower) ([]time.Duration, error) {
	replica, err := b.catchUp(ctx, f)
	if err != nil {
		return nil, err
	}
	lags, err := b.watchLag(ctx, replica, s.Rate, s.Seconds)
	if err != nil {
		return nil, err
	}
	return lags, b.checkAndStop(ctx, f, replica)
}

// watchLag runs pgbench and, beside it, probes: each commits a mark, then asks the follower until it shows the mark.
// A probe is timed from the commit's return, so the least it can take is one query on the follower.
func (b *bank) watchLag(ctx context.Context, replica *pgx.Conn, rate, seconds int) (lags []time.Duration, err error) {
	var load errgroup.Group
	running, finish := context.WithCancel(ctx)
	load.Go(func() error {
		defer finish()
		return b.pgbench(running, "--no-vacuum", "--protocol=prepared", "--client=8", "--rate", strconv.Itoa(rate), "--time", strconv.Itoa(seconds))
	})
	// The last probe begins after the load has ended, which leaves the follower caught up.
	for ended := false; !ended && err == nil; {
		time.Sleep(10 * time.Millisecond)
		ended = running.Err() != nil
		if err = b.mark(ctx); err == nil {
			committed := time.Now()
			err = b.awaitMark(ctx, replica, 0)
			lags = append(lags, time.Since(committed))
		}
	}
	finish()
	return lags, errors.Join(err, load.Wait())
}
