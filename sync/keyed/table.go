package keyed

import (
	"hash/maphash"
	"iter"
	"sync"
)

var seed = maphash.MakeSeed()

// hashOf panics on a key that cannot be used, so call it before taking a mutex.
func hashOf[K comparable](key K) uint64 {
	hash := maphash.Comparable(seed, key)
	if key != key { // as with a NaN
		panic("keyed: key is not equal to itself")
	}
	return hash
}

// An entry is the state of one key, for as long as that is in use.
type entry[K comparable, V any] struct {
	key   K
	hash  uint64
	next  *entry[K, V] // in its bucket
	state V
}

// A table is a hash table with chaining. Unlike a map it takes a hash that the
// caller already has, reuses its entries, and shrinks. The zero value is empty.
//
// An entry is reused with its state as it was, so that must be left idle.
type table[K comparable, V any] struct {
	buckets []*entry[K, V] // a power of two, or none while the entries are few
	few     *entry[K, V]   // the only chain, while there are no buckets
	len     int
	spare   *entry[K, V] // quicker than the pool, and usually enough
}

const (
	maxFew       = 4  // entries in a table without buckets
	smallBuckets = 32 // a table with no more is not worth shrinking
)

func (t *table[K, V]) bucket(hash uint64) **entry[K, V] {
	if t.buckets == nil {
		return &t.few
	}
	return &t.buckets[hash&uint64(len(t.buckets)-1)]
}

// find returns the entry of a key, or nil.
func (t *table[K, V]) find(key K, hash uint64) *entry[K, V] {
	e := *t.bucket(hash)
	for e != nil && (e.hash != hash || e.key != key) {
		e = e.next
	}
	return e
}

// add returns an entry for a key that has none.
func (t *table[K, V]) add(key K, hash uint64, pool *sync.Pool) *entry[K, V] {
	e := t.spare
	if t.spare = nil; e == nil {
		if e, _ = pool.Get().(*entry[K, V]); e == nil {
			e = new(entry[K, V])
		}
	}
	if t.len == max(len(t.buckets), maxFew) {
		t.rehash(2 * t.len)
	}
	t.len++
	head := t.bucket(hash)
	e.key, e.hash, e.next, *head = key, hash, *head, e
	return e
}

// remove takes out e, which must not be used again.
func (t *table[K, V]) remove(e *entry[K, V], pool *sync.Pool) {
	link := t.bucket(e.hash)
	for *link != e {
		link = &(*link).next
	}
	var none K // or an idle entry would keep the key alive
	*link, e.next, e.key = e.next, nil, none
	if t.spare == nil {
		t.spare = e
	} else {
		pool.Put(e)
	}
	// Shrinking late keeps a number of keys that goes up and down from allocating.
	if t.len--; t.len < len(t.buckets)/16 && len(t.buckets) > smallBuckets {
		t.rehash(len(t.buckets) / 4)
	}
}

func (t *table[K, V]) rehash(buckets int) {
	old := *t
	t.buckets, t.few = make([]*entry[K, V], buckets), nil
	for e := range old.all() {
		head := t.bucket(e.hash)
		e.next, *head = *head, e
	}
}

// all yields every entry. The loop may relink the one that it is given.
func (t *table[K, V]) all() iter.Seq[*entry[K, V]] {
	return func(yield func(*entry[K, V]) bool) {
		chains := t.buckets
		if chains == nil {
			chains = []*entry[K, V]{t.few}
		}
		for _, e := range chains {
			for e != nil {
				next := e.next
				if !yield(e) {
					return
				}
				e = next
			}
		}
	}
}
