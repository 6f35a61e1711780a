package pipeline

// Loop is a circular pipeline. The seeds enter a queue, body turns the queue's
// items into results, and each result leaves the loop after next has named its
// follow-ups, which join the queue. Calls of next are made one at a time, and
// should be quick: slow work belongs in the body.
//
// The way back never blocks, so a loop cannot deadlock. Whenever the queue is
// empty and nothing is running, the body's batches and windows flush, upstream
// first. The loop ends when that yields nothing and seeds has ended.
//
// Loop calls body once, at once. Reduce, Take, Zip, Through and streams from
// outside cannot be accounted for there, and panic. The one option that applies
// is [MaxQueue].
func Loop[T, O any](seeds Stream[T], body func(Stream[T]) Stream[O], next func(O) []T, opts ...Option) Stream[O] {
	return loop("Loop", seeds, body, next, opts, func() gate[T] { return func(items []T) []T { return items } })
}

// Walk is a [Loop] that admits each T once, as a seed or as a follow-up, and so
// ends on a graph with cycles. It remembers every item.
func Walk[T comparable, O any](seeds Stream[T], body func(Stream[T]) Stream[O], next func(O) []T, opts ...Option) Stream[O] {
	return loop("Walk", seeds, body, next, opts, func() gate[T] { return newSet[T]().keepNew })
}

func loop[T, O any](kind string, seeds Stream[T], body func(Stream[T]) Stream[O], next func(O) []T, opts []Option, newGate func() gate[T]) Stream[O] {
	insist(seeds.node != nil, kind, "zero Stream")
	cfg := gather(kind, opts)
	insist(cfg == config{maxQueue: cfg.maxQueue}, kind, "only MaxQueue applies to a loop; give other options to the stages of its body")
	c := newCircle(kind, declare("Queue", seeds.node), body)
	calling(c.tail, next)

	return untilAny(enclose(pouring(c.tail, func(st *stage, to inlet[O]) {
		head := c.head(st)
		q := &backlog[T]{link: newLink[T](head, defaultCapacity, 1), admit: newGate(), limit: cfg.maxQueue}
		if len(st.stops) > 0 {
			q.unclaimed = newGate()
		}
		head.circuit.onQuiet = q.nudge
		defer st.watch(q.abandon)()
		q.seed(st.scope, seeds)

		in := st.intake()
		defer in.close()
		out := spout[O]{to: to}
		var followUps []T
		c.body.pourInto(c.connect(head, q.feed), func(results []O) (int, error) {
			for i := 0; i < len(results) && in.isOpen(); i++ {
				st.meter.enter()
				followUps = append(followUps, next(results[i])...)
				st.meter.leave()
			}
			err := q.follow(followUps)
			clear(followUps)
			if followUps = followUps[:0]; err != nil {
				return 0, st.fail(err)
			}
			_, err = out.pour(results, nil, nil)
			return defaultCapacity, err
		})
	}), seeds.node), c.port.stops)
}
