package capture

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"pilaster/internal/catalog"
	"pilaster/internal/vector"
	"pilaster/internal/vfs"
)

// tableCopy is the copy of one table from one snapshot.
type tableCopy struct {
	table     *catalog.Table
	parts     []Part
	estimate  int64
	rows      atomic.Int64
	partsLeft atomic.Int32          // that have yet to be written whole
	busy      atomic.Int64          // the time that its parts took, in all
	settled   bool                  // its outcome is committed
	failed    atomic.Pointer[error] // the first error that concerns this table alone
}

func (c *tableCopy) failure() error {
	if err := c.failed.Load(); err != nil {
		return *err
	}
	return nil
}

func (c *tableCopy) fail(err error) { c.failed.CompareAndSwap(nil, &err) }

func (c *tableCopy) finished() bool { return c.partsLeft.Load() == 0 }

// contain keeps an error that concerns this table alone, and returns any other.
func (c *tableCopy) contain(err error) error {
	if _, refused := errors.AsType[*Refusal](err); !refused && !errors.Is(err, ErrMoved) {
		return err
	}
	c.fail(err)
	return nil
}

// copyTables writes the tables to the load, several parts at a time.
func (r *round) copyTables(ctx context.Context) error {
	f := r.follower
	copies, err := f.split(ctx, r.snapshot, r.tables)
	if err != nil {
		return err
	}
	f.mu.Lock()
	r.copies = copies
	f.mu.Unlock()

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(f.workers)
	for _, c := range copies {
		for _, part := range c.parts {
			group.Go(func() error {
				err := ctx.Err()
				if err == nil && c.failure() == nil {
					err = c.contain(c.copyPart(ctx, part, r.load.Writer(c.table.ID)))
				}
				if err == nil {
					c.partsLeft.Add(-1)
				}
				return err
			})
		}
	}
	return group.Wait()
}

// split puts small tables first. They are the likeliest to be truncated during the copy,
// and big ones come in enough parts to keep every worker busy to the end.
func (f *Follower) split(ctx context.Context, snapshot Snapshot, tables []*catalog.Table) ([]*tableCopy, error) {
	copies := make([]*tableCopy, len(tables))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(f.workers)
	for i, table := range tables {
		c := &tableCopy{table: table}
		copies[i] = c
		if table.Virtual {
			continue
		}
		group.Go(func() (err error) {
			c.parts, err = snapshot.Split(ctx, table, f.workers)
			for _, part := range c.parts {
				c.estimate += part.Rows
			}
			c.partsLeft.Store(int32(len(c.parts)))
			return c.contain(err)
		})
	}
	err := group.Wait()
	slices.SortStableFunc(copies, func(a, b *tableCopy) int { return cmp.Compare(a.estimate, b.estimate) })
	return copies, err
}

func (c *tableCopy) copyPart(ctx context.Context, part Part, writer RowWriter) error {
	began := time.Now()
	defer func() { c.busy.Add(int64(time.Since(began))) }()
	err := part.Read(ctx, func(rows *vector.Batch) error {
		if err := c.failure(); err != nil {
			return err
		}
		c.rows.Add(int64(rows.Rows))
		return sinkError(ctx, writer.Write(ctx, rows))
	})
	closeErr := sinkError(ctx, writer.Close(ctx))
	return cmp.Or(err, closeErr)
}

// sinkError tells a sink that failed from one that was cancelled because another part failed, or
// that ran out of room, which giving up the copy makes again.
func sinkError(ctx context.Context, err error) error {
	if ctx.Err() != nil || vfs.IsFull(err) {
		return err
	}
	return Fatal(err)
}
