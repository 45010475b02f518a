package columnstore

import "testing"

// scanThrough reads the slots, and returns the share that were in the cache.
func scanThrough(c *Cache, slots []slot, b *Block) float64 {
	hits := 0
	for i := range slots {
		if c.get(&slots[i]) != nil {
			hits++
		} else {
			c.insert(&slots[i], b)
		}
	}
	return float64(hits) / float64(len(slots))
}

func TestCacheServesNewWorkAndLongLoops(t *testing.T) {
	const room = 2000
	b := NullBlock(0, 1)
	c, long, short := NewCache(room*b.size()), make([]slot, room*5/4), make([]slot, room/2)
	var share float64
	for range 6 {
		share = scanThrough(c, long, b)
	}
	if share < 0.5 {
		t.Errorf("a loop of a little more than fits has %.2f of its blocks at hand", share)
	}
	scanThrough(c, short, b)
	if share = scanThrough(c, short, b); share < 0.98 {
		t.Errorf("the second scan of new blocks has %.2f of them at hand", share)
	}
}
