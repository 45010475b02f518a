package query

import (
	"container/list"
	"sync"
)

// cacheBytes bounds each of the statement caches.
const cacheBytes = 32 << 20

// treeBytes estimates the memory that the trees made from some SQL take.
func treeBytes(sql string) int { return 2048 + 64*len(sql) }

// cache keeps the most recently used values, up to a total weight.
type cache[K comparable, V any] struct {
	capacity int

	mu      sync.Mutex
	weight  int
	entries map[K]*list.Element
	recency list.List // of *cacheEntry, newest first
}

type cacheEntry[K comparable, V any] struct {
	key    K
	value  V
	weight int
}

func newCache[K comparable, V any](capacity int) *cache[K, V] {
	return &cache[K, V]{capacity: capacity, entries: map[K]*list.Element{}}
}

// load returns the key's value, computing it if need be. It keeps no errors, and no
// value so heavy that it would push out much of the rest.
func (c *cache[K, V]) load(key K, weight int, compute func() (V, error)) (V, error) {
	if value, ok := c.get(key); ok {
		return value, nil
	}
	value, err := compute()
	if err == nil && weight <= c.capacity/4 {
		c.put(&cacheEntry[K, V]{key, value, weight})
	}
	return value, err
}

func (c *cache[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return value, false
	}
	c.recency.MoveToFront(element)
	return element.Value.(*cacheEntry[K, V]).value, true
}

func (c *cache[K, V]) put(entry *cacheEntry[K, V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[entry.key] != nil {
		return
	}
	c.entries[entry.key] = c.recency.PushFront(entry)
	for c.weight += entry.weight; c.weight > c.capacity; {
		oldest := c.recency.Remove(c.recency.Back()).(*cacheEntry[K, V])
		delete(c.entries, oldest.key)
		c.weight -= oldest.weight
	}
}
