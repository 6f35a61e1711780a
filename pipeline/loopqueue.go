package pipeline

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// A loopQueue is the queue of a Loop or Walk, on which follow-ups never wait for
// room. Seeds taken from a source are kept beside it, as promised items, because
// they do wait for room and are delivered even after a stop.
type loopQueue[T any] struct {
	*queue[T]
	admit admission[T] // needs mu
	seeds chunk[T]     // needs mu

	// A Walk turns away a seed that equals an earlier item. That item may be a queued
	// follow-up, which a stop would drop, although every seed must be delivered. So
	// turnedAway remembers each such seed, and a dropped item that it refuses as a
	// repeat is delivered after all. It needs mu, and is nil if nothing can stop the loop.
	turnedAway admission[T]

	seeded      atomic.Bool  // the seeds have ended
	seedFailure error        // deferred; written before seeded is set
	sliceSeeds  int          // seeds from a slice that are still queued: the queue's first items
	limit       int          // on followUps; 0 for none
	followUps   atomic.Int64 // still queued; counted only under a limit
}

// An admission returns those of items that may join the queue, in the same array.
type admission[T any] func(items []T) []T

// seed starts the seeds. A slice goes in whole before anything runs, which
// makes a loop with a sequential body exactly breadth first.
func (q *loopQueue[T]) seed(sc *scope, seeds Stream[T]) {
	finish := func() {
		q.seeded.Store(true)
		q.wake()
	}
	if seeds.node.inMemory {
		q.seedFailure = seeds.openBulk(sc, func(c chunk[T]) (int, error) {
			q.sliceSeeds += q.enqueue(chunk[T]{items: slices.Clone(c.items)})
			return defaultCapacity, nil
		})
		finish()
		return
	}
	writer, capacity := sc.meterOf(seeds.node), seeds.node.queueSize()
	sc.spawn(func() {
		q.seedFailure = seeds.open(sc, func(item T, r Receipt) error {
			if !q.addSeed(item, r, capacity, writer) {
				r.Release()
			}
			return sc.ctx.Err()
		})
	}, finish)
}

// addSeed reports whether it has admitted the item and taken over r.
func (q *loopQueue[T]) addSeed(item T, r Receipt, capacity int, writer *meter) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := q.seeds.len()
	candidate := append(q.seeds.items, item)[n:] // borrows the seeds' array, to spare an allocation
	if len(q.admit(candidate)) == 0 {
		if q.turnedAway != nil {
			q.turnedAway(candidate)
		}
		clear(candidate)
		return false
	}
	if q.keepSeed(item, r); q.seeds.len() >= capacity {
		q.awaitTake(writer)
	}
	return true
}

// keepSeed needs mu.
func (q *loopQueue[T]) keepSeed(item T, r Receipt) {
	q.seeds.add(item, r)
	q.meter.addQueued(1)
	q.promised, q.woken = q.seeds.len(), true
	q.announce()
}

// rescueSeeds queues again, as seeds, the dropped items that equal a seed which was turned away.
func (q *loopQueue[T]) rescueSeeds(dropped chunk[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, item := range dropped.items {
		if len(q.turnedAway(dropped.items[i:i+1])) == 0 {
			q.keepSeed(item, dropped.receipt(i))
		}
	}
}

// takeSeeds exchanges the waiting seeds for an old chunk of them.
func (q *loopQueue[T]) takeSeeds(old chunk[T]) chunk[T] {
	old.reset()
	q.mu.Lock()
	defer q.mu.Unlock()
	seeds := q.seeds
	q.seeds, q.promised = old, 0
	return seeds
}

// enqueue overwrites the items of c, clones the receipts of those that it admits,
// and returns how many they are.
func (q *loopQueue[T]) enqueue(c chunk[T]) (admitted int) {
	q.mu.Lock()
	defer q.mu.Unlock() // admit panics on an item that cannot be hashed
	if len(c.receipts) == 0 {
		c.items = q.admit(c.items)
		q.addAll(c)
		return c.len()
	}
	for i := range c.items {
		if len(q.admit(c.items[i:i+1])) > 0 {
			q.add(c.items[i], c.receipt(i).Clone())
			admitted++
		}
	}
	q.meter.addQueued(admitted)
	return admitted
}

// addFollowUps is enqueue within the limit of MaxQueue.
func (q *loopQueue[T]) addFollowUps(c chunk[T]) error {
	if c.len() == 0 {
		return nil
	}
	if n := q.enqueue(c); q.limit > 0 && q.followUps.Add(int64(n)) > int64(q.limit) {
		return fmt.Errorf("%w: more than %d items are waiting", ErrQueueFull, q.limit)
	}
	return nil
}

// feed hands out the queue's items until the loop is over. After a stop it
// drops them instead, so the loop runs dry in the usual way.
func (q *loopQueue[T]) feed(st *stage, emit bulkEmit[T]) error {
	defer st.watch(st.ctx, q.abandon)()
	in := st.intake()
	defer in.close()
	var seeds, dropped chunk[T]
	out := bulkWriter[T]{emit: q.limited(emit)}
	for {
		// In this order: a seed holds the activity before seeded is set.
		if q.seeded.Load() {
			if dropped.len() > 0 && st.ctx.Err() == nil {
				q.rescueSeeds(dropped)
				dropped = chunk[T]{}
			}
			over := false
			if q.activity.ifIdle(func() { over = true }); over {
				return q.seedFailure
			}
		}
		c, open := q.take()
		rest, err := out.write(c, &in, q.meter)
		if !open || err != nil {
			return nil
		}
		dropped.addAll(rest)
		if seeds = q.takeSeeds(seeds); seeds.len() > 0 {
			if _, err := (&bulkWriter[T]{emit: emit}).write(seeds, nil, q.meter); err != nil {
				return nil
			}
			out.room = 0
		}
	}
}

// limited counts the follow-ups that leave the queue, if there is a limit.
func (q *loopQueue[T]) limited(emit bulkEmit[T]) bulkEmit[T] {
	if q.limit == 0 {
		return emit
	}
	return func(one chunk[T]) (int, error) {
		if q.sliceSeeds > 0 {
			q.sliceSeeds--
		} else {
			q.followUps.Add(-1)
		}
		_, err := emit(one)
		return 1, err
	}
}
