package pipeline

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// A backlog is the queue of a Loop or Walk: a link on which follow-ups never
// wait for room. Seeds taken from a source are kept beside it, as promised
// items, because they do wait for room and are delivered even after a stop.
type backlog[T any] struct {
	*link[T]
	admit gate[T] // needs mu
	seeds []T     // needs mu

	// A seed that admit turns away may have its twin still in the queue, and so
	// claims that one to be delivered even after a stop. unclaimed has seen such
	// seeds. It needs mu, and is nil if nothing can stop the loop.
	unclaimed gate[T]

	seeded    atomic.Bool  // the seeds have ended
	listed    int          // seeds from a slice that are still queued: the link's first items
	limit     int          // on followUps; 0 for none
	followUps atomic.Int64 // still queued; counted only under a limit
}

// A gate returns those of items that may join the queue, in the same array.
type gate[T any] func(items []T) []T

// seed starts the seeds. A slice goes in whole before anything runs, which
// makes a loop with a sequential body exactly breadth first.
func (q *backlog[T]) seed(sc *scope, seeds Stream[T]) {
	finish := func() {
		q.seeded.Store(true)
		q.nudge()
	}
	if seeds.node.listed {
		seeds.pourInto(sc, func(items []T) (int, error) {
			q.listed += q.add(slices.Clone(items))
			return defaultCapacity, nil
		})
		finish()
		return
	}
	writer := sc.meterOf(seeds.node)
	sc.spawn(func() {
		seeds.open(sc, func(item T) error {
			q.addSeed(item, writer)
			return sc.ctx.Err()
		})
	}, finish)
}

func (q *backlog[T]) addSeed(item T, writer *meter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := len(q.seeds)
	if q.seeds = append(q.seeds, item); len(q.admit(q.seeds[n:])) == 0 {
		if q.unclaimed != nil {
			q.unclaimed(q.seeds[n:])
		}
		q.seeds = q.seeds[:n]
		return
	}
	q.announceSeed()
	if len(q.seeds) >= q.capacity {
		q.awaitTake(writer)
	}
}

// announceSeed needs mu.
func (q *backlog[T]) announceSeed() {
	q.meter.addQueued(1)
	q.promised, q.nudged = len(q.seeds), true
	q.hold()
	q.readable.Signal()
}

// reclaim makes seeds of the dropped items that a seed has claimed.
func (q *backlog[T]) reclaim(dropped []T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range dropped {
		if len(q.unclaimed(dropped[i:i+1])) == 0 {
			q.seeds = append(q.seeds, dropped[i])
			q.announceSeed()
		}
	}
}

// takeSeeds exchanges the waiting seeds for an old slice of them.
func (q *backlog[T]) takeSeeds(old []T) []T {
	clear(old)
	q.mu.Lock()
	defer q.mu.Unlock()
	seeds := q.seeds
	q.seeds, q.promised = old[:0], 0
	return seeds
}

// add overwrites items, and returns how many were admitted.
func (q *backlog[T]) add(items []T) int {
	q.mu.Lock()
	defer q.mu.Unlock() // admit panics on an item that cannot be hashed
	items = q.admit(items)
	q.appendAll(items)
	return len(items)
}

func (q *backlog[T]) follow(items []T) error {
	if len(items) == 0 {
		return nil
	}
	if n := q.add(items); q.limit > 0 && q.followUps.Add(int64(n)) > int64(q.limit) {
		return fmt.Errorf("%w: more than %d items are waiting", ErrQueueFull, q.limit)
	}
	return nil
}

// feed hands out the queue's items until the loop is over. After a stop it
// drops them instead, so the loop runs dry in the usual way.
func (q *backlog[T]) feed(st *stage, to inlet[T]) {
	in := st.intake()
	defer in.close()
	var seeds, dropped []T
	out := spout[T]{to: q.limited(to)}
	for {
		// In this order: a seed holds the circuit before seeded is set.
		if q.seeded.Load() {
			if len(dropped) > 0 && st.ctx.Err() == nil {
				q.reclaim(dropped)
				dropped = nil
			}
			over := false
			if q.circuit.ifQuiet(func() { over = true }); over {
				return
			}
		}
		items, open := q.take()
		rest, err := out.pour(items, &in, q.meter)
		if !open || err != nil {
			return
		}
		dropped = append(dropped, rest...)
		if seeds = q.takeSeeds(seeds); len(seeds) > 0 {
			if _, err := (&spout[T]{to: to}).pour(seeds, nil, q.meter); err != nil {
				return
			}
			out.room = 0
		}
	}
}

// limited counts the follow-ups that leave the queue, if there is a limit.
func (q *backlog[T]) limited(to inlet[T]) inlet[T] {
	if q.limit == 0 {
		return to
	}
	return func(one []T) (int, error) {
		if q.listed > 0 {
			q.listed--
		} else {
			q.followUps.Add(-1)
		}
		_, err := to(one)
		return 1, err
	}
}
