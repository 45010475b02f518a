package vfs

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// ErrInjected is the error of a call that FailCall chose.
var ErrInjected error = errorfs.ErrInjected

// Simulated is a file system in memory that can lose power and fail calls.
type Simulated struct {
	FS
	memory    *vfs.MemFS
	countdown atomic.Int64
}

// NewSimulated returns an empty file system.
func NewSimulated() *Simulated { return simulate(vfs.NewCrashableMem()) }

func simulate(memory *vfs.MemFS) *Simulated {
	s := &Simulated{memory: memory}
	s.FS = errorfs.Wrap(memory, errorfs.InjectorFunc(func(errorfs.Op) error {
		if s.countdown.Add(-1) == 0 {
			return ErrInjected
		}
		return nil
	}))
	return s
}

// FailCall makes the nth call from now fail, counting from 1. Zero makes none fail.
func (s *Simulated) FailCall(n int) { s.countdown.Store(int64(n)) }

// Failed reports whether the call that FailCall chose has been reached.
func (s *Simulated) Failed() bool { return s.countdown.Load() <= 0 }

// Crash returns what a machine would find after losing power now: all that was synced,
// and a random keepPercent of the rest. It leaves s as it is.
func (s *Simulated) Crash(keepPercent int, seed uint64) *Simulated {
	return simulate(s.memory.CrashClone(vfs.CrashCloneCfg{
		UnsyncedDataPercent: keepPercent,
		RNG:                 rand.New(rand.NewPCG(seed, 0)),
	}))
}
