package iceberg

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	lineageMeta = "iceberg"
	// keptRuns is how many starts a table may sit out, stopped, before it is written in full again.
	keptRuns = 100
	// syncPatience bounds how long a cut holds its snapshot during an outage.
	syncPatience = time.Minute
)

// mark is a moment in the life of a store. Storage keys mean the same rows only in stores that have passed it: one
// that is copied anew, or restored from an older backup, gives the same keys to other rows.
type mark struct {
	Run    string // random, for each start
	Serial int64
}

// lineage is the last mark of each run that the store has been through.
type lineage struct {
	store Store
	marks []mark // the last is this run's
}

func readLineage(store Store) (*lineage, error) {
	l := &lineage{store: store}
	stored, err := store.Meta(lineageMeta)
	if err == nil && stored != nil {
		err = json.Unmarshal(stored, &l.marks)
	}
	if err != nil {
		return nil, fmt.Errorf("read the record of Iceberg publications: %w", err)
	}
	l.marks = append(l.marks[max(len(l.marks)-keptRuns, 0):], mark{Run: rand.Text()})
	return l, nil
}

func (l *lineage) run() string { return l.marks[len(l.marks)-1].Run }

// advance makes a mark. When it returns, no failure can take back what the store had applied before the call.
func (l *lineage) advance(ctx context.Context) (mark, error) {
	last := &l.marks[len(l.marks)-1]
	last.Serial++
	stored, err := json.Marshal(l.marks)
	if err == nil {
		err = l.store.SetMeta(lineageMeta, stored)
	}
	if err == nil {
		ctx, cancel := context.WithTimeoutCause(ctx, syncPatience, errors.New("the replica's own store has not caught up"))
		defer cancel()
		err = l.store.AwaitPublished(ctx)
	}
	return *last, err
}

func (l *lineage) passed(m mark) bool {
	return slices.ContainsFunc(l.marks, func(own mark) bool { return own.Run == m.Run && own.Serial >= m.Serial })
}
