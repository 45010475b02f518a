package projector

import (
	"context"
	"time"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection"
	"pilaster/query/projection/derive"
	"pilaster/safets"
)

// keepBuilding builds one projection at a time, beside the updates of the others.
func (p *Projector) keepBuilding(ctx context.Context, unbuilt <-chan struct{}) error {
	for {
		select {
		case <-unbuilt:
		case <-ctx.Done():
			return nil
		}
		if b := p.begin(ctx); b != nil {
			if err := p.end(ctx, b, b.run(p)); err != nil {
				return err
			}
			p.signal()
		}
	}
}

// build is the making of one projection's rows from a snapshot.
type build struct {
	ctx      context.Context
	entry    *entry
	id       catalog.TableID
	layout   *derive.Layout
	snapshot *safets.Snapshot
	began    time.Time
	load     capture.Load
}

func (p *Projector) begin(ctx context.Context) *build {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.sorted() {
		if e.ready || e.layout == nil || time.Now().Before(e.due) {
			continue
		}
		// History is kept from before the snapshot is taken.
		e.epoch = p.source.Clock().Current().Epoch
		e.Tables = tree.Map(e.layout.Scans(), func(scan *plan.Scan) catalog.TableID { return scan.Table.ID })
		p.retain()
		b := &build{entry: e, id: e.id, layout: e.layout, snapshot: p.source.Clock().Pin(), began: time.Now()}
		b.ctx, e.cancel = context.WithCancel(ctx)
		return b
	}
	return nil
}

func (b *build) run(p *Projector) (err error) {
	if projection.GenerationsIn(b.snapshot, b.layout) == nil {
		b.entry.stop() // the catalog has just changed
		return context.Canceled
	}
	table := b.layout.Table()
	table.ID = b.id
	if b.load, err = p.store.BeginLoad([]*catalog.Table{table}); err != nil {
		return err
	}
	writer := b.load.Writer(table.ID)
	err = b.layout.Build(b.ctx, p.work(b.snapshot), func(batch *vector.Batch) error { return writer.Write(b.ctx, batch) })
	if closeErr := writer.Close(b.ctx); err == nil {
		err = closeErr
	}
	if err == nil {
		err = p.source.Sync(b.ctx)
	}
	return err
}

// end puts the rows in place, or notes why there are none.
func (p *Projector) end(ctx context.Context, b *build, failure error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer b.snapshot.Release()
	if b.load != nil {
		defer b.load.Abort()
	}
	e, abandoned := b.entry, b.ctx.Err() != nil
	if e.stop(); abandoned || failure != nil {
		if e.Tables = nil; !abandoned {
			p.options.Log.Warn("projection could not be built", "projection", e.name, "cause", failure)
			e.failure, e.due = failure, time.Now().Add(retryAfter+10*time.Since(b.began))
			e.tell(failure)
		}
		return p.settle(ctx)
	}
	// If the catalog has changed meanwhile, the next round finds whether the rows still hold.
	e.layout, e.boundIn, e.rested = b.layout, nil, time.Now().Add(restFactor*time.Since(b.began))
	e.ready, e.failure, e.waiting, e.epoch = true, nil, time.Time{}, b.snapshot.Epoch()
	e.Signature, e.Generations = signature(b.layout), projection.GenerationsIn(b.snapshot, b.layout)
	err := b.load.Commit(ctx, e.edit(), []catalog.TableID{e.id}, p.position())
	if err == nil {
		err = p.settle(ctx)
	}
	e.tell(err)
	return err
}
