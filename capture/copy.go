package capture

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// tableCopy is the copy of one table from one snapshot.
type tableCopy struct {
	table     *catalog.Table
	parts     []Part
	estimate  int64
	rows      atomic.Int64
	partsLeft atomic.Int32
	failed    atomic.Pointer[error] // the first error that concerns this table alone
}

func (c *tableCopy) failure() error {
	if err := c.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// contain keeps an error that concerns this table alone, and returns any other.
func (c *tableCopy) contain(err error) error {
	if _, refused := errors.AsType[*Refusal](err); !refused && !errors.Is(err, ErrMoved) {
		return err
	}
	c.failed.CompareAndSwap(nil, &err)
	return nil
}

// copyTables writes the tables to the load, several parts at a time.
func (f *Follower) copyTables(ctx context.Context, snapshot Snapshot, load Load, tables []*catalog.Table) ([]*tableCopy, error) {
	copies, err := f.split(ctx, snapshot, tables)
	if err != nil {
		return nil, err
	}
	f.showCopies(copies)
	defer f.showCopies(nil)

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(f.workers)
	for _, c := range copies {
		for _, part := range c.parts {
			group.Go(func() error {
				defer c.partsLeft.Add(-1)
				if c.failure() != nil || ctx.Err() != nil {
					return ctx.Err()
				}
				return c.contain(c.copyPart(ctx, part, load.Writer(c.table.ID)))
			})
		}
	}
	return copies, group.Wait()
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

// sinkError tells a sink that failed from one that was cancelled because another part failed.
func sinkError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	return Fatal(err)
}

func (f *Follower) showCopies(copies []*tableCopy) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.copies = copies
}
