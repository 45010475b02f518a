package capture

import (
	"context"
	"time"

	"pilaster/internal/catalog"
)

// describeRest is how many times as long as a look at the metadata took the poll waits before
// the next, so that a large catalog costs the source no greater share of its time.
const describeRest = 30

// describe brings the stored metadata in line with the source's. It is apart from review,
// for which the stream waits.
func (f *Follower) describe(ctx context.Context) error {
	f.describing.Lock()
	defer f.describing.Unlock()
	known := f.sink.Catalog().Metadata
	current, err := f.source.Describe(ctx, known)
	if err != nil || current == known {
		return err
	}
	return f.write(func() error { return f.edit(ctx, catalog.Edit{Metadata: current}) })
}

func (f *Follower) pollMetadata(ctx context.Context) error {
	var due time.Time
	return f.poll(ctx, func(ctx context.Context) error {
		began := time.Now()
		if began.Before(due) {
			return nil
		}
		err := f.describe(ctx)
		due = began.Add(min(describeRest*time.Since(began), time.Minute))
		return err
	})
}
