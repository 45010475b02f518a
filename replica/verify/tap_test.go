package verify

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/safets"
)

// recorder is a sink that spells out each change with its epoch.
type recorder struct {
	capture.Sink
	clock   *safets.Clock
	applied capture.Position
	changes []string
}

func newRecorder() *recorder { return &recorder{clock: safets.NewClock(safets.Version{})} }

func (r *recorder) Applied() capture.Position { return r.applied }

func (r *recorder) Apply(_ context.Context, batch *capture.Batch) error {
	version := r.clock.Current()
	for _, c := range batch.Tables {
		oldRows, newRows := c.Old[0].Words, c.New[0].Words
		for i, op := range c.Ops {
			change := fmt.Sprint(version.Epoch+catalog.Epoch(c.Transactions[i]), op)
			if op == capture.Update || op == capture.Delete {
				change, oldRows = fmt.Sprint(change, " old ", oldRows[0]), oldRows[1:]
			}
			if op == capture.Update || op == capture.Insert {
				kept := slices.Contains(c.Unchanged, capture.Cell{Row: int32(c.New[0].Len() - len(newRows))})
				change, newRows = fmt.Sprint(change, " new ", newRows[0], kept), newRows[1:]
			}
			r.changes = append(r.changes, change)
		}
	}
	version.Epoch += catalog.Epoch(len(batch.Commits))
	r.applied = batch.Resume
	r.clock.Publish(version)
	return nil
}

// drawBatches returns a stream whose positions are single bytes. Batches may end within a transaction.
func drawBatches(r *rand.Rand) (batches []*capture.Batch, commits []byte) {
	for at := byte(0); at < 60; {
		c := &capture.Changes{Old: []*vector.Vector{vector.New(types.IntClass)}, New: []*vector.Vector{vector.New(types.IntClass)}}
		batch := &capture.Batch{Tables: []*capture.Changes{c}}
		for range r.IntN(12) {
			op := capture.Op(r.IntN(4))
			c.Ops, c.Transactions = append(c.Ops, op), append(c.Transactions, int32(len(batch.Commits)))
			if op == capture.Update && r.IntN(2) == 0 {
				c.Unchanged = append(c.Unchanged, capture.Cell{Row: int32(c.New[0].Len())})
			}
			if op == capture.Update || op == capture.Delete {
				c.Old[0].AppendWord(r.Int64())
			}
			if op == capture.Update || op == capture.Insert {
				c.New[0].AppendWord(r.Int64())
			}
			if r.IntN(3) == 0 {
				at += byte(1 + r.IntN(3))
				batch.Commits, commits = append(batch.Commits, capture.Commit{Position: []byte{at}}), append(commits, at)
			}
		}
		at += byte(r.IntN(2))
		batch.Resume, batches = []byte{at}, append(batches, batch)
	}
	return batches, commits
}

func TestTapPinsExactlyAtThePositionOrNotAtAll(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		batches, commits := drawBatches(r)
		plain, tapped := newRecorder(), newRecorder()
		tap := &Tap{Sink: tapped, clock: tapped.clock, reaches: func(a, b capture.Position) bool { return bytes.Compare(a, b) >= 0 }}
		at, cut := byte(r.IntN(60)), tap.newCut()
		promised := at + byte(r.IntN(2)*r.IntN(10)) // the source may be wrong about what comes before the position
		cut.Begin()
		cut.After([]byte{promised})
		for _, batch := range batches {
			if batch.Resume[0] > promised {
				cut.At([]byte{at})
			}
			_, _ = plain.Apply(t.Context(), batch), tap.Apply(t.Context(), batch)
		}
		cut.At([]byte{at})
		want, _ := slices.BinarySearch(commits, at+1)
		if snapshot := cut.finish(true); snapshot == nil && promised == at || snapshot != nil && int(snapshot.Epoch()) != want {
			t.Fatalf("seed %d: position %d among commits %v gave %+v", seed, at, commits, snapshot)
		}
		if !slices.Equal(plain.changes, tapped.changes) {
			t.Fatalf("seed %d: the sink got\n%q\nin place of\n%q", seed, tapped.changes, plain.changes)
		}
	}
}
