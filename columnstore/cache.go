package columnstore

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// Cache bounds the memory of the decoded blocks that containers keep.
//
// A container has a slot for each of its blocks, so a hit needs no look-up and no lock.
// Eviction takes the stalest of some slots picked at random. It picks many for a block that is
// new, so that one scan brings a column in whole. It picks one for a block that was evicted of late:
// unlike LRU, that still gives hits to a repeated scan of more than fits. An evicted block
// lives on for as long as a reader holds it.
type Cache struct {
	limit int64
	clock atomic.Int64 // the bytes inserted so far

	mu       sync.Mutex
	used     int64
	resident []*slot
}

type slot struct {
	block   atomic.Pointer[Block]
	touched atomic.Int64 // the clock when the block was last used or, if there is none, evicted
	index   int32        // in Cache.resident
	loading sync.Mutex   // makes concurrent misses share one load
}

func (c *Cache) get(s *slot) *Block {
	b := s.block.Load()
	if now := c.clock.Load(); b != nil && s.touched.Load() != now {
		s.touched.Store(now)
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
	now, picks := c.clock.Add(size), 16
	if evicted := s.touched.Load(); evicted > 0 && now-evicted < c.limit/2 {
		picks = 1
	}
	for c.used+size > c.limit {
		victim := c.stalest(picks)
		c.remove(victim)
		victim.touched.Store(now)
	}
	c.used += size
	s.index = int32(len(c.resident))
	c.resident = append(c.resident, s)
	s.touched.Store(now)
	s.block.Store(b)
}

func (c *Cache) stalest(picks int) (stalest *slot) {
	for range picks {
		if s := c.resident[rand.IntN(len(c.resident))]; stalest == nil || s.touched.Load() < stalest.touched.Load() {
			stalest = s
		}
	}
	return stalest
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
