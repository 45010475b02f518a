package columnstore

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// Cache bounds the memory of the decoded blocks that containers keep.
//
// A container has a slot for each of its blocks, so a hit needs no look-up and no lock.
// Eviction picks slots at random and spares, once, those used since it last met them.
// Unlike LRU, that still gives hits to a repeated scan of more than fits. An evicted block
// lives on for as long as a reader holds it.
type Cache struct {
	limit int64

	mu       sync.Mutex
	used     int64
	resident []*slot
}

type slot struct {
	block   atomic.Pointer[Block]
	touched atomic.Bool
	index   int32      // in Cache.resident
	loading sync.Mutex // makes concurrent misses share one load
}

func (s *slot) get() *Block {
	b := s.block.Load()
	if b != nil && !s.touched.Load() {
		s.touched.Store(true)
	}
	return b
}

// NewCache returns a cache of at most limit bytes.
func NewCache(limit int64) *Cache { return &Cache{limit: limit} }

// Used returns the bytes that the cache holds.
func (c *Cache) Used() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used
}

func (c *Cache) insert(s *slot, b *Block) {
	size := b.size()
	if size > c.limit {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Readers may touch slots as fast as this clears them, so its patience is finite.
	const patience = 32
	for spared := 0; c.used+size > c.limit; {
		victim := c.resident[rand.IntN(len(c.resident))]
		if victim.touched.Swap(false) && spared < patience {
			spared++
		} else {
			c.remove(victim)
			spared = 0
		}
	}
	c.used += size
	s.index = int32(len(c.resident))
	c.resident = append(c.resident, s)
	s.touched.Store(false)
	s.block.Store(b)
}

func (c *Cache) remove(s *slot) {
	c.used -= s.block.Swap(nil).size()
	end := len(c.resident) - 1
	last := c.resident[end]
	c.resident[s.index], last.index = last, s.index
	c.resident[end] = nil
	c.resident = c.resident[:end]
}

func (c *Cache) drop(slots []slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range slots {
		c.dropSlot(&slots[i])
	}
}

func (c *Cache) dropSlot(s *slot) {
	b := s.block.Load()
	if b == nil {
		return
	}
	c.remove(s)
	for i := 0; b.paged != nil && i < len(b.paged.pages); i++ {
		c.dropSlot(&b.paged.pages[i].slot)
	}
}
