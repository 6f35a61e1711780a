package pipeline

import (
	"fmt"
	"sync/atomic"
)

// Tee gives every item to every branch, and merges what the branches return.
// They run concurrently and share the items, so they must not change them. The
// slowest branch sets the pace. One that ends early leaves the others running.
func Tee[A, B any](s Stream[A], branches ...func(Stream[A]) Stream[B]) Stream[B] {
	return fork(s, declare("Tee", s.node), nil, branches)
}

// Route gives each item to the branch whose index pick returns, and merges what
// the branches return. An index out of range fails the run.
func Route[A, B any](s Stream[A], pick func(A) int, branches ...func(Stream[A]) Stream[B]) Stream[B] {
	return fork(s, calling(declare("Route", s.node), pick), pick, branches)
}

func fork[A, B any](s Stream[A], head *node, pick func(A) int, branches []func(Stream[A]) Stream[B]) Stream[B] {
	insist(len(branches) > 0, head.kind, "no branches")
	ports, ends := make([]*port, len(branches)), make([]Stream[B], len(branches))
	joined := declare("Join")
	joined.queued = true
	for i, branch := range branches {
		start := declare("Branch", head)
		start.queued = true
		ports[i], ends[i] = build(head.kind, start, head.inLoop(), branch)
		joined.addInput(ends[i].node)
	}
	for _, p := range ports {
		s = untilAny(s, p.stops)
	}
	return enclose(pouring(joined, func(st *stage, to inlet[B]) {
		bound := fanOut(st.stage(head), ports, router(st, head, pick, len(ports)), func(st *stage, to inlet[A]) {
			s.pourInto(st.scope, countedInlet(st.meter, to))
		})
		join(st, bound, defaultCapacity, ends, to)
	}), s.node)
}

// router makes pick the work of the stage head, and fails the run when it picks
// no branch. The blame goes to the fork's last stage if that has been named.
func router[T any](last *stage, head *node, pick func(T) int, branches int) func(T) (int, error) {
	if pick == nil {
		return nil
	}
	st := last.stage(head)
	if last.node.name == "" {
		last = st
	}
	return func(item T) (int, error) {
		st.meter.enter()
		i := pick(item)
		st.meter.leave()
		if i < 0 || i >= branches {
			return 0, last.fail(fmt.Errorf("branch %d picked, but there are %d", i, branches))
		}
		return i, nil
	}
}

// fanOut runs source on a new goroutine, and returns a scope in which each
// reader of each port has a link from it. An item goes to the readers of the
// port that pick chooses, or if pick is nil to all. When the last reader has
// left, source is aborted.
func fanOut[T any](st *stage, ports []*port, pick func(T) (int, error), source feed[T]) *scope {
	upstream, enough := st.narrow()
	bound := st.scope
	var all []*link[T]
	var readers atomic.Int64
	inlets := make([][]inlet[T], len(ports))
	for i, p := range ports {
		unread := make(chan *link[T], p.reads)
		for range p.reads {
			l := newLink[T](st, defaultCapacity, 1)
			l.meter = st.meterOf(p.node)
			all, inlets[i] = append(all, l), append(inlets[i], l.inlet(st.meter))
			unread <- l
		}
		readers.Add(int64(p.reads))
		bound = bind(bound, p, func(reader *stage, to inlet[T]) {
			defer func() {
				if readers.Add(-1) == 0 {
					enough()
				}
			}()
			l := <-unread
			defer reader.watch(l.abandon)() // it can be ended on its own, while source is silent
			l.drain(to)
		})
	}
	st.spawn(func() {
		splitter := upstream.stage(st.node)
		source(splitter, split(splitter, inlets, pick))
	}, func() {
		for _, l := range all {
			l.closeWriter()
		}
	})
	return bound
}

// split returns an inlet that deals items out to the inlets of each port.
func split[T any](st *stage, ports [][]inlet[T], pick func(T) (int, error)) inlet[T] {
	give := func(port []inlet[T], items []T) {
		for _, to := range port {
			_, _ = to(items) // fails if that reader has left, which is its right
		}
	}
	return func(items []T) (int, error) {
		if pick == nil {
			for _, port := range ports {
				give(port, items)
			}
			return defaultCapacity / 4, st.ctx.Err()
		}
		if err := st.ctx.Err(); err != nil {
			return 0, err
		}
		i, err := pick(items[0])
		if err == nil {
			give(ports[i], items)
		}
		return 1, err // one at a time, or a slow pick would hold back the items before it
	}
}
