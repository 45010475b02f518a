package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"pilaster/demo"
	"pilaster/internal/process"
	"pilaster/replica"
	"pilaster/server/auth"
)

type demoCommand struct {
	serverFlags
	Orders int `default:"300000" env:"-" help:"How many orders the shop starts with."`
}

// Run serves a replica of a generated shop until a signal comes, and leaves nothing behind.
func (c *demoCommand) Run(in *invocation) (err error) {
	if c.Orders < 0 {
		return errors.New("--orders must not be negative")
	}
	s := &service{password: rand.Text()} // it is printed, so it is never the one that the user has set
	if err := s.listen(c.serverFlags); err != nil {
		return err
	}
	defer s.close()
	dir, err := os.MkdirTemp("", "pilaster-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	dismiss, err := process.OnDeath(`rm -rf "$1"`, dir)
	if err != nil {
		return err
	}
	defer dismiss()
	shop, err := demo.Open(in, c.Orders, in.stderr)
	if err != nil {
		if in.Err() != nil {
			return nil
		}
		return err
	}
	defer func() { err = errors.Join(err, shop.Close()) }()

	s.beside = func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return shop.Trade(ctx) })
		group.Go(func() error { return s.guide(ctx, in, shop) })
		return group.Wait()
	}
	return s.run(in, in.stderr, replica.Options{Dir: dir, Sources: []string{shop.URL()}, Retain: replica.DefaultRetain, Logger: in.stderr.logger()})
}

// guide says what to try, once the replica is ready and the progress bars have gone.
func (s *service) guide(ctx context.Context, in *invocation, shop *demo.Shop) error {
	for tick := time.Tick(barInterval); s.replica.Ready() != nil || in.stderr.showsBars(); <-tick {
		if ctx.Err() != nil {
			return nil
		}
	}
	address := url.URL{Scheme: "postgres", User: url.UserPassword(auth.User, s.password), Host: s.sql.Addr().String(), Path: s.replica.Databases()[0].Name}
	_, err := fmt.Fprint(in.stdout, shop.Guide(address.String(), s.pageURL(), s.password))
	return err
}
