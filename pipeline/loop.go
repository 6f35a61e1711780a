package pipeline

import (
	"fmt"
	"sync/atomic"
)

// Loop is a circular pipeline. The seeds enter a queue, body turns the queue's
// items into results, and each result leaves the loop after next has named its
// follow-ups, which join the queue. Calls of next are made one at a time.
//
// The way back never blocks, so a loop cannot deadlock. Whenever the queue is
// empty and nothing is running, the body's batches and windows flush, upstream
// first. The loop ends when that yields nothing and seeds has ended.
//
// Loop calls body once, at once. Reduce, Take, Zip, Through and streams from
// outside cannot be accounted for there, and panic. The one option that applies
// is [MaxQueue].
func Loop[T, O any](seeds Stream[T], body func(Stream[T]) Stream[O], next func(O) []T, opts ...Option) Stream[O] {
	return loop("Loop", seeds, body, next, opts, func() func(T) bool { return nil })
}

// Walk is a [Loop] that admits each T once, as a seed or as a follow-up, and so
// ends on a graph with cycles. It remembers every item.
func Walk[T comparable, O any](seeds Stream[T], body func(Stream[T]) Stream[O], next func(O) []T, opts ...Option) Stream[O] {
	return loop("Walk", seeds, body, next, opts, func() func(T) bool { return set[T]{}.add })
}

func loop[T, O any](kind string, seeds Stream[T], body func(Stream[T]) Stream[O], next func(O) []T, opts []Option, newGate func() func(T) bool) Stream[O] {
	require(seeds.node != nil, kind, "zero Stream")
	cfg := gather(kind, opts)
	require(cfg == config{maxQueue: cfg.maxQueue}, kind, "only MaxQueue applies to a loop; give other options to the stages of its body")
	c := newCircle(kind, declare("Queue", seeds.node), body)
	calling(c.tail, next)

	return enclose(Stream[O]{c.tail, func(st *stage, emit func(O) error) {
		head := c.head(st)
		q := &backlog[T]{link: newLink[entry[T]](head, defaultCapacity, 1), admit: newGate(), limit: cfg.maxQueue}
		head.circuit.onQuiet = q.nudge
		defer st.watch(q.abandon)()
		q.seed(st.scope, seeds)

		in := st.intake()
		defer in.close()
		c.turn(head, q.feed, func(result O) error {
			if in.isOpen() {
				st.meter.enter()
				followUps := next(result)
				st.meter.leave()
				if err := q.follow(followUps); err != nil {
					return st.fail(err)
				}
			}
			return emit(result)
		})
	}}, seeds.node, c.port)
}

// A backlog is the queue of a Loop or Walk: a link that makes seeds wait for
// room, but never follow-ups.
type backlog[T any] struct {
	*link[entry[T]]
	admit     func(T) bool // nil admits all; needs mu
	limit     int          // on followUps; 0 for none
	followUps atomic.Int64 // in the queue; counted only under a limit
	seeded    atomic.Bool  // every seed is in the link or past it
}

type entry[T any] struct {
	item   T
	origin origin
}

type origin uint8

const (
	followUp   origin = iota
	listedSeed        // still in the user's slice, so a stop loses nothing
	takenSeed         // taken from a source, so it is delivered even after a stop
)

// seed starts the seeds. A slice goes in whole before anything runs, which
// makes a loop with a sequential body exactly breadth first.
func (q *backlog[T]) seed(sc *scope, seeds Stream[T]) {
	writer := sc.meterOf(seeds.node)
	run := func(from origin) {
		seeds.open(sc, func(item T) error {
			q.mu.Lock()
			defer q.mu.Unlock()
			if q.add(item, from) && from == takenSeed && len(q.items) >= q.capacity {
				q.awaitTake(writer)
			}
			return sc.ctx.Err()
		})
	}
	finish := func() {
		q.seeded.Store(true)
		q.nudge()
	}
	if seeds.node.listed {
		run(listedSeed)
		finish()
	} else {
		sc.spawn(func() { run(takenSeed) }, finish)
	}
}

// add needs q.mu.
func (q *backlog[T]) add(item T, from origin) bool {
	if q.admit != nil && !q.admit(item) {
		return false
	}
	q.meter.addQueued(1)
	q.append(entry[T]{item, from})
	return true
}

func (q *backlog[T]) follow(items []T) error {
	if len(items) == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, item := range items {
		if q.add(item, followUp) && q.limit > 0 && q.followUps.Add(1) > int64(q.limit) {
			return fmt.Errorf("%w: more than %d items are waiting", ErrQueueFull, q.limit)
		}
	}
	return nil
}

// feed hands out the queue's items until the loop is over. After a stop it
// drops them instead, so the loop runs dry in the usual way.
func (q *backlog[T]) feed(st *stage, emit func(T) error) {
	in := st.intake()
	defer in.close()
	// In this order: a seed holds the circuit before seeded is set.
	for !q.seeded.Load() || !q.circuit.isQuiet() {
		entries, open := q.take()
		if !open {
			return
		}
		for i := range entries {
			e := &entries[i]
			q.meter.addQueued(-1)
			if q.limit > 0 && e.origin == followUp {
				q.followUps.Add(-1)
			}
			if (e.origin == takenSeed || in.isOpen()) && emit(e.item) != nil {
				return
			}
		}
	}
}
