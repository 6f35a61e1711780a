// Package cache provides a map that forgets what has not been used of late.
package cache

// entryOverhead is roughly what a map spends on an entry.
const entryOverhead = 64

// A Cache holds about twice Size bytes at most. It keeps two generations: when
// the young one is full it replaces the old, and an old entry that is used
// becomes young again. It is not safe for concurrent use.
type Cache[K comparable, V any] struct {
	Size int

	young, old map[K]entry[V]
	used       int // by young
}

type entry[V any] struct {
	value V
	size  int
}

// Get returns the value for key, if it is still there.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	e, ok := c.young[key]
	if !ok {
		if e, ok = c.old[key]; ok {
			c.Put(key, e.value, e.size)
		}
	}
	return e.value, ok
}

// Put sets the value for key. size is the bytes that the two point to.
func (c *Cache[K, V]) Put(key K, value V, size int) {
	if c.young == nil || c.used >= c.Size {
		c.old, c.young, c.used = c.young, map[K]entry[V]{}, 0
	}
	c.young[key] = entry[V]{value, size}
	c.used += size + entryOverhead
}

// Clear forgets everything.
func (c *Cache[K, V]) Clear() { c.young, c.old = nil, nil }
