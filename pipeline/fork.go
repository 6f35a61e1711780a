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

func fork[A, B any](s Stream[A], split *node, pick func(A) int, branches []func(Stream[A]) Stream[B]) Stream[B] {
	require(len(branches) > 0, split.kind, "no branches")
	ports, ends := make([]*port, len(branches)), make([]Stream[B], len(branches))
	join := declare("Join")
	join.queued = true
	for i, branch := range branches {
		start := declare("Branch", split)
		start.queued = true
		ports[i], ends[i] = build(split.kind, start, split.inLoop(), branch)
		join.addInput(ends[i].node)
	}
	return enclose(Stream[B]{join, func(st *stage, emit func(B) error) {
		splitter := &stage{scope: st.scope, node: split, meter: st.meterOf(split)}
		bound := fanOut(splitter, ports, pick, func(st *stage, emit func(A) error) {
			s.open(st.scope, counted(st.meter, emit))
		})
		joined := newLink[B](st, defaultCapacity, len(ends))
		for _, end := range ends {
			joined.fill(bound, end)
		}
		joined.drain(emit)
	}}, s.node, ports...)
}

// fanOut runs source on a new goroutine, and returns a scope in which each
// reader of each port has a link from it. An item goes to the readers of the
// port that pick chooses, or if pick is nil to all. When the last reader has
// left, source is aborted.
func fanOut[T any](st *stage, ports []*port, pick func(T) int, source feed[T]) *scope {
	upstream, enough := st.narrow()
	bound := st.scope
	var all []*link[T]
	var readers atomic.Int64
	byPort := make([][]*link[T], len(ports))
	for i, p := range ports {
		unread := make(chan *link[T], p.reads)
		for range p.reads {
			l := newLink[T](st, defaultCapacity, 1)
			l.meter = st.meterOf(p.node)
			all, byPort[i] = append(all, l), append(byPort[i], l)
			unread <- l
		}
		readers.Add(int64(p.reads))
		bound = bind(bound, p, func(reader *stage, emit func(T) error) {
			defer func() {
				if readers.Add(-1) == 0 {
					enough()
				}
			}()
			l := <-unread
			defer reader.watch(l.abandon)() // it can be ended on its own, while source is silent
			l.drain(emit)
		})
	}
	st.spawn(func() {
		source(&stage{scope: upstream, node: st.node, meter: st.meter}, func(item T) error {
			if err := upstream.ctx.Err(); err != nil {
				return err
			}
			targets := all
			if pick != nil {
				i := pick(item)
				if i < 0 || i >= len(byPort) {
					return st.fail(fmt.Errorf("branch %d picked, but there are %d", i, len(byPort)))
				}
				targets = byPort[i]
			}
			for _, l := range targets {
				_ = l.put(item, st.meter) // fails if that reader has left, which is its right
			}
			return nil
		})
	}, func() {
		for _, l := range all {
			l.closeWriter()
		}
	})
	return bound
}
