package function

import (
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// Generator is a connection's source of random numbers. Once seeded, it is Postgres's: xoroshiro128**.
// The zero Generator, and a nil one, are unseeded.
type Generator struct {
	seeded atomic.Bool
	mu     sync.Mutex
	state  [2]uint64
}

// Seed starts the sequence that setseed does, for a number from -1 to 1.
func (g *Generator) Seed(seed float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	x := uint64(int64(seed * (1<<52 - 1)))
	for i := range g.state { // by splitmix64
		x += 0x9e3779b97f4a7c15
		z := (x ^ x>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		g.state[i] = z ^ z>>31
	}
	g.seeded.Store(true)
}

// Uint64 returns the next 64 bits.
func (g *Generator) Uint64() uint64 {
	if g == nil || !g.seeded.Load() {
		return rand.Uint64()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	first, mixed := g.state[0], g.state[0]^g.state[1]
	g.state = [2]uint64{bits.RotateLeft64(first, 24) ^ mixed ^ mixed<<16, bits.RotateLeft64(mixed, 37)}
	return bits.RotateLeft64(first*5, 7) * 9
}

// Float returns a number that is at least 0 and less than 1.
func (g *Generator) Float() float64 { return float64(g.Uint64()>>12) / (1 << 52) }

// UpTo returns a number from 0 to most.
func (g *Generator) UpTo(most uint64) uint64 {
	for most > 0 {
		if n := g.Uint64() >> bits.LeadingZeros64(most); n <= most {
			return n
		}
	}
	return 0
}

// Read fills p.
func (g *Generator) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(g.Uint64() >> 56)
	}
	return len(p), nil
}
