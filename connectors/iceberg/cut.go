package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"pilaster/connectors/iceberg/table"
	"pilaster/internal/catalog"
	"pilaster/safets"
)

// The entries of a snapshot's summary that are Pilaster's own.
const (
	cutEntry  = "pilaster.cut"
	timeEntry = "pilaster.safe-timestamp"
)

// cut publishes all of a source's tables at one safe timestamp.
type cut struct {
	*Publisher
	snapshot *safets.Snapshot
	targets  []*target
	began    time.Time

	number int64
	tag    string
	mark   mark
	// oldest is the first cut that is kept.
	oldest int64
}

// safeTime is when the source committed the last transaction of the cut. Before any, the first copy is all that it has.
func (c *cut) safeTime() time.Time {
	if at := c.snapshot.Time(); !at.IsZero() {
		return at.UTC()
	}
	return c.began.UTC()
}

func tagOf(number int64, safe time.Time) string {
	return fmt.Sprintf("cut_%08d_%s", number, safe.Format("20060102T150405Z"))
}

func (c *cut) summary() map[string]string {
	return map[string]string{cutEntry: strconv.FormatInt(c.number, 10), timeEntry: c.safeTime().Format(time.RFC3339Nano)}
}

func (c *cut) stored(part *catalog.Table) stored {
	return stored{c.snapshot.Table(part.ID), len(part.Columns), c.options.Work.Gate}
}

// change returns what every commit of the cut does: it stores the record, and expires what is no longer kept.
func (c *cut) change(o *outlet, r record) table.Change {
	return table.Change{Time: c.began, Properties: r.properties(), Expire: o.expired(c.oldest), Untag: func(tag string) bool {
		var number int64
		_, err := fmt.Sscanf(tag, "cut_%d_", &number)
		return err == nil && number < c.oldest
	}}
}

func cutOf(s table.Snapshot) int64 {
	number, _ := strconv.ParseInt(s.Summary[cutEntry], 10, 64) // 0 is older than any
	return number
}

// expired counts the snapshots that had been replaced by the given cut.
func (o *outlet) expired(oldest int64) (n int) {
	for snapshots := o.table.Metadata().Snapshots; n+1 < len(snapshots) && cutOf(snapshots[n+1]) <= oldest; {
		n++
	}
	return n
}

// run takes the cut from its claim to its completion. It leaves out a table that has trouble of its own.
func (c *cut) run(ctx context.Context) error {
	if err := c.claim(ctx); err != nil {
		return err
	}
	// Tables that are under way are finished whatever befalls the others, since the next cut goes on from them.
	var failure atomic.Pointer[error]
	err := inParallel(ctx, requests, c.targets, func(ctx context.Context, t *target) error {
		if failure.Load() == nil && t.state != Withheld {
			if err := c.visit(ctx, t); err != nil {
				failure.CompareAndSwap(nil, new(fmt.Errorf("table %s: %w", t.source.QualifiedName(), err)))
			}
		}
		return nil
	})
	if failed := failure.Load(); failed != nil {
		err = *failed
	}
	if err != nil {
		return err
	}
	return c.complete(ctx)
}

func (c *cut) visit(ctx context.Context, t *target) error {
	o, err := c.open(ctx, t.name)
	switch {
	case errors.Is(err, table.ErrForeign):
		t.leaveOut(Failed, "%s/%s holds a table that Pilaster did not write: move it away", c.options.Bucket, c.folder(t.name))
		return nil
	case err != nil:
		return err
	case o.record.Cut >= c.number:
		return table.ErrConflict
	case t.state == "":
		err = c.publish(ctx, o, t)
	case o.expired(c.oldest) > 0:
		o.record.Cut, o.untidy = c.number, true
		err = o.table.NewDraft(c.number).Commit(ctx, c.change(o, o.record))
	}
	if err != nil {
		c.outlets.Delete(t.name)
	}
	if _, own := errors.AsType[readError](err); own && ctx.Err() == nil {
		t.leaveOut(Failed, "%v", err)
		return nil
	}
	return err
}
