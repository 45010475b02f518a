package capture

import (
	"context"
	"time"

	"pilaster/internal/catalog"
)

// describeRest is how many times as long as a look at the metadata took the poll waits before
// the next, so that a large catalog costs the source no greater share of its time.
const describeRest = 30

// Views are kept as text, which names tables and columns. So readers must get a table's new definition
// and the metadata that goes with it together: the table is held before the metadata changes, and until it has.

// describe brings the stored metadata in line with the source's. It is apart from review,
// for which the stream waits.
func (f *Follower) describe(ctx context.Context) error {
	f.describing.Lock()
	defer f.describing.Unlock()
	// Even a failure counts, so that metadata which cannot be read holds no table back.
	defer f.described.Store(f.alterations.Load())
	known := f.sink.Catalog().Metadata
	current, err := f.look(ctx)
	if err != nil || current == known {
		return err
	}
	if err := f.reviewInTurn(ctx); err != nil {
		return err
	}
	return f.write(func() error { return f.edit(ctx, catalog.Edit{Metadata: current}) })
}

// awaitMetadata keeps tables Ahead until the metadata has been read again. The caller keeps reviews off.
func (f *Follower) awaitMetadata(tables []catalog.TableID) {
	if len(tables) == 0 {
		return
	}
	alteration := f.alterations.Add(1)
	for _, id := range tables {
		f.undescribed[id] = alteration
	}
	signal(f.altered)
}

// isDescribed reports whether the metadata has been read since a table was altered. The caller keeps reviews off.
func (f *Follower) isDescribed(id catalog.TableID) bool {
	if f.undescribed[id] > f.described.Load() {
		return false
	}
	delete(f.undescribed, id)
	return true
}

func (f *Follower) pollMetadata(ctx context.Context) error {
	for rest := pollInterval; ; {
		awaited := false
		select {
		case <-time.After(rest):
		case <-f.altered:
			awaited = true
		case <-ctx.Done():
			return nil
		}
		began := time.Now()
		checking, cancel := context.WithTimeout(ctx, pollTimeout)
		err := f.describe(checking)
		rest = min(max(describeRest*time.Since(began), pollInterval), time.Minute)
		if awaited && !isFatal(err) {
			err = f.reviewInTurn(checking)
		}
		if cancel(); isFatal(err) {
			return err
		}
	}
}
