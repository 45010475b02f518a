package iceberg

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"pilaster/connectors/iceberg/table"
)

// tidyEvery is how often a table's folder is listed, and how often a quiet source gets a cut just to expire snapshots.
func (p *Publisher) tidyEvery() time.Duration { return min(p.options.Keep/4, 15*time.Minute) }

// dropOthers deletes the tables that the cut has no use for: those that were dropped, renamed, left out by the user or withheld.
func (c *cut) dropOthers(ctx context.Context) error {
	wanted := map[name]bool{}
	for _, t := range c.targets {
		wanted[t.name] = t.state != Withheld
	}
	for n, present := range c.present {
		if !present || wanted[n] {
			continue
		}
		o, err := c.open(ctx, n)
		if c.outlets.Delete(n); err == nil && o.record.Cut >= c.number {
			err = table.ErrConflict
		} else if err == nil {
			c.options.Log.Info("dropping an Iceberg table", "location", o.table.Location())
			err = o.table.Drop(ctx, c.number, table.Change{Time: c.began, Properties: record{Cut: c.number}.properties()})
		}
		if err != nil && !errors.Is(err, table.ErrForeign) {
			return err
		}
		delete(c.present, n)
	}
	return nil
}

func (p *Publisher) openOutlets() (outlets []*outlet) {
	for _, o := range p.outlets.Range {
		outlets = append(outlets, o.(*outlet))
	}
	return outlets
}

// sweep deletes files that nothing refers to. It comes after a complete cut, and reports whether it found a table damaged.
func (p *Publisher) sweep(ctx context.Context) (bool, error) {
	var damaged atomic.Bool
	err := inParallel(ctx, requests, append(p.openOutlets(), p.ledger), func(ctx context.Context, o *outlet) error {
		if !o.untidy || time.Since(o.swept) < p.tidyEvery() {
			return nil
		}
		o.untidy, o.swept = false, time.Now()
		err := o.table.Sweep(ctx)
		if errors.Is(err, table.ErrDamaged) {
			p.reset(o, err)
			damaged.Store(true)
			return nil
		}
		o.untidy = err != nil
		return err
	})
	return damaged.Load(), err
}

// hasExpired reports whether a cut would let files go.
func (p *Publisher) hasExpired() bool {
	oldest := p.oldestKept()
	for _, o := range p.openOutlets() {
		if o.expired(oldest) > 0 {
			return true
		}
	}
	return false
}
