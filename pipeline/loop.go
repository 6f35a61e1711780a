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
// A seed is finished when all its follow-ups are, and theirs. A batch in the body
// ties together the seeds of its members, until all that follows from it is finished.
//
// Loop calls body once, at once. Reduce, Take, Zip, Through, Track, Checkpoint
// and streams from outside cannot be accounted for there, and panic. The one
// option that applies is [MaxQueue].
func Loop[T, O any](seeds Stream[T], body func(Stream[T]) Stream[O], next func(O) []T, opts ...Option) Stream[O] {
	return loop("Loop", seeds, body, next, opts, func() admission[T] { return func(items []T) []T { return items } })
}

// Walk is a [Loop] that admits each T once, as a seed or as a follow-up, and so
// ends on a graph with cycles. It remembers every item.
func Walk[T comparable, O any](seeds Stream[T], body func(Stream[T]) Stream[O], next func(O) []T, opts ...Option) Stream[O] {
	return loop("Walk", seeds, body, next, opts, func() admission[T] { return newSet[T]().keepNew })
}

// loop declares a Loop or a Walk, which differ only in what their queue admits.
func loop[T, O any](kind string, seeds Stream[T], body func(Stream[T]) Stream[O], next func(O) []T, opts []Option, newAdmission func() admission[T]) Stream[O] {
	check(seeds.node != nil, kind, "zero Stream")
	cfg := gather(kind, opts)
	check(cfg == config{maxQueue: cfg.maxQueue}, kind, "only MaxQueue applies to a loop; give other options to the stages of its body")
	c := declareLoop(kind, declare("Queue", seeds.node).resetReadAhead(), body)
	withFunc(c.tail, next)

	return untilEach(leaveBody(bulkStream(c.tail, func(st *stage, emit bulkEmit[O]) error {
		sc, cutoff := st.scope, (*cutoff)(nil)
		if len(st.stops) > 0 && seeds.node.within == nil {
			sc, cutoff = st.withCutoff()
		}
		head := c.head(sc)
		if st.node.tracked && head.receiptSets == nil && head.audit == nil { // an audit takes the receipts off batches
			head.receiptSets = new(receiptSets)
		}
		q := &loopQueue[T]{queue: newQueue[T](head, 1), admit: newAdmission(), limit: cfg.maxQueue}
		if len(st.stops) > 0 {
			q.turnedAway = newAdmission()
		}
		head.activity.onIdle = q.wake
		q.seed(sc, seeds)

		in := st.intake()
		defer in.close()
		out := bulkWriter[O]{emit: emit}
		var followUps chunk[T]
		failure := c.body.openBulk(bind(head.scope, c.port, q.feed), func(results chunk[O]) (int, error) {
			if err := gatherFollowUps(st, &in, results, next, &followUps); err != nil {
				return 0, err
			}
			err := q.addFollowUps(followUps)
			if followUps.reset(); err != nil {
				return 0, st.fail(err)
			}
			for i := 0; cutoff != nil && i < len(results.receipts); i++ {
				results.receipts[i] = cutoff.pass(results.receipts[i])
			}
			_, err = out.write(results, nil, nil)
			return c.tail.queueSize(), err
		})
		if failure == nil {
			cutoff.stageEnded(st)
		}
		return failure
	}), seeds.node), c.port.stops)
}

// gatherFollowUps adds to followUps what next returns for each result, with that
// result's receipt, which remains the result's. After a stop it adds nothing.
func gatherFollowUps[T, O any](st *stage, in *intake, results chunk[O], next func(O) []T, followUps *chunk[T]) error {
	for i := range results.items {
		r, stopped := results.receipt(i), !in.isOpen()
		if stopped && st.ctx.Err() != nil {
			return st.ctx.Err()
		}
		if stopped && r.isZero() {
			continue
		}
		st.meter.enter()
		items := next(results.items[i])
		st.meter.leave()
		switch {
		case stopped && len(items) > 0:
			r.leaveUnfinished()
		case r.isZero():
			followUps.items = append(followUps.items, items...)
		default:
			for _, item := range items {
				followUps.add(item, r)
			}
		}
	}
	return nil
}
