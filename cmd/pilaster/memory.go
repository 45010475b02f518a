package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"pilaster/internal/memory"
	"pilaster/replica"
)

const (
	minMemory = 256_000_000
	// assumedMemory stands in for a machine that does not tell its size.
	assumedMemory = 4 << 30
	// maxDeltaBytes bounds the log that a restart replays.
	maxDeltaBytes = 1 << 30
	maxBallast    = 64 << 20
	// Huge pages are resident whole, which only a large limit has room for.
	minMemoryForHugePages = 4 << 30
	maxHugeHeap           = 2 << 30
)

// memorySize is the value of --memory. Zero is the default.
type memorySize int64

// UnmarshalText reads a size such as 4GB or 512MiB.
func (m *memorySize) UnmarshalText(text []byte) error {
	size, err := replica.ParseSize(string(text))
	if err != nil {
		return err
	}
	if size < minMemory {
		return fmt.Errorf("%q is less than the 256MB that Pilaster needs", text)
	}
	*m = memorySize(size)
	return nil
}

// shares divides the memory. The rest is for the runtime, and for garbage between collections.
type shares struct{ queries, cache, deltas int64 }

// ballast is never touched, and so takes no memory. It keeps a small heap from being collected
// many times a second, which would show in the lag.
var ballast []byte //nolint:unused // it only has to be reachable

// claim has the garbage collector keep the process within the size, and divides that.
func (m memorySize) claim() shares {
	total := int64(m)
	if total == 0 {
		// Half is left for a source on the same machine, and for the file cache.
		available, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
		if err != nil {
			available = assumedMemory
		}
		total = max(int64(available/2), minMemory)
	}
	debug.SetMemoryLimit(min(total, debug.SetMemoryLimit(-1)))
	if os.Getenv("GOGC") == "" {
		go boundGarbage()
	}
	ballast = make([]byte, min(total/64, maxBallast))
	if total >= minMemoryForHugePages {
		memory.PrepareHeap(int(min(total/4, maxHugeHeap)))
	}
	return shares{queries: total / 100 * 40, cache: total / 100 * 30, deltas: min(total/100*10, maxDeltaBytes)}
}

// boundGarbage has a large heap collected long before it doubles. It is mostly blocks, which cost
// the collector little, while every new page that a query touches costs that query a fault.
func boundGarbage() {
	const plenty, leastPercent, step = 512 << 20, 12, 4
	live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 100
	for range time.Tick(time.Second) {
		metrics.Read(live)
		if wanted := int(min(max(100*plenty/(live[0].Value.Uint64()+1), leastPercent), 100)) / step * step; wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}
