package gate

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWorkersShareTheTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const turns, workers, steps = 2, 10, 200
		g := New(turns)
		var inside, started atomic.Int32
		var group sync.WaitGroup
		for range workers {
			group.Go(func() {
				g.Enter(false)
				defer g.Leave()
				started.Add(1)
				for range steps {
					if n := inside.Add(1); n > turns {
						t.Errorf("%d workers run at once", n)
					}
					time.Sleep(quantum / 4)
					inside.Add(-1)
					g.Yield()
				}
				if n := started.Load(); n < workers {
					t.Errorf("a worker finished when only %d had started", n)
				}
			})
		}
		group.Wait()
	})
}

func TestIdleHoldersKeepNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := New(1)
		for range 5 {
			g.Enter(true)
		}
		for range 4 {
			if g.Leave(); g.TryEnter() {
				t.Fatal("a turn is free while extra workers are in")
			}
		}
		if g.Leave(); !g.TryEnter() {
			t.Error("the turn was lost")
		}
	})
}

func TestContentionOutlastsAShortGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := New(2)
		for i, step := range []struct {
			do   func()
			want bool
		}{
			{func() { g.Enter(true) }, false},
			{func() { g.Enter(false) }, true},
			{func() { g.Leave(); g.Leave(); time.Sleep(lull / 2) }, true},
			{func() { time.Sleep(lull) }, false},
		} {
			if step.do(); g.Contended() != step.want {
				t.Errorf("after step %d, Contended is not %v", i, step.want)
			}
		}
	})
}
