package pipeline

import (
	"fmt"
	"slices"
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
	return fork(s, withFunc(declare("Route", s.node), pick), pick, branches)
}

func fork[A, B any](s Stream[A], head *node, pick func(A) int, branches []func(Stream[A]) Stream[B]) Stream[B] {
	check(len(branches) > 0, head.kind, "no branches")
	ports, ends := make([]*port, len(branches)), make([]Stream[B], len(branches))
	joined := declare("Join")
	joined.queued = true
	for i, branch := range branches {
		ports[i], ends[i] = declareBody(head.kind, declare("Branch", head), head.inLoop(), branch)
		joined.addInput(ends[i].node)
	}
	checkSharing(joined)
	allCut := true
	for i, p := range ports {
		s = untilEach(s, p.stops)
		allCut = allCut && isCutFrom(ends[i].node, p)
	}
	return leaveBody(bulkStream(joined, func(st *stage, emit bulkEmit[B]) error {
		fan, bound := new(fanOut[A]), st.scope
		for _, p := range ports {
			q := fan.addReader(st.stage(p.node))
			bound = bind(bound, p, func(reader *stage, emit bulkEmit[A]) error { return fan.read(reader.scope, q, emit) })
		}
		last := st.node
		fan.start(st.stage(head), st.deferred != nil || allCut, func(st *stage, writers []bulkEmit[A]) error {
			if pick == nil {
				return s.openBulk(st.scope, countedBulk(st.meter, toAll(st, writers)))
			}
			return s.openBulk(st.scope, countedBulk(st.meter, toPicked(st, last, pick, writers)))
		})
		return join(st, bound, 0, ends, emit)
	}), s.node)
}

// isCutFrom reports whether every way from p to n passes a Take or a Zip.
func isCutFrom(n *node, p *port) bool {
	if n.cuts || n.within == nil {
		return true
	}
	return n.hasCuts && n.port != p && !slices.ContainsFunc(n.inputs, func(in *node) bool { return !isCutFrom(in, p) })
}

// toPicked gives each item to one writer. If pick names none, the blame goes to
// the fork's last stage if that has been named.
func toPicked[T any](st *stage, last *node, pick func(T) int, writers []bulkEmit[T]) bulkEmit[T] {
	blamed := st
	if last.name != "" {
		blamed = st.stage(last)
	}
	return func(c chunk[T]) (int, error) {
		if err := st.ctx.Err(); err != nil {
			return 0, err
		}
		st.meter.enter()
		i := pick(c.items[0])
		st.meter.leave()
		if i < 0 || i >= len(writers) {
			return 0, blamed.fail(fmt.Errorf("branch %d picked, but there are %d", i, len(writers)))
		}
		_, _ = writers[i](c) // fails if that reader has left, which is its right
		return 1, nil        // one at a time, or a slow pick would hold back the items before it
	}
}
