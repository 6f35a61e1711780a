package pipeline

import (
	"context"
	"hash/maphash"
	"math/bits"
)

// MapByKey is [Map] for work that must be serial within a key, such as an
// account, and may be parallel across keys. Calls of f for one key are made one
// at a time, in order, and their results keep that order even with [Unordered].
// A slow key holds up others only once its backlog fills the stage's [Capacity],
// or because the results are ordered. The key function should be quick.
func MapByKey[A any, K comparable, B any](s Stream[A], key func(A) K, f func(context.Context, A) (B, error), opts ...Option) Stream[B] {
	check(key != nil, "MapByKey", "nil function")
	n := withFunc(declare("MapByKey", s.node), f)
	cfg := configure(n, opts)
	if cfg.workers == 0 {
		return newStream(n, Map(s, f).run)
	}
	do := func(ctx context.Context, in keyed[K, A]) (B, error) { return f(ctx, in.item) }
	return bulkStream(n, func(st *stage, emit bulkEmit[B]) error {
		p := newPool(st, cfg, do, newKeyTable[K, A](cfg.capacity))
		seed := maphash.MakeSeed()
		var withKeys []keyed[K, A]
		return p.run(emit, func() error {
			return s.openBulk(st.scope, func(c chunk[A]) (int, error) {
				withKeys = withKeys[:0]
				for i := range c.items {
					if err := st.ctx.Err(); err != nil {
						return 0, err
					}
					k := usableKey("MapByKey", key(c.items[i]))
					withKeys = append(withKeys, keyed[K, A]{k, uint(maphash.Comparable(seed, k)), c.items[i]})
				}
				defer clear(withKeys)
				return p.submit(chunk[keyed[K, A]]{withKeys, c.receipts})
			})
		})
	})
}

// usableKey returns k, unless it is a NaN, which no table could find again.
func usableKey[K comparable](op string, k K) K {
	check(k == k, op, "a key is not equal to itself")
	return k
}

// keyLocks keeps a pool from running two jobs of one key at once. It is an
// interface because the pool does not know the type of the keys.
type keyLocks[A any] interface {
	// lock reports whether j may run now. If not, a later unlock makes it ready.
	lock(j *job[A]) bool
	// unlock adds to ready the job that has been waiting for j, if any.
	unlock(j *job[A], ready *deque[job[A]])
}

// keyed is the item of a job of MapByKey.
type keyed[K comparable, A any] struct {
	key  K
	hash uint // computed outside the pool's lock
	item A
}

// keyTable is a hash table of the keys that have a job ready or running. Most come
// and go with a single job, at which a map is twice as slow.
type keyTable[K comparable, A any] struct {
	buckets []*lockedKey[K, A]
	spare   *lockedKey[K, A]
}

// A lockedKey has one job that is ready or running, and others that wait for it.
type lockedKey[K comparable, A any] struct {
	key     K
	waiting deque[job[keyed[K, A]]]
	next    *lockedKey[K, A] // in its bucket, or among the spare
}

func newKeyTable[K comparable, A any](capacity int) keyLocks[keyed[K, A]] {
	return &keyTable[K, A]{buckets: make([]*lockedKey[K, A], 2<<bits.Len(uint(min(capacity, 1<<16))))}
}

// find returns the pointer to the entry of k's key, or the nil where it would be.
func (t *keyTable[K, A]) find(k *keyed[K, A]) **lockedKey[K, A] {
	place := &t.buckets[k.hash&uint(len(t.buckets)-1)]
	for *place != nil && (*place).key != k.key {
		place = &(*place).next
	}
	return place
}

func (t *keyTable[K, A]) lock(j *job[keyed[K, A]]) bool {
	place := t.find(&j.item)
	if *place != nil {
		*(*place).waiting.extend() = *j
		return false
	}
	if t.spare == nil {
		t.spare = new(lockedKey[K, A])
	}
	l := t.spare
	t.spare, l.next, l.key = l.next, nil, j.item.key
	*place = l
	return true
}

func (t *keyTable[K, A]) unlock(j *job[keyed[K, A]], ready *deque[job[keyed[K, A]]]) {
	place := t.find(&j.item)
	l := *place
	if l.waiting.len > 0 {
		l.waiting.popInto(ready.extend())
		return
	}
	*place, l.next, t.spare = l.next, t.spare, l
}
