package query

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
)

func TestWaitForACopyEndsUnlessItHasBegun(t *testing.T) {
	for begins, want := range map[time.Duration]time.Duration{copyPatience / 2: time.Hour, time.Hour: copyPatience} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			d := &Database{
				CopyWaits: func(catalog.TableID) bool { return time.Since(start) < begins },
				AwaitTable: func(ctx context.Context, _ catalog.TableID) error {
					select {
					case <-time.After(time.Hour):
					case <-ctx.Done():
					}
					return context.Cause(ctx)
				},
			}
			err := d.awaitCopy(t.Context(), new(catalog.Table))
			refused := err != nil && sqlerr.From(err).Code == sqlerr.ObjectNotInPrerequisiteState
			if waited := time.Since(start); waited != want || refused != (want == copyPatience) {
				t.Errorf("for a copy that begins after %s, it waited %s and got %v", begins, waited, err)
			}
		})
	}
}
