package capture

import (
	"context"
	"slices"
	"time"

	"pilaster/internal/catalog"
)

// A snapshot waits for every transaction that is open on the source, which a bulk job makes hours.
// An empty table, such as a partition made ahead of time, needs none: it is put in place while the
// stream stands still, and gets all its rows from there.

// placeVacant puts those of the tables in place that are empty, and returns the others.
func (f *Follower) placeVacant(ctx context.Context, ids []catalog.TableID) (rest []catalog.TableID, err error) {
	r := &round{follower: f, began: time.Now(), online: true}
	if err := f.source.Publish(ctx, ids); err != nil {
		return nil, err
	}
	// The first look keeps the stream from waiting for nothing.
	if vacancy, err := f.source.Vacant(ctx, ids); err != nil || len(vacancy.Tables) == 0 {
		return ids, err
	}
	feed, release := f.holdStream()
	defer release()
	if f.position() == nil {
		return ids, nil
	}
	looking, cancel := context.WithTimeout(ctx, maxPause)
	defer cancel()
	vacancy, err := f.source.Vacant(looking, ids)
	if err != nil || len(vacancy.Tables) == 0 {
		return ids, nil // a snapshot has more time, and meets any real failure too
	}
	rest = slices.Clone(ids)
	for _, table := range vacancy.Tables {
		r.tables = append(r.tables, streaming(table))
		r.copies = append(r.copies, &tableCopy{table: streaming(table)})
		rest = slices.DeleteFunc(rest, func(id catalog.TableID) bool { return id == table.ID })
	}
	if r.load, err = f.sink.BeginLoad(r.tables); err != nil {
		return nil, Fatal(err)
	}
	defer r.load.Abort()
	return rest, r.place(ctx, feed, vacancy.After, vacancy.Before)
}
